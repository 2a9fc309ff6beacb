"""Smoothing continuation, for the problems on which full Newton steps cycle (Burke and Xu 1998).

Redundant contacts at the edges of their cones do that. The projections are smoothed over a band of
velocities, which narrows as the residual falls, and a non-monotone line search sets each step's
length. If no length gains, the band widens again. A search that stops gaining starts again
with another ρ, every other time undamped and with a band that narrows slowly: nearly redundant rows
need that, since their impulses must move far for a small change of velocity.

The constants here and in `projection` come from a search for the fewest Newton steps on robots and
piles. They set the path, not the equations that the result meets.
"""

from __future__ import annotations

import math

from brachia.engine.constraints.newton_step import move
from brachia.engine.constraints.problem import Problem, Row
from brachia.engine.constraints.projection import linearise_rows, residual_of
from brachia.kernel import Real, formula, kernel, select, stage
from brachia.kernel.functions import clip, maximum
from brachia.kernel.tiles import highest, summed

_FIRST_BAND, _BAND = 0.01, 0.015  # as shares of the residual
_RESTART_BAND, _WIDEST = 3.0, 0.2  # as shares of the speed, the first over ρ
_NARROWING, _SLOW_NARROWING, _WIDENING = 0.005, 0.3, 10.0  # factors on the band in one step
_DECREASE, _MEMORY = 0.55, 0.6  # the merit must fall below these shares of the last, or its bound
_BACKTRACKS, _SHORTER = 2, 0.4
_RHO = 6.0  # the first, in effective masses
_UNDAMPED = 1e-5
# A search restarts if its error has not fallen to `_PROGRESS` of itself in `_PATIENCE` steps, plus
# one for each contact and each row of a closure.
_PATIENCE, _PROGRESS = 12.0, 0.8
# It gives up after so many restarts, so only a problem with many contacts uses all its steps.
_RESTARTS, _STEPS_A_RESTART = 40, 250
_FADING = 0.3  # of a row's recent residual in a step


@stage
def smooth(p: Problem) -> None:
    """Revise the last step of one world, and linearise it for the next."""
    if p.band == 0.0:
        _start(p)
    elif p.idle_steps >= p.patience:
        _restart(p)
    else:
        _search_line(p)
    _remember(p)


@kernel(inline=False)
def _linearise(p: Problem) -> None:
    linearise_rows(p, True)
    p.smoothed_merit = summed(p.merit)
    p.smoothed_residual = residual_of(p.smoothed_merit, highest(p.error))


@kernel
def _start(p: Problem) -> None:
    """Choose the first band, and take back the last step if it lost."""
    speed, contacts = 1e-3, 0.0
    for row in p.joint_rows:
        speed = maximum(speed, _start_row(row))
    for each in p.body_rows:
        speed = maximum(speed, _start_row(each))
        contacts += select(each.high > 0.0, 1.0, 0.0)
    p.speed, p.patience = highest(speed), _PATIENCE + summed(contacts)
    p.band, p.rho, p.damping = _FIRST_BAND * min(p.smoothed_residual, p.speed), _RHO, 1.0
    p.best_residual, p.goal, p.merit_bound, p.restarts = math.inf, math.inf, 0.0, 0
    if p.lost:
        move(p, -1.0)
    _linearise(p)


@formula
def _start_row(row: Row) -> Real:
    row.recent_residual = 0.0
    return select(row.high > 0.0, abs(row.free), 0.0)


@kernel
def _restart(p: Problem) -> None:
    """The factors on ρ keep it between 0.4 and 100, and never bring an earlier one back."""
    p.rho *= 0.21 if p.rho > 2.0 else 53.0
    p.damping = _UNDAMPED if p.damping == 1.0 else 1.0
    p.band = p.speed * (_RESTART_BAND / p.rho if p.damping == 1.0 else _FIRST_BAND)
    p.goal, p.merit_bound, p.restarts = math.inf, 0.0, p.restarts + 1
    if p.restarts > max(_RESTARTS, p.iterations // _STEPS_A_RESTART):
        p.iterations = p.iteration
    _linearise(p)


@kernel
def _search_line(p: Problem) -> None:
    """Narrow the band, and shorten the step and that narrowing until the merit has fallen."""
    band, length = p.band, 1.0
    narrowest = band * (_NARROWING if p.damping == 1.0 else _SLOW_NARROWING)
    narrowing = band - clip(_BAND * p.smoothed_residual, narrowest, band)
    p.merit_bound = max(_DECREASE * p.smoothed_merit, _MEMORY * p.merit_bound)
    for backtracks in range(_BACKTRACKS + 1):
        if backtracks:
            move(p, (_SHORTER - 1.0) * length)
            length *= _SHORTER
        p.band = band - length * narrowing
        _linearise(p)
        if p.smoothed_merit < p.merit_bound:
            return
    p.band = min(_WIDENING * p.band, _WIDEST * p.speed)
    _linearise(p)


@kernel
def _remember(p: Problem) -> None:
    """Note the rows' residuals and the best iterate. After the last step, go back to that."""
    for row in p.joint_rows:
        row.recent_residual = maximum(_FADING * row.recent_residual, row.residual)
    for each in p.body_rows:
        each.recent_residual = maximum(_FADING * each.recent_residual, each.residual)
    error, p.idle_steps = p.smoothed_residual + p.band / _WIDEST, p.idle_steps + 1.0
    if error < p.goal:
        p.idle_steps, p.goal = 0.0, _PROGRESS * error

    if error < p.best_residual and p.iteration >= min(_PATIENCE, p.iterations // 2):
        p.best_residual = error
        _keep(p, False)
    if p.iteration == p.iterations:
        if p.best_residual < math.inf:
            _keep(p, True)
        p.residual = maximum(p.best_residual, 2.0 * p.tolerance)


@kernel(inline=False)
def _keep(p: Problem, restore: bool) -> None:
    """Save the iterate as the best, or go back to the best."""
    for i in p.dofs:
        p.change[i] = p.best_change[i] = select(restore, p.best_change[i], p.change[i])
    for row in p.joint_rows:
        _keep_row(row, restore)
    for pair in p.pairs:
        pair.twist = pair.best_twist = select(restore, pair.best_twist, pair.twist)
    for each in p.body_rows:
        _keep_row(each, restore)
        each.friction = each.best_friction = select(restore, each.best_friction, each.friction)


@formula
def _keep_row(row: Row, restore: bool) -> None:
    row.impulse = row.best_impulse = select(restore, row.best_impulse, row.impulse)
    row.velocity = row.best_velocity = select(restore, row.best_velocity, row.velocity)
