"""The stiff rows that close a kinematic loop: those between moving links, or on several dofs."""

from __future__ import annotations

from brachia.engine.constraints.problem import BodyRow, Pair, Problem, is_frictionless
from brachia.engine.constraints.projection import is_loaded
from brachia.kernel import Real, any_lane, formula, kernel, select, span, stage
from brachia.kernel.deferred import reserve
from brachia.kernel.functions import unless
from brachia.kernel.spatial import REST, Spatial
from brachia.kernel.vectors import dot

MOST = 3  # in one world; with more, `joint_space` is quicker than `low_rank`


@formula
def rubs(p: Problem, pair: Pair, row: BodyRow) -> bool:
    """Where a linearised row has friction to bear, which is more than a stiffness of rank one."""
    return unless(is_loaded(row) & ((pair.frictional & p.frictional) != 0), is_frictionless(row))


@formula
def load_of(pair: Pair, row: BodyRow) -> Real:
    """That of an assembled row without friction."""
    return row.defect + row.impulse - row.stiffness * dot(row.wrench, pair.d_twist)


@kernel
def are_too_many(p: Problem) -> bool:
    """Where the linearised rows of a block are beyond `low_rank`."""
    count = 0.0 * p.solving
    for row in span(p.joint_rows, 0, len(p.joint_rows) if p.entry_count else 0):
        if row.others:
            count += select(row.stiffness != 0.0, 1.0, 0.0)
    for pair in p.pairs:
        for each in span(p.body_rows, pair.first, pair.count if pair.link1 else 0):
            stiff = select(each.stiffness != 0.0, 1.0, 0.0)
            count += select(rubs(p, pair, each), MOST + 1.0, stiff)
    return count > MOST


@stage
def list_loop_rows(p: Problem) -> None:
    """Those of the `solving` worlds of an assembled block."""
    p.loop_rows = span(p.loop_pool, 0, 0)
    for i in range(len(p.joint_rows) if p.entry_count else 0):
        row = p.joint_rows[i]
        if row.others and any_lane(row.stiffness * p.solving != 0.0):
            append(p, -1, i, REST, row.stiffness * p.solving, row.load)
    for n in range(len(p.pairs)):
        pair = p.pairs[n]
        for each in span(p.body_rows, pair.first, pair.count if pair.link1 else 0):
            if any_lane(each.stiffness * p.solving != 0.0):
                append(p, n, 0, each.wrench, each.stiffness * p.solving, load_of(pair, each))


@kernel
def append(p: Problem, pair: int, row: int, wrench: Spatial, stiffness: Real, load: Real) -> None:
    """Add one to the problem's."""
    count = len(p.loop_rows)
    reserve(p.loop_pool, count + 1, p.loop_growth)
    p.loop_rows, new = span(p.loop_pool, 0, count + 1), p.loop_pool[count]
    new.pair, new.row, new.wrench = pair, row, wrench
    new.stiffness, new.load = stiffness, select(stiffness != 0.0, load, 0.0)
