"""A Newton step in time linear in the links, where no row joins two of them.

A row on one dof adds to that dof's armature, and contact with the fixed world adds a 6 × 6 block to
its link's inertia. So the step is one pass of the articulated-body algorithm. Sliding makes the
block unsymmetric, which is why this is not `dynamics.aba`: that keeps 21 entries of the 36.
"""

from __future__ import annotations

from brachia.engine.constraints.pairs import relative_twist
from brachia.engine.constraints.problem import Problem, along, push
from brachia.engine.dynamics.kinematics import accelerate_from, inherited
from brachia.engine.world import Link, World
from brachia.kernel import Array, Real, Record, any_lane, formula, kernel, stage
from brachia.kernel.spatial import NO_INERTIA, REST, Mat6, Spatial, general, general_dyad
from brachia.kernel.vectors import Mat3, Vec3, dot, symmetric
from brachia.model.tables import FREE


class Branch(Record):
    """What a link gets from its rows, and from its children but the first."""

    pair: int  # the first in the list of its pairs, counted from 1; 0 between solves
    inertia: Mat6
    load: Spatial


class Pivot(Record):
    """A dof's equation: (inertia + diagonal) (step + gain · parent's twist) = its load + load."""

    inertia: Real
    gain: Spatial
    load: Real  # from the rows beyond it, less the momentum


class Articulated(Record):
    """Scratch space."""

    world: World
    problem: Problem
    branches: Array[Branch]
    pivots: Array[Pivot]


@stage
def solve(s: Articulated) -> None:
    """Set the step of the problem's consecutive dofs, and add its twists to the pairs'."""
    _solve(s, False)


@stage
def solve_symmetric(s: Articulated) -> None:
    """The same for a model without contacts, at two thirds of the arithmetic."""
    _solve(s, True)


@formula
def _mirrored(M: Mat6) -> Mat6:
    """A symmetric matrix from its upper triangle, so that the rest is never computed."""
    return Mat6(symmetric(M.angular).full, M.upper, M.upper.T, symmetric(M.linear).full)


@kernel
def _solve(s: Articulated, is_symmetric: bool) -> None:
    w, p = s.world, s.problem
    if not p.acts:
        return
    first, end = p.dofs[0], p.dofs[0] + len(p.dofs)
    for k in range(len(p.pairs)):
        pair = p.pairs[k]
        if pair.acts and pair.link1 == 0:
            pair.next, s.branches[pair.link2].pair = s.branches[pair.link2].pair, k + 1
    refining = any_lane(p.guessed == 0.0)  # else the change is zero
    if refining:
        accelerate_from(w, p.change, first, end)
    _inwards(s, w.dofs[first].link, w.dofs[end - 1].link, refining, is_symmetric)
    V, last, i = REST, -1, first
    while i < end:
        dof = w.dofs[i]
        if dof.parent < 0 and w.links[dof.link].kind == FREE:
            i += 6
            continue
        if dof.parent != last:
            V = inherited(w, dof.parent)
        pivot = s.pivots[i]
        carried = dot(pivot.gain, V)
        step = p.step[i] = p.step[i] - carried
        if p.balanced:
            own = pivot.inertia * step + (pivot.inertia + p.diagonal[i]) * carried
            p.load[i] = own - pivot.load
        V = dof.A = V + dof.S * step
        last, i = i, i + 1
    for pair in p.pairs:
        pair.d_twist += relative_twist(w, pair)
    if p.balanced:
        _balance(p)


@kernel
def _balance(p: Problem) -> None:
    """Find the joint rows' impulses from each dof's `load`, which is now their sum.

    Their stiffness times their motion would lose most digits to rounding.
    """
    for row in p.joint_rows:
        row.load -= row.stiffness * along(p, row, p.step)
        push(p, row, -row.load, p.load)
    for row in p.joint_rows:
        share = row.stiffness * row.coefficient / (p.diagonal[row.dof] + 1e-200)
        row.load += share * p.load[row.dof]


@kernel
def _inwards(s: Articulated, root: int, leaf: int, refining: bool, is_symmetric: bool) -> None:
    w, p, inertia, load = s.world, s.problem, NO_INERTIA, REST
    for i in range(leaf, root - 1, -1):
        link, branch = w.links[i], s.branches[i]
        inertia += general(link.inertia)
        if refining:
            load -= link.inertia @ inherited(w, link.last_dof)
        if link.last_child > i + 1:
            inertia, load = inertia + branch.inertia, load + branch.load
        while not is_symmetric and branch.pair:
            pair = p.pairs[branch.pair - 1]
            inertia, load, branch.pair = inertia + pair.stiffness, load + pair.load, pair.next
        if is_symmetric:
            inertia = _mirrored(inertia)
        if link.kind == FREE:
            _solve_free(w, p, link, inertia, load)
            inertia, load = NO_INERTIA, REST
            continue
        for k in range(link.dof + link.dof_count - 1, link.dof - 1, -1):
            S, pivot = w.dofs[k].S, s.pivots[k]
            U = inertia @ S
            pivot.inertia = dot(S, U) + w.dofs[k].diagonal
            pivot.load = dot(S, load) - w.dofs[k].diagonal * p.change[k]
            inverse = 1.0 / (pivot.inertia + p.diagonal[k])
            gain = pivot.gain = (U if is_symmetric else inertia.T @ S) * inverse
            step = p.step[k] = (p.load[k] + pivot.load) * inverse
            inertia, load = inertia - general_dyad(U, gain), load - U * step
            if is_symmetric:
                inertia = _mirrored(inertia)
        if link.parent != i - 1:
            parent = s.branches[link.parent]
            if w.links[link.parent].last_child != i:
                inertia, load = inertia + parent.inertia, load + parent.load
            parent.inertia, parent.load = inertia, load
            inertia, load = NO_INERTIA, REST


@formula
def _solve_free(w: World, p: Problem, link: Link, inertia: Mat6, load: Spatial) -> None:
    """A free joint passes nothing on, so its six dofs are one small system, with S = diag(1, R)."""
    dofs = [link.dof + k for k in range(6)]
    R = Mat3(*(w.dofs[i].S.angular for i in dofs[3:]))

    def in_joint(wrench: Spatial) -> list[Real]:
        return [*wrench.linear.numbers(), *(R.T @ wrench.angular).numbers()]

    shifts = map(Spatial, inertia.upper.columns, inertia.linear.columns)
    turns = map(Spatial, (inertia.angular @ R).columns, (inertia.lower @ R).columns)
    H = [list(row) for row in zip(*map(in_joint, (*shifts, *turns)), strict=True)]
    x = in_joint(load)
    for k, i in enumerate(dofs):
        H[k][k] += w.dofs[i].diagonal + p.diagonal[i]
        x[k] += p.load[i] - w.dofs[i].diagonal * p.change[i]
    x = _eliminated(H, x)
    V = w.dofs[dofs[-1]].A = Spatial(R @ Vec3(*x[3:]), Vec3(*x[:3]))
    for i, step, unbalanced in zip(dofs, x, in_joint(inertia @ V - load), strict=True):
        p.step[i], p.load[i] = step, unbalanced + w.dofs[i].diagonal * (step + p.change[i])


def _eliminated(H: list[list[Real]], b: list[Real]) -> list[Real]:
    """H⁻¹ b by Gaussian elimination, unrolled in registers; `dense` works on arrays in memory."""
    if not b:
        return []
    inverse = 1.0 / H[0][0]
    top, first = [h * inverse for h in H[0][1:]], b[0] * inverse
    rest = _eliminated(
        [[h - row[0] * t for h, t in zip(row[1:], top, strict=True)] for row in H[1:]],
        [each - row[0] * first for each, row in zip(b[1:], H[1:], strict=True)],
    )
    for t, x in zip(top[::-1], rest[::-1], strict=True):
        first -= t * x
    return [first, *rest]
