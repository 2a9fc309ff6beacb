"""The worlds that are solved one by one, an island at a time.

So an island's Newton steps neither wait for another's nor work on it.
"""

from __future__ import annotations

from brachia.engine.constraints.partition import Tree, partition
from brachia.engine.constraints.problem import Problem
from brachia.engine.constraints.tiling import Tiling, give, take
from brachia.engine.world import World
from brachia.kernel import (
    Calls,
    Fixed,
    Record,
    formula,
    in_lane,
    kernel,
    lane,
    lane_count,
    run_all,
    span,
    stage,
    with_lane,
)


class Islands(Record):
    """A block's problem, and the island that is taken out of it."""

    world: World
    problem: Problem
    solo: Fixed[World]  # that `articulated` works on; outside a batch, the world itself
    tiling: Fixed[Tiling]
    newton: Calls
    assembly: int  # of the last island
    frictional: bool  # likewise; without friction it has fewer rows


@stage
def solve_islands(s: Islands) -> None:
    """Solve the worlds that are left `by_islands`."""
    p, island = s.problem, s.tiling.island
    for k in range(lane_count(p)):
        if lane(p.by_islands, k) == 0.0:
            continue
        if lane_count(p) > 1 and s.tiling.can_articulate:
            _take_world(s, k)
        partition(p, island, k)
        residual = 0.0
        for leader in range(len(island.trees)):
            tree = island.trees[leader]
            if (tree.first_row or tree.first_pair) and _is_due(p, tree, k):
                last = s.assembly, s.frictional, island.lane, island.leader
                if last != (p.assembly, p.frictional, k, leader):
                    island.problem.assembly += 1
                s.assembly, s.frictional = p.assembly, p.frictional
                island.lane, island.leader = k, leader
                take(s.tiling, p, k)
                run_all(s.newton)
                give(s.tiling, p, k)
                own = lane(s.tiling.tiles.residual, 0)
                if not own <= residual:
                    residual = own if residual == residual else residual
        p.residual, p.guessed = with_lane(p.residual, k, residual), with_lane(p.guessed, k, 0.0)


@kernel
def _take_world(s: Islands, k: int) -> None:
    for i in range(len(s.world.links)):
        _take_link(s, i, k)
    for i in range(len(s.world.dofs)):
        _take_dof(s, i, k)


@formula
def _take_link(s: Islands, i: int, k: int) -> None:
    s.solo.links[i].inertia = in_lane(s.world.links[i], k).inertia


@formula
def _take_dof(s: Islands, i: int, k: int) -> None:
    own, dof = s.solo.dofs[i], in_lane(s.world.dofs[i], k)
    own.S, own.diagonal = dof.S, dof.diagonal


@kernel
def _is_due(p: Problem, leader: Tree, k: int) -> bool:
    """Whether an island needs a solve."""
    due, at = lane(p.only_moved, k) == 0.0, leader.first_row
    while at and not due:
        due, at = lane(p.joint_rows[at - 1].moved, k) != 0.0, p.joint_rows[at - 1].next
    at = leader.first_pair
    while at and not due:
        for row in span(p.body_rows, p.pairs[at - 1].first, p.pairs[at - 1].count):
            due |= lane(row.moved, k) != 0.0
        at = p.pairs[at - 1].next
    return due
