"""Many worlds of one model, on SIMD lanes and threads."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any

import numpy as np

from brachia.engine import loop
from brachia.errors import BrachiaWarning, InputError, SimulationError
from brachia.kernel import LANES, table
from brachia.kernel.ahead import cores as cores
from brachia.kernel.memory import reference
from brachia.model.model import Model
from brachia.resources.memory import physical_memory
from brachia.runtime.arguments import as_count
from brachia.runtime.controllers.protocol import Controller
from brachia.runtime.faults import fault_error
from brachia.runtime.loads import Payload, Push
from brachia.runtime.recording.metrics import MetricsRecorder
from brachia.runtime.runner import Runner, fixed
from brachia.runtime.state import Parts
from brachia.runtime.step.stepper import Stepper
from brachia.runtime.step.storage import Varied, settings
from brachia.runtime.workspace import Workspace

# For each world: where its numbers lie in a thread's block, their rows, and whether they return.
PerWorld = tuple[Callable[[int], np.ndarray], np.ndarray, bool]
_STATUS = ("fault", "fault_index", "unconverged")


class Batch(Runner):
    """The interface of `Simulation` with a leading world axis.

    A world's bits depend neither on the number of threads or worlds nor on its place. One that
    diverges keeps its last good state and is marked in `diverged`; the others go on.
    `threads` defaults to the cores there are.
    """

    __slots__ = ("_per_world", "_shares", "_status", "_threads", "_width", "_worlds")

    def __init__(
        self,
        model: Model,
        worlds: int,
        controller: Controller | None = None,
        threads: int | None = None,
        *,
        loads: Iterable[Push | Payload] = (),
    ) -> None:
        super().__init__(model, controller, loads)
        self._worlds = as_count("worlds", worlds, 1)
        if (size := 8.0 * self.worlds * self._layout.size) > physical_memory() / 2:
            raise InputError(
                f"{worlds} worlds would take {size / 1e9:.3g} GB, over half of the memory"
            )
        width = self._width = 1 if model.rods else LANES  # rods use the lanes along their length
        blocks = -(-self.worlds // width)
        self._threads = min(blocks, cores() if threads is None else as_count("threads", threads, 1))
        if controller is not None and controller.law is not None and not controller.jit:
            self._threads = 1  # a Python law holds the GIL, and need not be thread-safe
        # Threads take these as they come free, so a core that is slowed does not hold up the rest.
        count = min(blocks, 8 * self.threads) if self.threads > 1 else 1
        ends = [min(width * (blocks * i // count), worlds) for i in range(count + 1)]
        self._shares = list(itertools.pairwise(ends))
        self._status = np.zeros((len(_STATUS), self.worlds, 1))
        self._adopt(np.empty((self.worlds, self._layout.size)))
        self._steppers = []
        self.reset()
        self._build({})

    def __len__(self) -> int:
        return self.worlds

    def __repr__(self) -> str:
        return f"<Batch of {self.worlds} worlds of {self.model.name!r} on {self.threads} threads>"

    def __reduce__(self) -> Any:
        arguments = (self.model, self.worlds, self.controller, self.threads)
        saved = (self._varied, self._states, self._status)
        return functools.partial(Batch, loads=self._loads), arguments, saved

    def __setstate__(self, saved: Any) -> None:
        self._set_varied(saved[0])
        self._states[:], self._status[:] = saved[1:]

    worlds = fixed("worlds", "How many there are.")
    threads = fixed("threads", "How many step them.")

    @property
    def time(self) -> np.ndarray:
        """The simulated time of each world."""
        return self._states[:, 0]

    @time.setter
    def time(self, time: Any) -> None:
        self.set_state(np.expand_dims(time, -1) if np.ndim(time) else time, "time")

    @property
    def diverged(self) -> np.ndarray:
        """Which worlds have stopped. `reset` or `set_state` starts them again."""
        return self._status[0, :, 0] != 0

    @property
    def errors(self) -> dict[int, SimulationError]:
        """For each world that has stopped, the error that a `Simulation` would have raised."""
        return {int(world): self._error(world) for world in np.flatnonzero(self.diverged)}

    @property
    def unconverged_steps(self) -> np.ndarray:
        """In how many steps of each world the impulse solver missed its tolerance."""
        return self._status[2, :, 0].astype(int)

    def reset(self, keyframe: str | int | None = None, *, worlds: Any = None) -> None:
        """As `Simulation.reset`, for all worlds or for those that indices or a mask choose."""
        try:
            chosen = np.arange(self.worlds)[slice(None) if worlds is None else worlds]
        except IndexError as error:
            raise InputError(f"worlds must choose among {self.worlds}: {error}") from None
        self._states[chosen], self._status[:, chosen] = self._start_state(keyframe), 0

    def set_state(self, state: Any, parts: Parts = None) -> None:
        """Copy in what `get_state` gave, or one world's state into all. Stopped worlds go again."""
        super().set_state(state, parts)
        self._status[0] = 0

    def step(self, n: int = 1) -> None:
        """Take n steps in every running world."""
        with self._alone():
            self._advance(as_count("n", n))

    def _least_slice(self) -> int:
        return 16  # fewer steps would not pay for gathering a block

    def _enter(self, first_step: int, steps: int) -> None:
        enter, stopped = loop.step_blocks[self._width], self.diverged
        pending = iter(self._shares)

        def work(stepper: Stepper) -> int:
            return sum(enter(stepper.loop.address, *share, first_step, steps) for share in pending)

        first, *rest = self._steppers
        others = [_pool(os.getpid(), len(rest)).submit(work, stepper) for stepper in rest]
        try:
            troubled = work(first)
        finally:
            _wait_for(others)
        if not troubled + sum(other.result() for other in others):
            return
        if len(newly := np.flatnonzero(self.diverged & ~stopped)):
            message = f"{len(newly)} worlds stopped; see `diverged`. World {newly[0]}: "
            warnings.warn(message + str(self._error(newly[0])), BrachiaWarning, stacklevel=4)
        if not self._warned and self._status[2].any():
            self._warn_unconverged(f"in world {np.flatnonzero(self._status[2])[0]}")

    def _error(self, world: Any) -> SimulationError:
        fault, fault_index = self._status[:2, world, 0].astype(int)
        return fault_error(self.model, self._layout, self._states[world], fault, fault_index)

    def _build(self, varied: Varied) -> None:
        kept = self._steppers if self._can_keep_steppers(varied) else []
        steppers = kept or [
            Stepper(
                Workspace(self.model, self._width, self._layout),
                self.controller,
                self._loads,
                varied.keys(),
            )
            for _ in range(self.threads)
        ]
        per_world: list[PerWorld] = [(lambda t: steppers[t].space.state, self._states, True)]
        for name, rows in zip(_STATUS, self._status, strict=True):
            per_world.append((lambda t, name=name: steppers[t].space.world.view(name), rows, True))  # type: ignore[misc]
        for values, cell in settings(steppers[0], varied):
            per_world.append((lambda t, cell=cell: steppers[t].memory(cell), values, False))  # type: ignore[misc]
        self._steppers, self._per_world = steppers, per_world
        self._set_transfers(per_world)

    def _set_transfers(self, per_world: list[PerWorld]) -> None:
        for t, stepper in enumerate(self._steppers):
            stepper.loop.worlds = self.worlds
            stepper.loop.transfers = table(
                loop.Transfer,
                (
                    {
                        "lanes": reference(block(t), 1),
                        "worlds": reference(rows, 1),
                        "count": rows.shape[1],
                        "returns": returns,
                    }
                    for block, rows, returns in per_world
                ),
            )

    @contextlib.contextmanager
    def _summing(self, recorder: MetricsRecorder) -> Iterator[np.ndarray]:
        self._set_transfers([*self._per_world, (recorder.blocks.__getitem__, recorder.sums, True)])
        try:
            yield recorder.sums
            recorder.sums[self.diverged, 1:] = np.nan  # a part must not pass for a whole run
        finally:
            self._set_transfers(self._per_world)


@functools.cache
def _pool(process: int, threads: int) -> futures.ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return futures.ThreadPoolExecutor(threads, thread_name_prefix="brachia")


def _wait_for(jobs: list[futures.Future[int]]) -> None:
    """Wait even through Ctrl-C: the jobs write into memory that must not go away."""
    try:
        for job in jobs:
            job.exception()
    except KeyboardInterrupt:
        _wait_for(jobs)
        raise
