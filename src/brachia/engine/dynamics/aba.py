"""The articulated-body algorithm as a factorisation M = Lᵀ D L in time linear in the links.

Featherstone 2008, section 7.3, one dof at a time. L is never formed: its entry for a dof i and an
ancestor j is K_i · S_j.
"""

from __future__ import annotations

from brachia.engine.dynamics.kinematics import inherited
from brachia.engine.world import World
from brachia.kernel import Array, Real, formula, kernel, stage
from brachia.kernel.spatial import REST, Articulated, Spatial, articulated, dyad
from brachia.kernel.vectors import ZERO, Sym3, Vec3, dot, outer, symmetric
from brachia.model.tables import FREE

_NOTHING = Articulated.of([0.0] * Articulated.size)


@stage
def factor(w: World) -> None:
    """K and 1 / D of every dof."""
    _inwards(w, False)


@stage
def accelerate(w: World) -> None:
    """Factor, and set ddq = M⁻¹ (tau - Jᵀ F), in the two passes of the classical algorithm.

    Each pass waits on one long chain of arithmetic, so the wrenches add almost no time.
    """
    _inwards(w, True)
    substitute(w, w.dofs_reversed, w.ddq)


@kernel
def _inwards(w: World, forced: bool) -> None:
    """A link's first child is the next link, and hands over its inertia and wrench in registers.

    Only where the tree branches do they go through memory.
    """
    inertia, F = _NOTHING, REST
    for i in range(len(w.links) - 1, 0, -1):
        link = w.links[i]
        inertia, F = inertia + articulated(link.inertia), F + link.F
        if link.last_child > i + 1:
            inertia, F = inertia + link.articulated, F + link.branch_wrench
        shifts = 3 * (link.kind == FREE)
        for k in range(link.dof + link.dof_count - 1, link.dof + shifts - 1, -1):
            dof = w.dofs[k]
            U = inertia @ dof.S
            inverse_pivot = dof.inverse_pivot = 1.0 / (dot(dof.S, U) + dof.diagonal)
            K = dof.K = U * inverse_pivot
            inertia -= dyad(U, K)
            if forced:
                unbalanced = w.tau[k] - dot(dof.S, F)
                w.ddq[k], F = unbalanced * inverse_pivot, F + K * unbalanced
        if shifts:
            _factor_shifts(w, link.dof, inertia.linear)
            if forced:
                _force_shifts(w, link.dof, F.linear)
            inertia, F = _NOTHING, REST
        if link.parent != i - 1:
            parent = w.links[link.parent]
            if parent.last_child != i:
                inertia, F = inertia + parent.articulated, F + parent.branch_wrench
            parent.articulated, parent.branch_wrench = inertia, F
            inertia, F = _NOTHING, REST


@formula
def _factor_shifts(w: World, first: int, mass: Sym3) -> None:
    """The first three dofs of a free joint lie along the axes, so they see only a 3 × 3 block."""
    for k in reversed(range(3)):
        dof, U = w.dofs[first + k], mass.full.columns[k]
        inverse_pivot = dof.inverse_pivot = 1.0 / ([*U.numbers()][k] + dof.diagonal)
        dof.K = Spatial(ZERO, U * inverse_pivot)
        mass -= symmetric(outer(U, U * inverse_pivot))


@formula
def _force_shifts(w: World, first: int, force: Vec3) -> None:
    for k in reversed(range(3)):
        dof, unbalanced = w.dofs[first + k], w.tau[first + k] - [*force.numbers()][k]
        w.ddq[first + k], force = unbalanced * dof.inverse_pivot, force + dof.K.linear * unbalanced


@kernel
def eliminate(w: World, dofs: Array[int], x: Array[Real], passed: Array[Spatial]) -> None:
    """x = L⁻ᵀ x. The wrench passed inwards stays in registers until the list leaves a chain."""
    P, branched = REST, False
    for n in range(len(dofs)):
        i = dofs[n]
        dof = w.dofs[i]
        if branched:
            P, passed[i] = P + passed[i], REST
        rest = x[i] = x[i] - dot(dof.S, P)
        P += dof.K * rest
        if dof.parent < 0:
            P = REST
        elif dof.parent != dofs[n + 1]:
            passed[dof.parent] += P
            P, branched = REST, True


@kernel
def substitute(w: World, dofs: Array[int], x: Array[Real]) -> None:
    """x = L⁻¹ x. Likewise the acceleration passed outwards."""
    A, last = REST, -1
    for n in range(len(dofs) - 1, -1, -1):
        i = dofs[n]
        dof = w.dofs[i]
        if dof.parent != last:
            A = inherited(w, dof.parent)
        x[i] -= dot(dof.K, A)
        A = dof.A = A + dof.S * x[i]
        last = i
