"""The mass matrix itself, and its sparse factorisation M = Lᵀ D L.

The composite-rigid-body algorithm and LTDL of Featherstone 2008, sections 6.2 and 6.5. A step uses
them only where an implicit force couples dofs, which the articulated-body algorithm cannot take.
Row i holds the entries for i, its parent, and so on to the root.
"""

from __future__ import annotations

from brachia.engine.world import World
from brachia.kernel import Array, Real, kernel, span, stage
from brachia.kernel.spatial import Inertia
from brachia.kernel.vectors import dot

_NOTHING = Inertia.of([0.0] * Inertia.size)


@stage
def mass_matrix(w: World) -> None:
    """M, with each dof's `diagonal`, into `sparse`."""
    compose_rigid(w, 1, len(w.links) - 1)
    _project(w)


@kernel
def compose_rigid(w: World, first: int, last: int) -> None:
    """The composite inertias and the momenta of some consecutive trees."""
    inertia = _NOTHING
    for n in range(last, first - 1, -1):
        link = w.links[n]
        inertia += link.inertia
        if link.last_child > n + 1:
            inertia += link.composite
        link.composite = inertia
        for dof in span(w.dofs, link.dof, link.dof_count):
            dof.momentum = inertia @ dof.S
        if link.parent != n - 1:  # else it stays in registers, as in `aba`
            parent = w.links[link.parent]
            parent.composite = inertia if parent.last_child == n else inertia + parent.composite
            inertia = _NOTHING


@kernel
def compose(w: World) -> None:
    """`mass_matrix`, from any inertia that each link has been given in `articulated`."""
    for n in range(len(w.links) - 1, 0, -1):
        link = w.links[n]
        for dof in span(w.dofs, link.dof, link.dof_count):
            dof.momentum = link.articulated @ dof.S
        w.links[link.parent].articulated += link.articulated
    _project(w)


@kernel
def _project(w: World) -> None:
    for i in range(len(w.dofs)):
        dof = w.dofs[i]
        momentum, j = dof.momentum, i
        for k in range(dof.row, dof.row + dof.depth + 1):
            w.sparse[k] = dot(w.dofs[j].S, momentum)
            j = w.dofs[j].parent
        w.sparse[dof.row] += dof.diagonal


@kernel
def unpack(w: World, M: Array[Real]) -> None:
    """Copy `sparse` into a dense matrix, whose other entries are zero already."""
    nv = len(w.dofs)
    for i in range(nv):
        j = i
        for k in range(w.dofs[i].row, w.dofs[i].row + w.dofs[i].depth + 1):
            M[i * nv + j] = M[j * nv + i] = w.sparse[k]
            j = w.dofs[j].parent


@stage
def add_couplings(w: World) -> None:
    """M -= h slope JᵀJ for each transmission that couples dofs along a chain.

    One across branches would not fit M's sparsity, and stays explicit.
    """
    for t in range(len(w.transmissions)):
        line = w.transmissions[t]
        weight = w.h * w.slope[t] * line.efficiency * line.gear * line.gear
        count = line.count if line.couples and not line.elastic else 0
        terms = span(w.terms, line.first, count)  # by descending dof
        for a in range(len(terms)):
            dof = w.dofs[terms[a].dof]
            for other in span(terms, a, len(terms) - a):
                at = dof.row + dof.depth - w.dofs[other.dof].depth
                w.sparse[at] -= weight * terms[a].coefficient * other.coefficient


@stage
def factor(w: World) -> None:
    """Overwrite M with L, and set 1 / D of every dof."""
    for i in range(len(w.dofs) - 1, -1, -1):
        dof = w.dofs[i]
        dof.inverse_pivot = 1.0 / w.sparse[dof.row]
        j = dof.parent
        for k in range(dof.row + 1, dof.row + dof.depth + 1):
            above, ratio = w.dofs[j], w.sparse[k] * dof.inverse_pivot
            for m in range(above.depth + 1):
                w.sparse[above.row + m] -= ratio * w.sparse[k + m]
            w.sparse[k], j = ratio, above.parent


@kernel
def eliminate(w: World, dofs: Array[int], x: Array[Real]) -> None:
    """x = L⁻ᵀ x."""
    for i in dofs:
        dof = w.dofs[i]
        j = dof.parent
        for k in range(dof.row + 1, dof.row + dof.depth + 1):
            x[j] -= w.sparse[k] * x[i]
            j = w.dofs[j].parent


@kernel
def substitute(w: World, dofs: Array[int], x: Array[Real]) -> None:
    """x = L⁻¹ x."""
    for n in range(len(dofs) - 1, -1, -1):
        dof = w.dofs[dofs[n]]
        j = dof.parent
        for k in range(dof.row + 1, dof.row + dof.depth + 1):
            x[dofs[n]] -= w.sparse[k] * x[j]
            j = w.dofs[j].parent
