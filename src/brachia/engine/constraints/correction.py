"""Split-impulse position correction, of penetrations and of equalities' large errors.

A second, frictionless problem on the step's rows gives a velocity that moves q and is then
dropped, so it adds no kinetic energy. Penetrations may contradict each other and the equalities, so
these rows are a little compliant, which gives every such problem a solution.
"""

from __future__ import annotations

from typing import TypeVar

from brachia.engine.arrays import clear
from brachia.engine.constraints.problem import BOUNDED, EQUALITY, GEARED, Problem, Row
from brachia.engine.constraints.records import Constraints
from brachia.engine.constraints.step import needs_correction, solve
from brachia.engine.world import World
from brachia.kernel import Array, Real, any_lane, formula, kernel, select, span, stage
from brachia.kernel.functions import clip, maximum, minimum, unless
from brachia.kernel.spatial import REST
from brachia.model.tables import FREE

AnyRow = TypeVar("AnyRow", bound=Row)

_TIME_CONSTANT = 0.1  # of a deep penetration [s]
_ITERATIONS = 20
# Compliances, in inverse effective masses. In a conflict, equalities yield to contacts and limits.
_UNILATERAL, _EQUALITY, _YIELDING = 1e-6, 1e-4, 1.0
_CONFLICT = 0.05  # a row that gives way by this share of the fastest correction is in one


@stage
def correct_positions(c: Constraints) -> None:
    """Add to dq_move the least motion that removes the rows' errors at their recovery speeds."""
    w, p = c.world, c.problem
    _pass_over_dry_friction(w, p)
    fastest = maximum(_begin(c, p.joint_rows), _begin(c, p.body_rows))
    chosen = (fastest > 0.0) & (c.attempt.needed != 0.0)
    p.frictional, p.guessed, p.iterations = False, 0.0, _ITERATIONS
    p.tolerance = maximum(1e-3 * fastest, c.settings.tolerance)
    for each in p.body_rows:
        each.friction = REST
    for pair in p.pairs:
        pair.free = REST
    clear(p.change)

    solving = chosen
    for retry in range(2):
        _aim(c, p.joint_rows, solving, retry > 0)
        _aim(c, p.body_rows, solving, retry > 0)
        for pair in p.pairs:
            pair.twist = select(solving, REST, pair.twist)
        for i in range(len(p.change)):
            p.change[i] = select(solving, 0.0, p.change[i])
        solve(c, solving, False)
        given = maximum(_deflection(p.joint_rows), _deflection(p.body_rows))
        solving = unless(solving, (given <= _CONFLICT * fastest) & (p.residual <= p.tolerance))
        if not any_lane(solving):
            break

    # where a joint has little leverage on a penetration, it must not be spun to remove it
    speed = 1e-300
    for change in p.change:
        speed = maximum(abs(change), speed)
    scale = minimum(1.0, minimum(100.0 * fastest, 0.05 / w.h) / speed)
    for i in range(len(p.change)):
        w.dq_move[i] += select(chosen & (speed < 1e300), p.change[i] * scale, 0.0)


@kernel
def _pass_over_dry_friction(w: World, p: Problem) -> None:
    """Its rows mostly come first. Those of a free joint stay, as they say how that is solved."""
    first = 0
    for row in p.joint_rows:
        if row.kind != BOUNDED or w.links[w.dofs[row.dof].link].kind == FREE:
            break
        first += 1
    p.joint_rows = span(p.joint_rows, first, len(p.joint_rows) - first)


@formula
def _recovery_speed(c: Constraints, row: Row, by_mocap: bool) -> Real:
    """What a mocap body has just made goes at once, or it would outrun what it pushes."""
    time = select(by_mocap, c.world.h, _TIME_CONSTANT)
    speed = maximum(c.settings.recovery_speed, abs(row.error) / time)
    return speed * select(row.kind == EQUALITY, 20.0, 1.0)


@kernel
def _begin(c: Constraints, rows: Array[AnyRow]) -> Real:
    """Drop friction, note what the real velocity opens, and return the fastest correction."""
    fastest = 0.0
    for row in rows:
        speed = minimum(abs(row.error) / c.world.h, _recovery_speed(c, row, row.by_mocap != 0.0))
        fastest = maximum(fastest, select(needs_correction(row), speed, 0.0))
        row.approach, row.impulse = -row.velocity, 0.0
        if row.kind in (BOUNDED, GEARED):
            row.low = row.high = 0.0
    return fastest


@kernel
def _aim(c: Constraints, rows: Array[AnyRow], chosen: bool, in_conflict: bool) -> None:
    """In a conflict, a body pinched between two mocap bodies would oscillate at the faster rate."""
    for row in rows:
        most = _recovery_speed(c, row, (row.by_mocap != 0.0) & (not in_conflict))
        free, compliance = clip(row.error / c.world.h, -most, most), _UNILATERAL
        if row.kind == EQUALITY:
            compliance = _YIELDING if in_conflict else _EQUALITY
        else:
            free = minimum(free, 0.0) - row.approach
        row.free, row.compliance = free, compliance * row.inverse_mass
        row.velocity = select(chosen, free, row.velocity)
        row.impulse = select(chosen, 0.0, row.impulse)


@kernel
def _deflection(rows: Array[AnyRow]) -> Real:
    largest = 0.0
    for row in rows:
        largest = maximum(largest, abs(row.compliance * row.impulse))
    return largest
