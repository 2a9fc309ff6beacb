"""The constraints phase: assemble, solve, check that nothing was left out, and store the result.

When one world of a block needs another attempt, the others repeat theirs with the same inputs.
"""

from __future__ import annotations

import math

from brachia.engine.arrays import clear, copy, magnitude
from brachia.engine.constraints.pairs import add_wrench
from brachia.engine.constraints.problem import UNILATERAL, Row, friction_wrench, push
from brachia.engine.constraints.projection import trial_impulse
from brachia.engine.constraints.records import TOUCHING, Constraints
from brachia.engine.dynamics.kinematics import accelerate
from brachia.engine.integrators.euler import LARGEST
from brachia.engine.world import DIVERGED, RUNNING, World, stop
from brachia.kernel import Real, any_lane, formula, kernel, run_all, select, span, stage
from brachia.kernel.functions import beyond, clip, minimum, unless
from brachia.kernel.spatial import REST
from brachia.kernel.vectors import dot, norm

_NEARLY = 1e-3  # a solve that ends with less of a residual was not asked for the impossible [m/s]
_ATTEMPTS = 6  # at finding all that acts in a step, and likewise at following curved equalities


@stage
def apply_impulses(c: Constraints) -> None:
    """Turn dq_next from the velocity without impulses into the one with them."""
    w, attempt = c.world, c.attempt
    w.constrained = 0.0
    for i in range(len(w.dofs)):
        w.dq_move[i], w.constraint_force[i] = w.dq_next[i], 0.0
    attempt.needed = 1.0 if c.always else c.warm.header[0].in_use
    run_all(c.stages.screen)
    # a NaN in these would lose contacts, or hold an equality, without spoiling any velocity
    stop(w, beyond(magnitude(w.eq_active) + _mocap_magnitude(w), math.inf), DIVERGED, 0.0)
    needed = (attempt.needed != 0.0) & (w.fault == RUNNING)
    if not any_lane(needed):
        return

    copy(c.free, w.dq_next)
    needed &= magnitude(c.free) < LARGEST
    solved = _find_impulses(c, needed)
    needed &= (w.fault == RUNNING) & (magnitude(w.dq_next) < LARGEST)
    attempt.needed = select(needed, 1.0, 0.0)
    w.unconverged += select(needed & ~solved, 1.0, 0.0)
    penetrates = _report(c)
    run_all(c.stages.finish)
    _store(c)
    if any_lane(penetrates & needed):
        run_all(c.stages.correct)


@kernel
def _mocap_magnitude(w: World) -> Real:
    total = 0.0
    for i in range(len(w.mocap_pos)):
        total += norm(w.mocap_pos[i]) + norm(w.mocap_quat[i])
    return total


@kernel
def _find_impulses(c: Constraints, needed: bool) -> bool:
    """Set dq_next, and say where it meets every constraint."""
    attempt, unfinished, failed = c.attempt, needed, False
    attempt.needed, attempt.first = select(needed, 1.0, 0.0), True
    attempt.count = attempt.cautious = 0.0
    while True:
        converged, complete = _attempt(c, needed)
        residual = c.problem.residual
        usable = converged | ((residual < _NEARLY) & (residual > c.problem.tolerance))
        cautious = attempt.cautious != 0.0
        again = unless(unfinished, complete) & (usable | cautious) & (attempt.count < _ATTEMPTS - 1)
        # What rebounds, mocap bodies and curvature ask for may be impossible. Without, it never is.
        retreat = unless(unfinished, again | (usable & complete) | cautious)
        unfinished, failed = again | retreat, failed | retreat
        if not any_lane(unfinished):
            return unless(converged, failed)
        attempt.first, attempt.cautious = False, select(retreat, 1.0, attempt.cautious)
        attempt.count = select(again, attempt.count + 1.0, select(retreat, 0.0, attempt.count))
        attempt.incomplete = select(again, 1.0, 0.0)
        run_all(c.stages.widen)


@kernel
def _attempt(c: Constraints, needed: bool) -> tuple[bool, bool]:
    """Assemble and solve. Returns where that converged, and where no row was missing."""
    w, p, attempt = c.world, c.problem, c.attempt
    p.joint_rows, p.body_rows = span(p.joint_pool, 0, 0), span(p.body_pool, 0, 0)
    p.pairs, p.entry_count, p.assembly = span(p.pair_pool, 0, 0), 0, p.assembly + 1
    if c.has_closures or not attempt.first:  # else the collision phase has left these twists
        accelerate(w, c.free)
    run_all(c.stages.assemble)
    clear(p.change)
    p.frictional, p.guessed, p.residual = True, 1.0, 0.0
    p.tolerance, p.iterations = c.settings.tolerance, c.settings.iterations
    _solve_for_velocity(c, needed, False)
    by_islands = p.by_islands != 0.0  # these worlds need not try their lanes again

    attempt.incomplete = 0.0
    run_all(c.stages.verify)
    complete = attempt.incomplete == 0.0
    curving = needed & complete & (attempt.cautious == 0.0)
    for _ in range(_ATTEMPTS if len(c.stages.curve.calls) else 0):
        attempt.curving = select(curving & (p.residual <= p.tolerance), 1.0, 0.0)
        attempt.incomplete = 0.0
        run_all(c.stages.curve)
        curving = attempt.incomplete != 0.0
        if not any_lane(curving):
            break
        _solve_for_velocity(c, curving, by_islands)
    converged = p.residual <= p.tolerance
    if c.has_closures:  # near a singular pose, a closure can be met only by whipping the joints
        converged &= (magnitude(w.dq_next) - magnitude(c.free)) * w.h <= 1.0
    return converged, complete


@kernel(inline=False)
def _solve_for_velocity(c: Constraints, chosen: bool, by_islands: bool) -> None:
    solve(c, chosen, by_islands)
    for i in range(len(c.free)):
        change = select(c.attempt.needed != 0.0, c.problem.change[i], 0.0)
        c.world.dq_next[i] = c.free[i] + change


@kernel
def solve(c: Constraints, chosen: bool, by_islands: bool) -> None:
    """Solve the problem of some worlds: on their lanes as far as that goes, and then one by one."""
    p = c.problem
    p.solving = p.by_islands = select(unless(chosen, by_islands), 1.0, 0.0)
    p.taken = 0.0
    if any_lane(p.solving != 0.0):
        run_all(c.stages.newton)
    p.by_islands = select(chosen & by_islands, 1.0, p.by_islands)
    p.only_moved = select(by_islands, 1.0, 0.0)
    if any_lane(p.by_islands != 0.0):
        run_all(c.stages.islands)


@formula
def _admit(row: Row) -> bool:
    """Make an impulse exactly admissible, and say where the row acts on the step."""
    open_ = (row.kind == UNILATERAL) & (trial_impulse(row) <= 0.0)
    row.impulse = select(open_, 0.0, clip(row.impulse, row.low, row.high))
    return (row.impulse > 0.0) | (row.low < 0.0) | (row.error < -TOUCHING)


@formula
def needs_correction(row: Row) -> bool:
    """Whether a row has a penetration, or is an equality with an error left."""
    return (row.error < -TOUCHING) | ((row.low < 0.0) & (row.error != 0.0))


@kernel
def _report(c: Constraints) -> bool:
    """Give the world the constraints' force. Returns where its positions need correction."""
    w, p, rate = c.world, c.problem, 1.0 / c.world.h
    acts, penetrates = False, False
    for row in p.joint_rows:
        acts, penetrates = acts | _admit(row), penetrates | needs_correction(row)
        push(p, row, row.impulse * rate, w.constraint_force)
    for pair in p.pairs:
        wrench = REST
        for each in span(p.body_rows, pair.first, pair.count):
            acts, penetrates = acts | _admit(each), penetrates | needs_correction(each)
            wrench += each.wrench * each.impulse
            if pair.frictional:
                each.friction *= minimum(1.0, each.impulse / (norm(each.friction) + 1e-150))
                wrench += friction_wrench(each, each.friction)
        if any_lane(dot(wrench, wrench) > 0.0):
            add_wrench(w, pair, wrench * rate, w.constraint_force)
    acts &= c.attempt.needed != 0.0
    w.constrained = select(acts, 1.0, 0.0)
    for i in range(len(w.dofs)):
        w.dq_move[i] = w.dq_next[i]
        w.ddq[i] = select(acts, (w.dq_next[i] - w.dq[i]) * rate, w.ddq[i])
        w.constraint_force[i] = select(acts, w.constraint_force[i], 0.0)
    return penetrates


@kernel
def _store(c: Constraints) -> None:
    """Keep the impulses of all rows but the contacts' for the next step."""
    solved, header = c.attempt.needed != 0.0, c.warm.header[0]
    for stored in c.warm.impulses:
        stored.impulse = select(solved, 0.0, stored.impulse)
        stored.rebound_energy = select(solved, 0.0, stored.rebound_energy)
    in_use = header.contacts > 0.0
    for row in c.problem.joint_rows:
        in_use |= _store_row(c, row)
    for each in c.problem.body_rows:
        if each.slot >= 0:
            in_use |= _store_row(c, each)
    header.in_use = select(solved, select(in_use, 1.0, 0.0), header.in_use)


@formula
def _store_row(c: Constraints, row: Row) -> bool:
    stored, solved = c.warm.impulses[row.slot], c.attempt.needed != 0.0
    stored.impulse = select(solved, row.impulse + 0.0, stored.impulse)
    stored.rebound_energy = select(solved, row.rebound_energy, stored.rebound_energy)
    return (row.impulse != 0.0) | (row.rebound_energy > 0.0)
