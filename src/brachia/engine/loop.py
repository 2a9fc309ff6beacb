"""The time loop: over steps for one world, and over blocks and steps for a batch."""

from __future__ import annotations

from brachia.engine.dynamics.loads import detect_wrenches
from brachia.engine.world import IDLE, RUNNING, World
from brachia.kernel import (
    Array,
    Calls,
    Entry,
    Record,
    all_lanes,
    any_lane,
    formula,
    kernel,
    lane_count,
    run_all,
    select,
    span,
    with_lane,
)


class Transfer(Record):
    """Numbers that each world of a batch has its own copy of."""

    lanes: Array[float]  # (count, width)
    worlds: Array[float]  # (worlds, count)
    count: int
    returns: bool  # they change, and are copied back


class Loop(Record):
    """A step, and what a block needs before its first."""

    world: World
    step: Calls
    prepare: Calls
    transfers: Array[Transfer]
    worlds: int


@kernel
def _advance(loop: Loop, steps: int) -> None:
    w = loop.world
    detect_wrenches(w)
    for _ in range(steps):
        run_all(loop.step)
        if all_lanes(w.fault != RUNNING):
            return
        w.step += 1


@formula
def _is_troubled(w: World) -> bool:
    return any_lane(((w.fault != RUNNING) & (w.fault != IDLE)) | (w.unconverged > 0.0))


def _step_world(loop: Loop, steps: int) -> int:
    """Take steps; nonzero if there is something to tell the user."""
    _advance(loop, steps)
    return _is_troubled(loop.world)


def _places(loop: Loop, transfer: Transfer, first: int) -> list[Array[float]]:
    """The numbers of each lane's world. The last world also fills the lanes beyond it."""
    worlds = (first + k for k in range(lane_count(loop.world)))
    rows = (select(world < loop.worlds, world, loop.worlds - 1) for world in worlds)
    return [span(transfer.worlds, row * transfer.count, transfer.count) for row in rows]


@formula
def _gather(loop: Loop, transfer: Transfer, first: int, i: int) -> None:
    places = _places(loop, transfer, first)
    for k, number in enumerate([place[i] for place in places]):
        transfer.lanes[i * len(places) + k] = number


@formula
def _scatter(loop: Loop, transfer: Transfer, first: int, i: int) -> None:
    """Backwards, so that the last world's own lane has the last word."""
    places = _places(loop, transfer, first)
    for k in reversed(range(len(places))):
        places[k][i] = transfer.lanes[i * len(places) + k]


def _step_blocks(loop: Loop, first_world: int, end: int, first_step: int, steps: int) -> int:
    """Likewise for a run of worlds: gather each block, step it while in cache, and scatter it."""
    w, width, troubled = loop.world, lane_count(loop.world), 0
    for first in range(first_world, end, width):
        present = min(width, loop.worlds - first)
        for transfer in loop.transfers:
            for i in range(transfer.count):
                _gather(loop, transfer, first, i)
        for k in range(present, width):
            w.fault = with_lane(w.fault, k, IDLE)
        w.first_world, w.step = first, first_step
        run_all(loop.prepare)
        _advance(loop, steps)
        troubled += _is_troubled(w)
        for transfer in loop.transfers:
            for i in range(transfer.count if transfer.returns else 0):
                _scatter(loop, transfer, first, i)
    return troubled


step_world = Entry(_step_world, release_gil=True)
step_blocks = Entry(_step_blocks, release_gil=True)
