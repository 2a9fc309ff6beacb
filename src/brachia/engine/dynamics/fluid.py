"""Fluid forces: the inertia-box and ellipsoid models of MuJoCo's manual, "Fluid forces".

Each finds a wrench from a shape's twist through the fluid, both in the shape's own axes, and the
damping -∂ wrench / ∂ twist for an integrator that takes the wrench implicitly.
"""

from __future__ import annotations

import math

from brachia.engine import dense
from brachia.engine.dynamics import crba
from brachia.engine.dynamics.ldl import solve
from brachia.engine.integrators.gyroscopic import FreeBodies, bias_derivative
from brachia.engine.world import Link, World, origin
from brachia.kernel import Array, Fixed, Real, Record, formula, kernel, select, span, stage
from brachia.kernel.functions import atan2, maximum, sincos, sqrt
from brachia.kernel.rotations import Pose
from brachia.kernel.spatial import (
    NO_INERTIA,
    Articulated,
    Mat6,
    Spatial,
    articulated,
    from_blocks,
    velocity_at,
    wrench_at,
)
from brachia.kernel.vectors import (
    EYE,
    ZERO,
    Mat3,
    Sym3,
    Vec3,
    cross,
    dot,
    norm,
    normalized,
    outer,
    scaled,
    skew,
    symmetric,
)
from brachia.model.fluid import MASSLESS, DragBox, DragEllipsoid

_TINY = 1e-300
_JACOBI_SWEEPS = 5  # convergence is quadratic


class Box(DragBox):
    """A box with what follows from its body's present mass and inertia."""

    R_LS: Mat3
    viscous: Spatial  # the wrench is -(viscous + quadratic |twist|) twist, number by number
    quadratic: Spatial


class Damping(Record):
    """-∂ wrench / ∂ twist of all the shapes of a link."""

    B: Mat6


class Fluid(Record):
    """A medium, and the shapes in it."""

    world: World
    density: float
    viscosity: float
    wind: Fixed[Vec3]
    boxes: Array[Box]
    ellipsoids: Array[DragEllipsoid]
    links: Array[Damping]


class FreeBodiesInFluid(Record):
    """Free links without children, with six columns each."""

    bodies: FreeBodies
    fluid: Fluid
    system: Array[Real]  # 6 × 6


@stage
def size_boxes(fluid: Fluid) -> None:
    """The uniform box with each body's mass and inertia. Needed when parameters change."""
    rho, beta = fluid.density, fluid.viscosity
    for box in fluid.boxes:
        body = fluid.world.bodies[box.body]
        box.R_LS = box.axes
        for _ in range(3 * _JACOBI_SWEEPS):
            box.R_LS = _jacobi_rotation(box.R_LS, body.central)
        r = _half_sizes(box.R_LS, body.central, body.mass)
        mean, ones = (r.x + r.y + r.z) / 3.0, Vec3(1.0, 1.0, 1.0)
        stokes = math.pi * beta * mean
        box.viscous = Spatial(ones * (8.0 * stokes * mean * mean), ones * (6.0 * stokes))
        r_j, r_k = Vec3(r.y, r.z, r.x), Vec3(r.z, r.x, r.y)
        swept = scaled(r, _squared(_squared(r_j)) + _squared(_squared(r_k)))
        box.quadratic = Spatial(swept * (0.5 * rho), scaled(r_j, r_k) * (2.0 * rho))


@formula
def _jacobi_rotation(R: Mat3, J: Sym3) -> Mat3:
    """Turn x and y until their product of inertia is zero, and bring the next pair to the front."""
    product = dot(R.x, J @ R.y)
    angle = 0.5 * atan2(2.0 * product, dot(R.x, J @ R.x) - dot(R.y, J @ R.y))
    s, c = sincos(select(abs(product) > 1e-13 * (J.xx + J.yy + J.zz), angle, 0.0))
    return Mat3(R.y * c - R.x * s, R.z, R.x * c + R.y * s)


@formula
def _half_sizes(R: Mat3, J: Sym3, mass: Real) -> Vec3:
    """r_i² = 3 (I_jj + I_kk - I_ii) / 2m, with MuJoCo's floor for a flat body."""
    trace, scale = J.xx + J.yy + J.zz, select(mass < MASSLESS, 0.0, 1.5 / maximum(mass, MASSLESS))
    return Vec3(*(sqrt(scale * maximum(trace - 2.0 * dot(a, J @ a), 1e-15)) for a in R.columns))


@formula
def _squared(a: Vec3) -> Vec3:
    return scaled(a, a)


@formula
def _diagonal(a: Vec3) -> Mat3:
    return Mat3(EYE.x * a.x, EYE.y * a.y, EYE.z * a.z)


@formula
def _placed(w: World, link: Link, X_LS: Pose) -> Pose:
    """A shape's axes in the world, and its centre from the origin of its tree."""
    return Pose(link.X_WL.R, link.X_WL.p - origin(w, link)) @ X_LS


@formula
def _twist(fluid: Fluid, link: Link, X: Pose) -> Spatial:
    """Of a shape through the fluid, in its own axes."""
    return Spatial(X.R.T @ link.V.angular, X.R.T @ (velocity_at(link.V, X.p) - fluid.wind))


@formula
def _apply(link: Link, X: Pose, wrench: Spatial) -> None:
    link.F -= wrench_at(X.p, X.R @ wrench.linear, X.R @ wrench.angular)


@formula
def _about_origin(X: Pose, B: Mat6) -> Mat6:
    """A damping in a shape's axes, as one in world axes about the origin of its tree."""
    angular, upper, lower, linear = (
        X.R @ b @ X.R.T for b in (B.angular, B.upper, B.lower, B.linear)
    )
    arm = skew(X.p)
    upper += arm @ linear
    return from_blocks(angular + arm @ lower - upper @ arm, upper, lower - linear @ arm, linear)


@formula
def _box_resistance(box: Box, V: Spatial, order: float) -> Spatial:
    """-wrench / twist for an order of 1, and -∂ wrench / ∂ twist for 2."""
    return box.viscous + scaled(box.quadratic, V.map(abs)) * order


@stage
def box_drag(fluid: Fluid) -> None:
    """Viscous resistance and quadratic drag, along and about each axis of a box."""
    w = fluid.world
    for box in fluid.boxes:
        body = w.bodies[box.body]
        link = w.links[body.link]
        X = _placed(w, link, Pose(box.R_LS, body.com))
        V = _twist(fluid, link, X)
        _apply(link, X, -scaled(_box_resistance(box, V, 1.0), V))


@formula
def _projection(shape: DragEllipsoid, u: Vec3) -> tuple[Real, Vec3, Vec3]:
    """For a direction u: the projected area over the largest, the gradient of its logarithm by u,
    and the normal n of the section that casts that shadow, scaled so that n · u = 1.
    """
    n = scaled(shape.sections, u)
    along, square = maximum(dot(n, u), _TINY), maximum(dot(n, n), _TINY)
    return sqrt(square / along), scaled(shape.sections, n) / square - n / along, n / along


@formula
def _ellipsoid_wrench(shape: DragEllipsoid, V: Spatial) -> Spatial:
    """Added mass without the accelerations, Magnus and Kutta lift, and drag."""
    spin, v = V.angular, V.linear
    speed, u = norm(v), normalized(v)
    area, _, n = _projection(shape, u)
    momentum = scaled(shape.added_mass, v)
    lift = (u - n) * (shape.kutta * area * speed * speed / maximum(dot(n, n), _TINY))
    drag = shape.viscous + speed * (shape.slender + shape.blunt * area)
    angular_drag = shape.viscous_angular + norm(scaled(shape.angular, spin))
    return Spatial(
        cross(momentum, v) + cross(scaled(shape.added_inertia, spin), spin) - spin * angular_drag,
        cross(momentum - v * shape.magnus, spin) + lift - v * drag,
    )


@formula
def _ellipsoid_damping(shape: DragEllipsoid, V: Spatial) -> Mat6:
    """-∂ `_ellipsoid_wrench` / ∂ V."""
    spin, v = V.angular, V.linear
    speed, u = norm(v), normalized(v)
    area, slope, n = _projection(shape, u)
    mass, inertia = _diagonal(shape.added_mass), _diagonal(shape.added_inertia)
    with_magnus = mass - EYE * shape.magnus

    moments, quadratic = scaled(shape.angular, spin), shape.slender + shape.blunt * area
    direction = moments / maximum(norm(moments), shape.angular_floor)
    angular_drag = EYE * (shape.viscous_angular + dot(moments, direction))
    angular_drag += outer(spin, scaled(shape.angular, direction))
    drag = EYE * (shape.viscous + speed * quadratic)
    drag += outer(v, u * quadratic + slope * (shape.blunt * area))

    # the lift is kutta (speed / area) (a v - speed sections ∘ u), where a = u · sections ∘ u
    a = dot(u, scaled(shape.sections, u))
    lift = (EYE + outer(u, n * 2.0) - outer(n * 2.0, u) - outer(u - n, slope + u)) * a
    lift = (lift - _diagonal(shape.sections)) * (shape.kutta * speed / area)
    return from_blocks(
        angular_drag + skew(spin) @ inertia - skew(inertia @ spin),
        skew(v) @ mass - skew(mass @ v),
        -skew(with_magnus @ v),
        drag - lift + skew(spin) @ with_magnus,
    )


@stage
def ellipsoid_forces(fluid: Fluid) -> None:
    """Drag, lift and added mass of the geoms that have a `fluidshape`."""
    w = fluid.world
    for shape in fluid.ellipsoids:
        link = w.links[shape.link]
        X = _placed(w, link, shape.X_LS)
        _apply(link, X, _ellipsoid_wrench(shape, _twist(fluid, link, X)))


@stage
def box_damping(fluid: Fluid) -> None:
    """Start each link's B from its boxes."""
    w, nothing = fluid.world, EYE * 0.0
    for each in fluid.links:
        each.B = NO_INERTIA
    for box in fluid.boxes:
        body = w.bodies[box.body]
        link = w.links[body.link]
        X = _placed(w, link, Pose(box.R_LS, body.com))
        slope = _box_resistance(box, _twist(fluid, link, X), 2.0)
        B = from_blocks(_diagonal(slope.angular), nothing, nothing, _diagonal(slope.linear))
        fluid.links[body.link].B += _about_origin(X, B)


@stage
def ellipsoid_damping(fluid: Fluid) -> None:
    """Add the ellipsoids to each link's B."""
    w = fluid.world
    for shape in fluid.ellipsoids:
        link = w.links[shape.link]
        X = _placed(w, link, shape.X_LS)
        B = _ellipsoid_damping(shape, _twist(fluid, link, X))
        fluid.links[shape.link].B += _about_origin(X, B)


@formula
def _symmetric_part(B: Mat6) -> Articulated:
    half = (B + B.T) * 0.5
    return Articulated(symmetric(half.angular), half.upper, symmetric(half.linear))


@stage
def damped_mass_matrix(fluid: Fluid) -> None:
    """M + h Jᵀ B J into `sparse`, with the symmetric part of B."""
    w = fluid.world
    for i in range(len(w.links)):
        link = w.links[i]
        link.articulated = articulated(link.inertia) + _symmetric_part(fluid.links[i].B) * w.h
    crba.compose(w)


@stage
def implicit_lift(free: FreeBodiesInFluid) -> None:
    """`implicit_gyroscopic`, with the skew part of B added to G, which then has six columns.

    So a lone free body takes the whole derivative: ddq = (1 + h M⁻¹ G)⁻¹ ddq.
    """
    bodies = free.bodies
    w, nv = bodies.world, len(bodies.world.dofs)
    for k in range(6):
        column = span(bodies.columns, k * nv, nv)
        for i in bodies.links:
            _skew_column(w, w.links[i], free.fluid.links[i].B, k, column)
        solve(w, bodies.dofs, column)
    for i in bodies.links:
        dof = w.links[i].dof
        for row in range(6):
            for k in range(6):
                free.system[6 * row + k] = bodies.columns[k * nv + dof + row]
            free.system[7 * row] += 1.0
        dense.factor(free.system, 6)
        dense.solve(free.system, span(w.ddq, dof, 6))


@kernel
def _skew_column(w: World, link: Link, B: Mat6, k: int, column: Array[Real]) -> None:
    """Column k of h G."""
    axis = (ZERO, ZERO, ZERO, EYE.x, EYE.y, EYE.z)[k]
    bias_derivative(link, axis * w.h, column)
    wrench = (B - B.T) @ w.dofs[link.dof + k].S * (0.5 * w.h)
    for i in range(link.dof, link.dof + 6):
        column[i] += dot(w.dofs[i].S, wrench)
