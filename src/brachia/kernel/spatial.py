"""Spatial vectors and inertias (Featherstone 2008, chapter 2), in world axes about one origin."""

from __future__ import annotations

from brachia.kernel.tracing import formula
from brachia.kernel.values import Real, Value
from brachia.kernel.vectors import (
    ZERO,
    Mat3,
    Sym3,
    Vec3,
    cross,
    dot,
    outer,
    scaled,
    skew,
    symmetric,
)


class Spatial(Value):
    """A twist or a wrench. The linear part of a twist is that of the body's point at the origin."""

    angular: Vec3
    linear: Vec3


class Inertia(Value):
    """The inertia of a rigid body: `I @ twist` is its momentum."""

    mass: Real
    moment: Vec3  # mass times centre of mass
    rotational: Sym3  # about the origin

    def __matmul__(self, V: Spatial) -> Spatial:
        return Spatial(
            self.rotational @ V.angular + cross(self.moment, V.linear),
            V.linear * self.mass - cross(self.moment, V.angular),
        )


class Articulated(Value):
    """A symmetric 6 × 6 inertia, in blocks."""

    angular: Sym3
    coupling: Mat3
    linear: Sym3

    def __matmul__(self, V: Spatial) -> Spatial:
        return Spatial(
            self.angular @ V.angular + self.coupling @ V.linear,
            self.coupling.T @ V.angular + self.linear @ V.linear,
        )


class Mat6(Value):
    """Any 6 × 6 matrix from twists to wrenches, by rows."""

    torque_x: Spatial
    torque_y: Spatial
    torque_z: Spatial
    force_x: Spatial
    force_y: Spatial
    force_z: Spatial

    @property
    def rows(self) -> tuple[Spatial, ...]:
        return tuple(getattr(self, name) for name in self.members)

    @property
    def angular(self) -> Mat3:
        return Mat3(*(row.angular for row in self.rows[:3])).T

    @property
    def upper(self) -> Mat3:
        return Mat3(*(row.linear for row in self.rows[:3])).T

    @property
    def lower(self) -> Mat3:
        return Mat3(*(row.angular for row in self.rows[3:])).T

    @property
    def linear(self) -> Mat3:
        return Mat3(*(row.linear for row in self.rows[3:])).T

    @property
    def T(self) -> Mat6:
        return from_blocks(self.angular.T, self.lower.T, self.upper.T, self.linear.T)

    def __matmul__(self, V: Spatial) -> Spatial:
        products = (scaled(row, V).numbers() for row in self.rows)
        return Spatial.of(sum(rest, first) for first, *rest in products)


@formula
def from_blocks(angular: Mat3, upper: Mat3, lower: Mat3, linear: Mat3) -> Mat6:
    """The matrix with these blocks, from left to right and from top to bottom."""
    torques = map(Spatial, angular.T.columns, upper.T.columns)
    return Mat6(*torques, *map(Spatial, lower.T.columns, linear.T.columns))


NO_INERTIA = Mat6.of([-0.0] * Mat6.size)  # adding -0 changes no number, so it compiles to nothing
REST = Spatial(ZERO, ZERO)
POINT = Sym3(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # the central inertia of a point mass


@formula
def cross_motion(V: Spatial, S: Spatial) -> Spatial:
    """The rate of a twist S that is carried along by V."""
    return Spatial(
        cross(V.angular, S.angular), cross(V.angular, S.linear) + cross(V.linear, S.angular)
    )


@formula
def through(point: Vec3, axis: Vec3) -> Spatial:
    """The twist of a unit turn about an axis through a point."""
    return Spatial(axis, cross(point, axis))


@formula
def wrench_at(point: Vec3, force: Vec3, torque: Vec3) -> Spatial:
    """A force at a point, and a torque."""
    return Spatial(torque + cross(point, force), force)


@formula
def velocity_at(V: Spatial, point: Vec3) -> Vec3:
    """The velocity of a point of a body."""
    return V.linear + cross(V.angular, point)


@formula
def acceleration_at(V: Spatial, A: Spatial, point: Vec3) -> Vec3:
    """The classical acceleration of a point of a body with spatial acceleration A."""
    return velocity_at(A, point) + cross(V.angular, velocity_at(V, point))


@formula
def inertial_wrench(mass: Real, centre: Vec3, central: Sym3, V: Spatial, A: Spatial) -> Spatial:
    """The wrench that a body's motion takes: Newton's and Euler's laws at its centre of mass."""
    torque = central @ A.angular + cross(V.angular, central @ V.angular)
    return wrench_at(centre, acceleration_at(V, A, centre) * mass, torque)


@formula
def rotated(R: Mat3, central: Sym3) -> Sym3:
    """R I Rᵀ, in 33 products instead of 45: a multiple of the identity needs no turning."""
    J, rest = central, central.zz
    u = R @ Vec3(0.5 * (J.xx - rest), J.xy, J.xz)
    v = R.y * (0.5 * (J.yy - rest)) + R.z * J.yz
    half = outer(u, R.x) + outer(v, R.y)
    return symmetric(half + half.T) + Sym3(rest, rest, rest, 0.0, 0.0, 0.0)


@formula
def rigid(mass: Real, centre: Vec3, central: Sym3) -> Inertia:
    """The inertia of a mass at a centre, with a rotational inertia about that centre."""
    moment = centre * mass
    diagonal = dot(moment, centre)
    shift = Sym3(diagonal, diagonal, diagonal, 0.0, 0.0, 0.0) - symmetric(outer(moment, centre))
    return Inertia(mass, moment, central + shift)


@formula
def articulated(body: Inertia) -> Articulated:
    """A rigid inertia in the general form."""
    m = body.mass
    return Articulated(body.rotational, skew(body.moment), Sym3(m, m, m, 0.0, 0.0, 0.0))


@formula
def dyad(a: Spatial, b: Spatial) -> Articulated:
    """a bᵀ, for parallel a and b."""
    return Articulated(
        symmetric(outer(a.angular, b.angular)),
        outer(a.angular, b.linear),
        symmetric(outer(a.linear, b.linear)),
    )


@formula
def general(body: Inertia) -> Mat6:
    """A rigid inertia as a `Mat6`."""
    m, (x, y, z), o = body.mass, body.moment.numbers(), -0.0
    upper = Mat3.of((o, z, -y, -z, o, x, y, -x, o))
    return from_blocks(body.rotational.full, upper, upper.T, Sym3(m, m, m, o, o, o).full)


@formula
def general_dyad(a: Spatial, b: Spatial) -> Mat6:
    """a bᵀ."""
    return Mat6(*(b * x for x in a.numbers()))
