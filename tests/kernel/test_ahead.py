"""A second process compiles stages into the cache, and never outlives its use."""

import subprocess

import pytest

import brachia as br
from brachia.engine.integrators import euler
from brachia.kernel import Stage, ahead, cache, compiling
from brachia.runtime.step.constraints import slow_stages
from brachia.runtime.workspace import Workspace


@pytest.fixture
def stages(tmp_path, monkeypatch):
    """Two small stages that are neither in this process nor in its cache."""
    monkeypatch.setenv("BRACHIA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(ahead, "cores", lambda: 2)
    return [(Stage(each.function), 1) for each in (euler.advance_velocity, euler.commit)]


@pytest.fixture
def started(monkeypatch):
    """The processes started. They keep the tests' priority, or a busy machine would starve them."""
    processes, popen = [], subprocess.Popen
    main = "import os, runpy, sys; os.nice = id; runpy.run_module(sys.argv.pop(1), {}, '__main__')"

    def start(command, **options):
        assert command[1:4] == ["-P", "-m", "brachia.kernel.ahead"]
        processes.append(popen([*command[:2], "-c", main, *command[3:]], **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    return processes


def test_stages_compiled_ahead_load_without_compiling(stages, started, monkeypatch):
    with ahead.compiling_ahead(stages):
        assert started[0].wait(timeout=300) == 0
    monkeypatch.delattr(compiling, "_compile")
    with ahead.compiling_ahead(stages):
        assert all(each.address(width) for each, width in stages)
    assert len(started) == 1


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_ends_the_second_process(stages, started, error):
    with pytest.raises(error), ahead.compiling_ahead(stages):
        raise error
    assert started[0].returncode not in (None, 0)


def test_it_ends_when_its_pipe_closes_as_on_the_death_of_its_parent(stages, started):
    with ahead.compiling_ahead(stages):
        started[0].stdin.close()
        assert started[0].wait(timeout=300) == 0
    assert all(each.is_missing(width) for each, width in stages)


@pytest.mark.parametrize("case", ["one stage", "one core", "no cache", "no interpreter"])
def test_none_is_started_where_it_cannot_help(stages, started, monkeypatch, tmp_path, case):
    if case == "one stage":
        stages.pop()
    elif case == "one core":
        monkeypatch.setattr(ahead, "cores", lambda: 1)
    elif case == "no cache":
        cache.folder().write_text("a file is in the folder's way")
    else:
        monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))
    with ahead.compiling_ahead(stages):
        assert not started


def test_the_slow_stages_are_those_that_the_model_asks_for_in_that_order(monkeypatch):
    scenario, asked, address = br.Scenario.load("slippery-leg"), [], Stage.address
    monkeypatch.setattr(Stage, "address", lambda *given: asked.append(given) or address(*given))
    slow = slow_stages(scenario.simulation().stepper.space)
    assert len(slow) > 1 and [each for each in dict.fromkeys(asked) if each in slow] == slow


def test_a_model_without_constraints_has_no_slow_stages():
    ball = "<mujoco><worldbody><body><freejoint/><geom size='1'/></body></worldbody></mujoco>"
    assert slow_stages(Workspace(br.compile(br.parse_string(ball, "mjcf")), 1)) == []
