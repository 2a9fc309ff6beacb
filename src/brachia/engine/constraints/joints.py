"""Constraints on coordinates: limits, dry friction, and couplings between joints or tendons."""

from __future__ import annotations

import math

from brachia.engine.actuators.transmissions import length_of, rate_of
from brachia.engine.constraints.problem import (
    BOUNDED,
    EQUALITY,
    UNILATERAL,
    JointRow,
    Problem,
    along,
    begin_row,
    unbounded,
)
from brachia.engine.constraints.records import TOUCHING, Constraints
from brachia.engine.constraints.targets import aim_at_gap, aim_at_zero, correct_curvature
from brachia.engine.constraints.warm_start import ROWS_PER_LIMIT
from brachia.engine.integrators.euler import displace
from brachia.engine.world import World, put, quaternion_at, vector_at
from brachia.kernel import (
    Array,
    Calls,
    Real,
    Record,
    any_lane,
    kernel,
    run_all,
    select,
    span,
    stage,
)
from brachia.kernel.functions import clip, copysign, maximum, minimum
from brachia.kernel.rotations import exp_map, log_map
from brachia.kernel.vectors import Vec3, norm, normalized
from brachia.model.tables import Coupling, DryFriction, Limit, Term

_NEAR = 0.5  # a limit gets a row if this speed would reach it within the step [rad/s, m/s]


class Joints(Record):
    """The constraints on a model's coordinates."""

    constraints: Constraints
    limits: Array[Limit]
    frictions: Array[DryFriction]
    couplings: Array[Coupling]
    included: Array[Real]  # for each end of each limit: 1 in the worlds where it gets a row
    end: World  # for q at the end of the step
    measure_end: Calls  # finds the lengths of spatial tendons there


@kernel
def new_row(p: Problem) -> JointRow:
    """Append a row on the joints, with no entries yet."""
    p.joint_rows = span(p.joint_pool, 0, len(p.joint_rows) + 1)
    row = p.joint_rows[len(p.joint_rows) - 1]
    row.dof, row.first_other, row.others, row.inverse_mass = -1, p.entry_count, 0, 1e-300
    return row


@kernel
def add_terms(c: Constraints, row: JointRow, terms: Array[Term], scale: Real) -> None:
    """Append entries to a row of J. Its mass is estimated from the articulated inertias."""
    p, dofs, inverse_mass, first = c.problem, c.world.dofs, row.inverse_mass, 0
    if row.dof < 0 and len(terms):
        row.dof, row.coefficient, first = terms[0].dof, scale * terms[0].coefficient, 1
        inverse_mass += row.coefficient * row.coefficient * dofs[row.dof].inverse_pivot
    for term in span(terms, first, len(terms) - first):
        entry = p.entries[p.entry_count]
        entry.dof, entry.coefficient = term.dof, scale * term.coefficient
        inverse_mass += entry.coefficient * entry.coefficient * dofs[term.dof].inverse_pivot
        row.others, p.entry_count = row.others + 1, p.entry_count + 1
    row.inverse_mass = inverse_mass


@kernel
def finish_row(c: Constraints, row: JointRow, kind: int, slot: int, high: Real) -> None:
    """The guess is the last step's impulse, at the velocity that the step starts with."""
    present = (c.attempt.needed != 0.0) & (row.inverse_mass > 1e-299)
    begin_row(row, kind, slot, select(present, high, 0.0), row.inverse_mass)
    stored = select(c.attempt.cautious == 0.0, c.warm.impulses[slot].impulse, 0.0)
    row.impulse = clip(stored, row.low, row.high)
    row.free, row.velocity = along(c.problem, row, c.free), along(c.problem, row, c.world.dq)


@stage
def add_frictions(joints: Joints) -> None:
    """Dry friction."""
    c, w = joints.constraints, joints.constraints.world
    for friction in joints.frictions:
        row = new_row(c.problem)
        add_terms(c, row, span(w.terms, friction.first, friction.count), 1.0)
        finish_row(c, row, BOUNDED, friction.slot, friction.force * w.h)


@kernel(inline=False)
def _turn_after(w: World, limit: Limit, dq: Array[Real], time: float) -> Vec3:
    spin = vector_at(dq, w.terms[limit.first].dof)
    return log_map(quaternion_at(w.q, limit.ball) @ exp_map(spin * time))


@kernel
def _gaps(w: World, limit: Limit, dq: Array[Real], time: float) -> tuple[Real, Real]:
    """The room left at a limit's lower and upper end, after some time at a velocity."""
    if limit.ball >= 0:
        room = limit.high - norm(_turn_after(w, limit, dq, time))
        return room + math.inf, room
    terms = span(w.terms, limit.first, limit.count)
    length = length_of(terms, w.q) + time * rate_of(terms, dq)
    if limit.path >= 0:
        length += w.transmissions[limit.path].angle
    return length - limit.low, limit.high - length


@stage
def screen_limits(joints: Joints) -> None:
    """A world needs the solver if it would pass a limit in this step."""
    c, w, room = joints.constraints, joints.constraints.world, 1.0
    for limit in joints.limits:
        below, above = _gaps(w, limit, w.dq_next, w.h)
        room = minimum(minimum(room, below), above)
    c.attempt.needed = select(room < 0.0, 1.0, c.attempt.needed)


@stage
def add_limits(joints: Joints) -> None:
    """The ends that are near at the free velocity, or that acted in the last step."""
    c, w = joints.constraints, joints.constraints.world
    for i in range(len(joints.limits)):
        limit = joints.limits[i]
        after = _gaps(w, limit, c.free, w.h)
        for end in range(ROWS_PER_LIMIT):
            k = ROWS_PER_LIMIT * i + end
            stored = c.warm.impulses[c.warm.first_limit + k]
            included = joints.included[k] != 0.0
            if c.attempt.first:
                gap = after[1] if end else after[0]
                included = (gap < _NEAR * w.h) | (stored.impulse + stored.rebound_energy > 0.0)
                joints.included[k] = select(included, 1.0, 0.0)
            if any_lane(included):
                _add_limit(c, limit, end, c.warm.first_limit + k, unbounded(included))


@kernel(inline=False)
def _add_limit(c: Constraints, limit: Limit, end: int, slot: int, high: Real) -> None:
    w, row = c.world, new_row(c.problem)
    terms, sign = span(w.terms, limit.first, limit.count), -1.0 if end else 1.0
    if limit.ball >= 0:  # the angle grows by the spin about the axis of the turn
        axis = normalized(_turn_after(w, limit, w.dq, 0.0))
        for k in range(3):
            add_terms(c, row, span(terms, k, 1), sign * (axis.x, axis.y, axis.z)[k])
    else:
        add_terms(c, row, terms, sign)
    finish_row(c, row, UNILATERAL, slot, high)
    row.approach, energy = -row.velocity, c.warm.impulses[slot].rebound_energy
    aim_at_gap(c, row, _gaps(w, limit, w.dq, 0.0)[end], energy, limit.restitution)


@stage
def verify_limits(joints: Joints) -> None:
    """An impulse elsewhere can drive a joint into a limit that it was not near."""
    c, w, room = joints.constraints, joints.constraints.world, 1.0
    for i in range(len(joints.limits)):
        below, above = _gaps(w, joints.limits[i], w.dq_next, w.h)
        room = minimum(room, select(joints.included[ROWS_PER_LIMIT * i] == 0.0, below, 1.0))
        room = minimum(room, select(joints.included[ROWS_PER_LIMIT * i + 1] == 0.0, above, 1.0))
    c.attempt.incomplete = select(room < -TOUCHING, 1.0, c.attempt.incomplete)


@stage
def widen_limits(joints: Joints) -> None:
    """Include the ends that the solution so far comes near."""
    c, w = joints.constraints, joints.constraints.world
    for i in range(len(joints.limits)):
        after = _gaps(w, joints.limits[i], w.dq_next, w.h)
        for end in range(ROWS_PER_LIMIT):
            k = ROWS_PER_LIMIT * i + end
            near = (after[end] < _NEAR * w.h) & (c.attempt.incomplete != 0.0)
            joints.included[k] = select(near, 1.0, joints.included[k])


@stage
def round_ball_limits(joints: Joints) -> None:
    """A ball joint that moves along its limit leaves the curved cone a little; put it back.

    Steering the velocity instead would add energy under a fast spin.
    """
    w = joints.constraints.world
    for limit in joints.limits:
        if limit.ball >= 0:
            after = quaternion_at(w.q_next, limit.ball)
            most = maximum(limit.high, norm(log_map(quaternion_at(w.q, limit.ball))))
            turn = log_map(after)
            back = exp_map(normalized(turn) * most) * copysign(1.0, after.w)
            put(w.q_next, limit.ball, select(norm(turn) > most, back, after))


@kernel
def _length(w: World, first: int, count: int, path: int) -> Real:
    """Of some terms; of a spatial tendon, its change from q0."""
    if path >= 0:
        return w.transmissions[path].angle - w.transmissions[path].rest
    return length_of(span(w.terms, first, count), w.q)


@kernel
def violation(w: World, tie: Coupling) -> tuple[Real, Real, Real]:
    """A coupling's error, and the slope and the curvature of its polynomial."""
    x = _length(w, tie.first2, tie.count2, tie.path2) - tie.rest2
    value = tie.c0 + x * (tie.c1 + x * (tie.c2 + x * (tie.c3 + x * tie.c4)))
    slope = tie.c1 + x * (2.0 * tie.c2 + x * (3.0 * tie.c3 + x * 4.0 * tie.c4))
    curvature = 2.0 * tie.c2 + x * (6.0 * tie.c3 + x * 12.0 * tie.c4)
    return _length(w, tie.first1, tie.count1, tie.path1) - tie.rest1 - value, slope, curvature


@stage
def add_couplings(joints: Joints) -> None:
    """Joint and tendon equalities. They are the problem's first rows."""
    c, w = joints.constraints, joints.constraints.world
    for i in range(len(joints.couplings)):
        tie, row = joints.couplings[i], new_row(c.problem)
        error, slope, _ = violation(w, tie)
        add_terms(c, row, span(w.terms, tie.first1, tie.count1), 1.0)
        add_terms(c, row, span(w.terms, tie.first2, tie.count2), -slope)
        high = unbounded(w.eq_active[tie.equality] != 0.0)
        finish_row(c, row, EQUALITY, c.warm.first_coupling + i, high)
        aim_at_zero(c, row, error, 0.0)


@stage
def curve_couplings(joints: Joints) -> None:
    """Those with a polynomial of second or higher degree, or on a spatial tendon, need this."""
    c, w = joints.constraints, joints.constraints.world
    displace(w, w.q, w.dq_next, w.h, joints.end.q)
    run_all(joints.measure_end)
    for i in range(len(joints.couplings)):
        row = c.problem.joint_rows[i]
        correct_curvature(c, row, violation(joints.end, joints.couplings[i])[0] - row.error)
