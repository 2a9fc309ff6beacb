"""Two links that rows join: their relative motion, their effective mass, and Jᵀ of their wrench."""

from __future__ import annotations

from brachia.engine.constraints.problem import Pair, Problem
from brachia.engine.dynamics.kinematics import inherited, moment_about, moved_to
from brachia.engine.world import World, origin
from brachia.kernel import Array, Real, formula, kernel, span
from brachia.kernel.spatial import POINT, Spatial
from brachia.kernel.vectors import ZERO, Sym3, Vec3, dot, outer, symmetric
from brachia.model.tables import FREE

IMMOVABLE = 1e-22  # an inverse mass below this is rounding [1/kg]


@kernel
def add_pair(w: World, p: Problem, link1: int, link2: int, count: int) -> Pair:
    """Append a pair with room for its rows. The dofs must hold the twists of the free velocity."""
    first, one, two = len(p.body_rows), w.links[link1], w.links[link2]
    p.pairs = span(p.pair_pool, 0, len(p.pairs) + 1)
    p.body_rows = span(p.body_pool, 0, first + count)
    pair = p.pairs[len(p.pairs) - 1]
    pair.link1, pair.link2, pair.dof1, pair.dof2 = link1, link2, one.last_dof, two.last_dof
    pair.first, pair.count, pair.shift = first, count, origin(w, two) - origin(w, one)
    pair.free, pair.twist = relative_twist(w, pair), two.V - moved_to(one.V, pair.shift)
    return pair


@kernel
def ordered(w: World, one: int, two: int) -> tuple[int, int, float]:
    """Two links as a pair has them, and -1 if that swaps them."""
    one, two = one * (w.links[one].last_dof >= 0), two * (w.links[two].last_dof >= 0)
    return (one, two, 1.0) if one <= two else (two, one, -1.0)


@kernel
def relative_twist(w: World, pair: Pair) -> Spatial:
    """That of the twists which the dofs hold as A."""
    if pair.dof1 < 0:
        return w.dofs[pair.dof2].A
    return w.dofs[pair.dof2].A - moved_to(inherited(w, pair.dof1), pair.shift)


@formula
def reaction(pair: Pair, wrench: Spatial) -> Spatial:
    """The wrench on link 1, about the origin of its own tree."""
    return -Spatial(moment_about(wrench, -pair.shift), wrench.linear)


Wrenches = tuple[Spatial, Spatial, Spatial]


@kernel
def inverse_masses(w: World, pair: Pair, wrenches: Wrenches) -> Vec3:
    """J M⁻¹ Jᵀ along each of three wrenches."""
    if pair.dof1 < 0:
        return _mobility(w, pair.dof2, -1, wrenches)[0]
    within, common, passed = within_loop(w, pair, wrenches)
    return within + _mobility(w, common, -1, passed)[0]


@kernel
def within_loop(w: World, pair: Pair, wrenches: Wrenches) -> tuple[Vec3, int, Wrenches]:
    """The same with the dofs that move both links locked; the last of those; and what it bears."""
    i, j, (a, b, c) = pair.dof2, pair.dof1, wrenches
    while i != j:
        i, j = w.dofs[max(i, j)].parent, min(i, j)
    reactions = reaction(pair, a), reaction(pair, b), reaction(pair, c)
    one, (x, y, z) = _mobility(w, pair.dof1, i, reactions)
    two, (a, b, c) = _mobility(w, pair.dof2, i, wrenches)
    return one + two, i, (a + x, b + y, c + z)


@kernel(inline=False)
def _mobility(w: World, i: int, end: int, wrenches: Wrenches) -> tuple[Vec3, Wrenches]:
    """|D^-½ L⁻ᵀ Jᵀ|² up a chain of dofs, and the wrenches that pass on to its `end`."""
    total, (a, b, c) = ZERO, wrenches
    while i != end:
        dof = w.dofs[i]
        if dof.depth == 2 and w.links[dof.link].kind == FREE:
            total += _shifting(w, i - 2, a.linear, b.linear, c.linear)
            break
        force = Vec3(dot(dof.S, a), dot(dof.S, b), dot(dof.S, c))
        a, b, c = a - dof.K * force.x, b - dof.K * force.y, c - dof.K * force.z
        total += _squares(force) * dof.inverse_pivot
        i = dof.parent
    return total, (a, b, c)


@formula
def _shifting(w: World, first: int, *forces: Vec3) -> Vec3:
    """The same for the first three dofs of a free joint, which lie along the axes."""
    x, y, z = (w.dofs[first + k] for k in range(3))
    rest = (Vec3(f.x - z.K.linear.x * f.z, f.y - z.K.linear.y * f.z, f.z) for f in forces)
    left = (Vec3(f.x - y.K.linear.x * f.y, f.y, f.z) for f in rest)
    inverse_pivots = Vec3(x.inverse_pivot, y.inverse_pivot, z.inverse_pivot)
    return Vec3(*(dot(_squares(f), inverse_pivots) for f in left))


@formula
def _squares(v: Vec3) -> Vec3:
    return v.map(lambda x: x * x)


@kernel
def gram(w: World, pair: Pair, a: Spatial, b: Spatial, c: Spatial) -> Sym3:
    """J Jᵀ of the rows of three wrenches."""
    total, i, j = POINT, pair.dof2, pair.dof1
    while i != j:
        if i > j:
            S, i = w.dofs[i].S, w.dofs[i].parent
        else:
            S, j = moved_to(w.dofs[j].S, pair.shift), w.dofs[j].parent
        column = Vec3(dot(S, a), dot(S, b), dot(S, c))
        total += symmetric(outer(column, column))
    return total


@kernel
def add_wrench(w: World, pair: Pair, wrench: Spatial, tau: Array[Real]) -> None:
    """tau += Jᵀ wrench."""
    i, j, opposite = pair.dof2, pair.dof1, reaction(pair, wrench)
    while i != j:
        if i > j:
            tau[i], i = tau[i] + dot(w.dofs[i].S, wrench), w.dofs[i].parent
        else:
            tau[j], j = tau[j] + dot(w.dofs[j].S, opposite), w.dofs[j].parent
