"""A Newton step with the whole joint-space matrix. Dual numbers take it, since they fill the lanes
that `joint_space` works along."""

from __future__ import annotations

from brachia.engine import dense
from brachia.engine.arrays import copy, inner
from brachia.engine.constraints.pairs import add_wrench, relative_twist
from brachia.engine.constraints.problem import Pair, Problem, push, slack_load
from brachia.engine.dynamics.crba import unpack
from brachia.engine.dynamics.kinematics import accelerate, moved_to
from brachia.engine.world import World
from brachia.kernel import Array, Calls, Real, Record, kernel, run_all, span, stage


class DenseStep(Record):
    """Scratch space."""

    world: World
    problem: Problem
    assembly: int  # for which M was found
    mass_matrix: Calls
    sparse: Array[Real]  # where that leaves it, since the world's may hold its factor
    M: Array[Real]
    H: Array[Real]


@stage
def solve(s: DenseStep) -> None:
    """Set the problem's step, and add its twists to the pairs'."""
    w, p, nv = s.world, s.problem, len(s.world.dofs)
    if s.assembly != p.assembly:
        factor, w.sparse = w.sparse, s.sparse
        run_all(s.mass_matrix)
        unpack(w, s.M)
        w.sparse, s.assembly = factor, p.assembly
    copy(s.H, s.M)
    for i in range(nv):
        s.H[i * nv + i] += p.diagonal[i]
        p.step[i] = p.load[i] - inner(span(s.M, i * nv, nv), p.change)
    for row in p.joint_rows:
        if row.others:
            push(p, row, row.load - slack_load(row), p.step)
            push(p, row, row.stiffness * row.coefficient, span(s.H, row.dof * nv, nv))
            for entry in span(p.entries, row.first_other, row.others):
                push(p, row, row.stiffness * entry.coefficient, span(s.H, entry.dof * nv, nv))
    for pair in p.pairs:
        if pair.acts:
            add_wrench(w, pair, pair.load, p.step)
            _add_stiffness(s, pair)
    dense.factor(s.H, nv)
    dense.solve(s.H, p.step)
    accelerate(w, p.step)
    for pair in p.pairs:
        pair.d_twist += relative_twist(w, pair)


@kernel
def _add_stiffness(s: DenseStep, pair: Pair) -> None:
    """H += Jᵀ stiffness J, a row for each dof that moves one link and not the other."""
    w, nv, i, j = s.world, len(s.world.dofs), pair.dof2, pair.dof1
    while i != j:
        if i > j:
            dof, S, i = i, w.dofs[i].S, w.dofs[i].parent
        else:
            dof, S, j = j, -moved_to(w.dofs[j].S, pair.shift), w.dofs[j].parent
        add_wrench(w, pair, pair.stiffness.T @ S, span(s.H, dof * nv, nv))
