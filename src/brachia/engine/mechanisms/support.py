"""The contact forces that carry a floating base: they give the wrench that its joint cannot.

They are the forces of least norm within the friction cones K. With y a multiplier of the wrench,

    f_i = Π_K(y at contact i - lift_i n_i),    Σ wrench(f_i) + ε I y / m = wanted,

which Newton's method solves, since it is the gradient of a convex function of y. The lift unloads a
foot that is to rise, as a spring would. What the contacts cannot give is in the term with the
inertia I, so the base then accelerates by -ε y / m more, as it does in flight.
"""

from __future__ import annotations

from brachia.engine import dense
from brachia.engine.arrays import add_scaled, clear, inner
from brachia.engine.collision.detection import Detection
from brachia.engine.collision.records import Contact
from brachia.engine.mechanisms.jacobian import ConstraintJacobian, Row, row_of
from brachia.engine.world import RUNNING, TOO_MANY_CONTACTS, Dof, Link, World, put, stop, vector_at
from brachia.kernel import (
    Array,
    Real,
    Record,
    any_lane,
    formula,
    in_lane,
    kernel,
    select,
    span,
    stage,
)
from brachia.kernel.functions import clip, maximum, unless
from brachia.kernel.spatial import (
    REST,
    Inertia,
    Mat6,
    Spatial,
    acceleration_at,
    general,
    general_dyad,
    velocity_at,
    wrench_at,
)
from brachia.kernel.vectors import EYE, ZERO, Vec3, cross, dot, norm

_SOFTNESS = 1e-5  # ε
_SINK = 0.005  # the lift that is worth the whole weight [m]
_GRIP = 0.95  # the share of its friction that a foot may use, so that a small error is no slip
_STEPS, _SHORTENINGS, _TOLERANCE = 50, 30, 1e-10


class Foothold(Record):
    """A contact of the robot with something fixed. Its three rows are along the world's axes."""

    point: Vec3  # from the origin of the robot's tree
    normal: Vec3  # into the robot; zero in a world that has fewer contacts
    friction: Real
    gap: Real
    lift: Real  # as a force
    force: Vec3


class Support(Record):
    """One floating robot."""

    jacobian: ConstraintJacobian  # on the nominal model, at the measured state
    detection: Detection  # on the simulated one, as switches in the feet would be
    plant: World
    base: int  # the links of its tree
    end: int
    exempt: int  # a link whose contacts are not to carry it; else -1
    footholds: Array[Foothold]
    count: int
    first_row: int
    inertia: Inertia  # of it all
    error: Array[Real]  # by how much its joints are to move; may be empty
    H: Array[Real]
    step: Array[Real]


class Carrying(Record):
    """The joint force that the robot would need if its base were driven."""

    support: Support
    force: Array[Real]


@stage
def find_footholds(s: Support) -> None:
    """List them and append their rows, once the links have their inertias."""
    c, w, true = s.jacobian, s.jacobian.world, s.detection.world
    stop(s.plant, true.fault != RUNNING, TOO_MANY_CONTACTS, 0.0)
    true.fault, s.first_row, s.count = RUNNING, c.count, 0
    for k in range(len(s.detection.searches)):
        collider, found = s.detection.searches[k].collider, 0
        for contact in span(collider.contacts, 0, collider.count):
            one, two = (
                true.links[collider.shapes[contact.shape1].link],
                true.links[collider.shapes[contact.shape2].link],
            )
            own, sign = (one, -1.0) if two.last_dof < 0 else (two, 1.0)
            link = w.dofs[own.last_dof].link
            if min(one.last_dof, two.last_dof) < 0 and s.base <= link < s.end and link != s.exempt:
                if found == s.count:
                    _add_foothold(s)
                _enter(s, found, k, contact, sign, own, w.links[link])
                found += 1
    s.inertia = w.links[s.base].inertia
    for i in range(s.base + 1, s.end):
        s.inertia += w.links[i].inertia
    for foot in span(s.footholds, 0, s.count):
        foot.lift = foot.gap * _stiffness(s)


@formula
def _stiffness(s: Support) -> Real:
    return s.inertia.mass * (norm(s.jacobian.world.gravity) / _SINK)


@kernel
def _add_foothold(s: Support) -> None:
    c, foot = s.jacobian, s.footholds[s.count]
    foot.point, foot.normal, foot.friction, foot.gap = ZERO, ZERO, 0.0, 0.0
    for i in range(c.count, c.count + 3):
        clear(row_of(c, i))
        c.rows[i].present = c.rows[i].error = c.rows[i].bias = 0.0
    s.count, c.count = s.count + 1, c.count + 3


@kernel
def _enter(
    s: Support, n: int, k: int, contact: Contact, sign: float, true: Link, seen: Link
) -> None:
    c, w, first = s.jacobian, s.jacobian.world, s.first_row + 3 * n
    point, bias = _place(s.footholds[n], k, contact, sign, true, seen, w.links[s.base])
    for axis in range(3):
        along = (EYE.x, EYE.y, EYE.z)[axis]
        _hold(c.rows[first + axis], k, dot(bias + w.gravity, along))
        i = seen.last_dof
        while i >= 0:
            _set_entry(row_of(c, first + axis), w.dofs[i], i, k, point, along)
            i = w.dofs[i].parent


@formula
def _place(
    foothold: Foothold, k: int, contact: Contact, sign: float, true: Link, seen: Link, base: Link
) -> tuple[Vec3, Vec3]:
    """Put it where the measured pose has it. Returns that point, and its bias acceleration."""
    foot, link = in_lane(foothold, k), in_lane(seen, k)
    point = link.X_WL @ (in_lane(true, k).X_WL.inverse @ contact.point) - in_lane(base, k).X_WL.p
    foot.point, foot.normal, foot.gap = point, contact.normal * sign, maximum(contact.distance, 0.0)
    foot.friction = select(contact.condim > 1, _GRIP * contact.friction.x, 0.0)
    return point, acceleration_at(link.V, link.A, point)


@formula
def _hold(row: Row, k: int, bias: float) -> None:
    in_lane(row, k).present, in_lane(row, k).bias = 1.0, bias


@formula
def _set_entry(g: Array[Real], dof: Dof, i: int, k: int, point: Vec3, along: Vec3) -> None:
    in_lane(g, k)[i] = dot(velocity_at(in_lane(dof, k).S, point), along)


@stage
def release_lifted(s: Support) -> None:
    """Leave out the feet that would carry nothing at rest, with the joints at their targets."""
    c = s.jacobian
    for n in range(s.count):
        foot, at = s.footholds[n], s.first_row + 3 * n
        x, y, z = row_of(c, at), row_of(c, at + 1), row_of(c, at + 2)
        moved = Vec3(inner(s.error, x), inner(s.error, y), inner(s.error, z))
        foot.lift += dot(moved, foot.normal) * _stiffness(s)
    _distribute(s, s.inertia @ Spatial(ZERO, -c.world.gravity))
    for n in range(s.count):
        idle = (dot(s.footholds[n].force, s.footholds[n].normal) <= 0.0) & (
            s.footholds[n].lift > 0.0
        )
        for row in span(c.rows, s.first_row + 3 * n, 3):
            row.present = select(idle, 0.0, row.present)


@stage
def carry_base(carrying: Carrying) -> None:
    """Take the contacts' share from the force, which leaves none on the free joint."""
    s, force = carrying.support, carrying.force
    c, w = s.jacobian, s.jacobian.world
    base = w.links[s.base]
    wanted = Spatial(base.X_WL.R @ vector_at(force, base.dof + 3), vector_at(force, base.dof))
    A = _distribute(s, wanted) * (-_SOFTNESS / s.inertia.mass)
    for n in range(s.count):
        f = s.footholds[n].force
        for axis in range(3):
            add_scaled(force, row_of(c, s.first_row + 3 * n + axis), -(f.x, f.y, f.z)[axis])
    for link in span(w.links, s.base, s.end - s.base):
        link.F = link.inertia @ A
    for i in range(s.end - 1, s.base, -1):
        link = w.links[i]
        w.links[link.parent].F += link.F
        for k in range(link.dof, link.dof + link.dof_count):
            force[k] += dot(w.dofs[k].S, link.F)
    put(force, base.dof, REST)


@kernel(inline=False)
def _distribute(s: Support, wanted: Spatial) -> Spatial:
    """Set the footholds' forces, and return y. The first step takes every foot to stick."""
    y, going = wanted * 0.0, wanted.linear.x == wanted.linear.x
    size = norm(wanted) + 1e-9
    for iteration in range(_STEPS):
        excess, H = _linearise(s, y, wanted, iteration == 0)
        going &= (norm(excess) > _TOLERANCE * size) | (iteration < 2)
        if not any_lane(going):
            break
        step = _solve(s, H, -excess)
        slope, length, searching = dot(excess, step), 1.0 + 0.0 * size, going & (iteration > 0)
        for _ in range(_SHORTENINGS):
            if not any_lane(searching):
                break
            ahead = dot(_linearise(s, y + step * length, wanted, False)[0], step)
            searching = unless(searching, ahead <= 1e-3 * abs(slope) + 1e-20 * size * size)
            length = select(searching, length * clip(slope / (slope - ahead), 0.1, 0.9), length)
        y = select(going, y + step * length, y)
    _linearise(s, y, wanted, False)
    return y


@kernel(inline=False)
def _linearise(s: Support, y: Spatial, wanted: Spatial, sticking: bool) -> tuple[Spatial, Mat6]:
    """The excess of the wrench, and its derivative by y."""
    soft = s.inertia * (_SOFTNESS / s.inertia.mass)
    excess, H = soft @ y - wanted, general(soft)
    for foot in span(s.footholds, 0, s.count):
        n, mu = foot.normal, foot.friction
        trial = velocity_at(y, foot.point) - n * foot.lift
        pressing = dot(trial, n)
        sliding = norm(trial - n * pressing)
        t = (trial - n * pressing) / maximum(sliding, 1e-150)
        present, load = dot(n, n) > 0.0, (pressing + mu * sliding) / (1.0 + mu * mu)
        inside = present & ((sliding < mu * pressing) | sticking)
        on_cone = unless(present & (load > 0.0), inside)
        edge, around = n + t * mu, cross(n, t)
        foot.force = select(inside, trial, select(on_cone, edge * load, ZERO))
        excess += wrench_at(foot.point, foot.force, ZERO)
        # the projection's derivative has these three directions, with these weights
        H += _dyad(
            foot,
            select(inside, EYE.x, edge),
            select(on_cone, 1.0 / (1.0 + mu * mu), select(inside, 1.0, 0.0)),
        )
        H += _dyad(
            foot,
            select(inside, EYE.y, around),
            select(on_cone, mu * load / maximum(sliding, 1e-150), select(inside, 1.0, 0.0)),
        )
        H += _dyad(foot, EYE.z, select(inside, 1.0, 0.0))
    return excess, H


@formula
def _dyad(foot: Foothold, direction: Vec3, weight: Real) -> Mat6:
    wrench = wrench_at(foot.point, direction, ZERO)
    return general_dyad(wrench * weight, wrench)


@kernel
def _solve(s: Support, H: Mat6, right: Spatial) -> Spatial:
    put(s.H, 0, H)
    put(s.step, 0, right)
    dense.factor(s.H, 6)
    dense.solve(s.H, s.step)
    return Spatial(vector_at(s.step, 0), vector_at(s.step, 3))
