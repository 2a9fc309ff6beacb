"""A Newton step around its linear solve: the terms from the rows, and the rows from the step."""

from __future__ import annotations

from brachia.engine.constraints.problem import (
    BodyRow,
    Pair,
    Problem,
    Row,
    along,
    friction_wrench,
    push,
    slack_load,
)
from brachia.engine.constraints.projection import slip
from brachia.kernel import Real, any_lane, formula, kernel, largest_part, select, span, stage
from brachia.kernel.records import reals_of
from brachia.kernel.spatial import NO_INERTIA, REST, Spatial, general, general_dyad, rigid
from brachia.kernel.vectors import ZERO, Sym3, cross, dot, outer, symmetric


@stage
def assemble(p: Problem) -> None:
    """The terms of the linear system.

    From a guess, the step starts at the free velocity. Later ones have the momentum M change on the
    right side, so that each also removes the rounding of the last.
    """
    for i in p.dofs:
        p.diagonal[i] = p.load[i] = p.step[i] = 0.0
    acts = p.guessed == 0.0
    for row in p.joint_rows:
        row.d_velocity = (row.free - row.velocity + row.compliance * row.impulse) * p.guessed
        load = row.load = row.defect + row.impulse - row.stiffness * row.d_velocity
        push(p, row, slack_load(row) if row.others else load, p.load)
        acts |= (row.stiffness != 0.0) | (largest_part(load) != 0.0)
        if not row.others:
            p.diagonal[row.dof] += row.stiffness * row.coefficient * row.coefficient
    for pair in p.pairs:
        _assemble_pair(p, pair)
        acts |= pair.acts != 0
    p.acts = any_lane(acts)


@kernel
def _assemble_pair(p: Problem, pair: Pair) -> None:
    """Sum the rows between two links into one 6 × 6 block."""
    pair.d_twist, pair.acts = (pair.free - pair.twist) * p.guessed, False
    for row in span(p.body_rows, pair.first, pair.count):
        if not row.acts:
            continue
        rubs, load = pair.frictional and p.frictional, pair.load if pair.acts else REST
        load += row.wrench * (row.defect + row.impulse)
        if rubs:
            friction = row.friction_defect + row.direction * (row.coupling * row.defect)
            load += friction_wrench(row, friction + row.friction)
        is_first, pair.load, pair.acts = not pair.acts, load, True
        if p.keeps_factor:
            continue
        if is_first:
            pair.stiffness = NO_INERTIA
        if not rubs:
            pair.stiffness += general_dyad(row.wrench * row.stiffness, row.wrench)
            continue
        _add_contact(pair, row)
        if p.off_centre:  # that took the normal through where the friction acts
            D = _off_centre(row)
            kD = D * (row.tangential * row.mu.x * row.mu.x)
            pair.stiffness += general_dyad(kD, row.wrench) + general_dyad(row.wrench - D, kD)
    if pair.acts and any_lane(p.guessed != 0.0):
        pair.load -= pair.stiffness @ pair.d_twist


@formula
def _add_contact(pair: Pair, row: BodyRow) -> None:
    """Add the stiffness along the normal, and the `tangential` one in every other direction.

    Along the slip, friction follows the normal impulse instead, which is not symmetric.
    """
    N, normal, F = row.wrench, row.wrench.linear, friction_wrench(row, row.direction)
    sliding, spinning, rolling = (row.tangential * mu * mu for mu in row.mu.numbers())
    turning = symmetric(outer(normal * (spinning - rolling), normal))
    turning += Sym3(rolling, rolling, rolling, 0.0, 0.0, 0.0)
    pressed = N * (row.stiffness - sliding) + F * (row.coupling * row.stiffness)
    stiffness, point = reals_of(pair, "stiffness"), general(rigid(sliding, row.lever, turning))
    terms = zip(point.rows, pressed.numbers(), (F * row.radial).numbers(), strict=True)
    for i, (sticking, along_normal, along_slip) in enumerate(terms):  # in turn, for the registers
        columns = zip(sticking.numbers(), N.numbers(), F.numbers(), strict=True)
        for j, (s, n, f) in enumerate(columns, 6 * i):
            stiffness[j] = stiffness[j] + s + n * along_normal + f * along_slip


@formula
def _off_centre(row: BodyRow) -> Spatial:
    """The normal's moment about where the friction acts, which only `patches` moves from it."""
    moment = row.wrench.angular - cross(row.lever, row.wrench.linear)
    return Spatial(select(dot(moment, moment) > 1e-24, moment, ZERO), ZERO)


@kernel
def balance(p: Problem) -> None:
    """Find the joint rows' impulses from each dof's `load`, which is now their sum.

    Their stiffness times their motion would lose most digits to rounding.
    """
    for row in p.joint_rows:
        if row.others:
            push(p, row, -slack_load(row), p.load)
        else:
            row.load -= row.stiffness * row.coefficient * p.step[row.dof]
            p.load[row.dof] -= row.coefficient * row.load
    for row in p.joint_rows:
        if not row.others:
            share = row.stiffness * row.coefficient / (p.diagonal[row.dof] + 1e-200)
            row.load += share * p.load[row.dof]


@stage
def take_step(p: Problem) -> None:
    """Find each row's share of the solved step, and move the `solving` worlds along it."""
    length = p.solving
    for row in p.joint_rows:
        d_velocity = row.d_velocity + along(p, row, p.step)
        d_impulse = row.load - row.impulse if p.balanced else _d_impulse(row, d_velocity)
        _set_step(row, d_impulse, d_velocity)
        _move_row(row, length)
    for i in p.dofs:
        p.change[i] += length * p.step[i]
    for pair in p.pairs:
        d_twist = pair.d_twist
        pair.twist += d_twist * length
        for each in span(p.body_rows, pair.first, pair.count):
            d_velocity = dot(each.wrench, d_twist)
            _set_step(each, _d_impulse(each, d_velocity), d_velocity)
            _move_row(each, length)
            if each.acts and pair.frictional and p.frictional:
                d_slip, e = slip(each, d_twist), each.direction
                radial = each.coupling * each.d_impulse - each.radial * dot(e, d_slip)
                each.d_friction = each.friction_defect + e * radial - d_slip * each.tangential
                each.friction += each.d_friction * length
            else:
                each.d_friction = REST
    p.guessed = select(length != 0.0, 0.0, p.guessed)


@formula
def _d_impulse(row: Row, d_velocity: Real) -> Real:
    return row.defect - row.stiffness * d_velocity


@formula
def _set_step(row: Row, d_impulse: Real, d_velocity: Real) -> None:
    row.d_impulse, row.d_velocity = d_impulse, d_velocity + row.compliance * d_impulse


@formula
def _move_row(row: Row, length: Real) -> None:
    row.impulse += length * row.d_impulse
    row.velocity += length * row.d_velocity


@kernel(inline=False)
def move(p: Problem, length: Real) -> None:
    """Go further along the last step, or back."""
    for i in p.dofs:
        p.change[i] += length * p.step[i]
    for row in p.joint_rows:
        _move_row(row, length)
    for pair in p.pairs:
        pair.twist += pair.d_twist * length
    for each in p.body_rows:
        _move_row(each, length)
        each.friction += each.d_friction * length
