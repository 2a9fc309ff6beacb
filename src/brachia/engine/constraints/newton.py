"""A primal-dual semi-smooth Newton method (Hintermüller, Ito and Kunisch 2002).

Each step picks every row's mode from its impulse and its velocity, and then meets those modes
almost exactly, in one linear solve for the change of dq. From the last impulses, two or three
steps are usual. Where full steps stop gaining, `smoothing` takes over their length.
"""

from __future__ import annotations

import math

from brachia.engine.constraints.loop_rows import are_too_many
from brachia.engine.constraints.problem import Problem
from brachia.engine.constraints.projection import residual_of
from brachia.kernel import Real, any_lane, formula, run_all, select, span, stage, value_of
from brachia.kernel.functions import unless
from brachia.kernel.tiles import highest, summed
from brachia.kernel.vectors import dot

# While the modes settle, the merit may grow by this factor in a step; later it must fall by that.
_SETTLING_STEPS, _SETTLING_GROWTH, _DECREASE = 5, 1000.0, 0.8
# What the proximal term leaves of a large step is a lag, which would add up from one time step to
# the next. So unless the last residual was small [m/s], it may be only this share of the tolerance.
_SMALL, _LAG = 1e-3, 1e-3
_BLOCK_STEPS = 4  # few worlds need more, and a block should not wait for them
_DERIVATIVE_STEPS = 3  # each leaves only the proximal term's share of the error
_NARROW = 2e-5  # with a wider band, the true residual is not worth finding [m/s]


@stage
def solve(p: Problem) -> None:
    """Improve the impulses of one world until the residual is within the tolerance."""
    p.band, p.by_islands, tolerance = 0.0, 0.0, highest(p.tolerance)
    last_merit = last_residual = math.inf
    for iteration in range(int(highest(p.taken)), p.iterations + 1):
        p.iteration, stalled = iteration, p.band > 0.0
        if p.band < _NARROW:
            run_all(p.linearise)
            merit = summed(p.merit)
            p.residual = residual = residual_of(merit, highest(p.error))
            if not any_lane(p.guessed != 0.0):
                if not residual > _enough(tolerance, last_residual, iteration):
                    return
                growth = _SETTLING_GROWTH if iteration < _SETTLING_STEPS else _DECREASE
                if not stalled and merit > growth * last_merit:
                    stalled, p.lost = True, merit > last_merit
                    p.smoothed_residual = min(residual, last_residual)
                last_merit, last_residual = merit, residual
        if stalled:
            run_all(p.smooth)
        if iteration == p.iterations:
            return
        run_all(p.newton_step)


@stage
def solve_block(p: Problem) -> None:
    """The same for the `solving` worlds of a block, as far as a few full steps on their lanes go.

    The others are left `by_islands`, where `solve` goes on with them.
    """
    p.by_islands, going, last_residual = 0.0, p.solving != 0.0, math.inf
    for iteration in range(p.iterations + 1):
        p.iteration = iteration
        run_all(p.linearise)
        p.residual = select(going, residual_of(p.merit, p.error), p.residual)
        going &= (p.residual > _enough(p.tolerance, last_residual, iteration)) | (p.guessed != 0.0)
        if iteration == p.iterations or not any_lane(going):
            return
        leaving = going & (are_too_many(p) | (iteration == _BLOCK_STEPS))
        p.by_islands, going = select(leaving, 1.0, p.by_islands), unless(going, leaving)
        p.taken, p.solving = select(leaving, iteration, p.taken), select(going, 1.0, 0.0)
        if not any_lane(going):
            return
        last_residual = select(p.guessed == 0.0, p.residual, math.inf)
        run_all(p.newton_step)


@formula
def _enough(tolerance: Real, last_residual: Real, iteration: int) -> Real:
    return select((last_residual < _SMALL) | (iteration == 0), tolerance, _LAG * tolerance)


@stage
def differentiate(p: Problem) -> None:
    """Give a solution in dual numbers the derivatives that the implicit function theorem does.

    At the solution no mode changes and the rows' equations are linear in the derivatives, so Newton
    steps from derivatives of zero find them, whatever path the values took.
    """
    for row in p.joint_rows:
        row.impulse, row.velocity = value_of(row.impulse), value_of(row.velocity)
    for each in p.body_rows:
        each.impulse, each.friction = value_of(each.impulse), value_of(each.friction)
    for pair in p.pairs:
        pair.twist = value_of(pair.twist)
        for each in span(p.body_rows, pair.first, pair.count):
            own = each.free - dot(each.wrench, pair.free) + each.compliance * each.impulse
            each.velocity = dot(each.wrench, pair.twist) + own
    for i in p.dofs:
        p.change[i] = 0.0
    p.guessed = 1.0
    for _ in range(_DERIVATIVE_STEPS):
        run_all(p.linearise)
        run_all(p.newton_step)
