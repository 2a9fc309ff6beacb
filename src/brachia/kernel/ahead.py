"""A second process that compiles stages into the cache before this one needs them.

Nothing waits for it. If it is late or fails, a stage is compiled where it is needed, as ever.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence

from brachia.kernel import cache
from brachia.kernel.compiling import Stage


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def compiling_ahead(stages: Sequence[tuple[Stage, int]]) -> Iterator[None]:
    """Share the compilation of slow stages at their widths, in the order that the block needs.

    The second process works from the last to the first, and ends with the block.
    """
    missing = [(each, width) for each, width in reversed(stages) if each.is_missing(width)]
    worthwhile = len(missing) > 1 and cores() > 1 and cache.is_writable()
    process = _start(missing) if worthwhile else None
    try:
        yield
    finally:
        if process:
            with process:
                process.kill()


def _start(stages: Sequence[tuple[Stage, int]]) -> subprocess.Popen[bytes] | None:
    if not sys.executable or getattr(sys, "frozen", False):  # there is no interpreter to start
        return None
    names = [f"{each.function.__module__}:{each.function.__name__}:{w}" for each, w in stages]
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *names],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None


def _end_with_parent() -> None:
    os.read(0, 1)  # the pipe closes even if the parent is killed
    os._exit(0)


def _main(*names: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(19)  # take only a core that is idle
    gc.set_threshold(200_000)
    for module, name, width in (each.split(":") for each in names):
        getattr(importlib.import_module(module), name).address(int(width))


if __name__ == "__main__":
    _main(*sys.argv[1:])
