"""A few `loop_rows` as an update of low rank to the articulated-body pass (Woodbury's identity).

With H the matrix of that pass, x its step, and K the rows' stiffness, their impulses f solve

    (1 + K J H⁻¹ Jᵀ) f = load - K J x,

and the step gains H⁻¹ Jᵀ f. All of that is found between the pass's two halves, from a row's own
paths to the root. A free joint that `floats` has its twist in place of its six steps there.
"""

from __future__ import annotations

from brachia.engine import dense
from brachia.engine.arrays import add_scaled, clear, inner
from brachia.engine.constraints.articulated import Articulated, free_twist, gain_of, response_of
from brachia.engine.constraints.pairs import reaction
from brachia.engine.constraints.problem import LoopRow
from brachia.engine.world import put
from brachia.kernel import Array, Real, Record, formula, kernel, select, span, stage
from brachia.kernel.deferred import Growth, reserve
from brachia.kernel.spatial import REST, Spatial
from brachia.kernel.vectors import dot


class LowRank(Record):
    """Scratch space."""

    articulated: Articulated
    memory: Array[Real]  # the matrix, f, and two vectors over the dofs for each row
    growth: Growth


@stage
def add_loop_rows(s: LowRank) -> None:
    """Add their share to the steps that the inward half has left."""
    a, p = s.articulated, s.articulated.problem
    n, first, count = len(p.loop_rows), p.dofs[0], len(p.dofs)
    reserve(s.memory, n * (n + 1 + 2 * count), s.growth)
    A, f = span(s.memory, 0, n * n), span(s.memory, n * n, n)
    lefts = span(s.memory, n * (n + 1), n * count)
    rights = span(s.memory, n * (n + 1 + count), n * count)
    clear(span(s.memory, n * (n + 1), 2 * n * count))
    steps = span(p.step, first, count)
    for k in range(n):
        _pass_row(a, p.loop_rows[k], span(lefts, k * count, count), span(rights, k * count, count))
    for i in range(n):
        loop, left = p.loop_rows[i], span(lefts, i * count, count)
        f[i] = loop.load - loop.stiffness * inner(left, steps)
        for j in range(n):
            A[i * n + j] = loop.stiffness * inner(left, span(rights, j * count, count))
        A[i * n + i] += 1.0
    dense.factor(A, n)
    dense.solve(A, f)

    added = span(lefts, 0, count)
    clear(added)
    for k in range(n):
        loop = p.loop_rows[k]
        add_scaled(added, span(rights, k * count, count), f[k])
        if loop.pair < 0:
            row = p.joint_rows[loop.row]
            row.load = select(loop.stiffness != 0.0, f[k], row.load)
    for i in range(count):
        pivot = a.pivots[first + i]
        steps[i] += added[i]
        pivot.load += added[i] * (pivot.inertia + p.diagonal[first + i])


@kernel
def _pass_row(a: Articulated, loop: LoopRow, left: Array[Real], right: Array[Real]) -> None:
    """Set how a row's J x follows from the steps, and the steps that its unit impulse gives."""
    p = a.problem
    if loop.pair >= 0:
        pair = p.pairs[loop.pair]
        _pass_inwards(a, pair.dof2, 0.0, loop.wrench, left, right)
        _pass_inwards(a, pair.dof1, 0.0, reaction(pair, loop.wrench), left, right)
    else:
        row = p.joint_rows[loop.row]
        _pass_inwards(a, row.dof, row.coefficient, REST, left, right)
        for entry in span(p.entries, row.first_other, row.others):
            _pass_inwards(a, entry.dof, entry.coefficient, REST, left, right)
    for i in p.dofs:
        if a.pivots[i].floats and a.world.dofs[i].parent < 0:
            wrench = _spatial_at(right, i - p.dofs[0])
            put(right, i - p.dofs[0], free_twist(a, i, wrench))


@kernel(inline=False)
def _pass_inwards(
    a: Articulated, i: int, force: Real, wrench: Spatial, left: Array[Real], right: Array[Real]
) -> None:
    """Add the share of a force on a dof, and of a wrench on its link."""
    w, p, first, dual = a.world, a.problem, a.problem.dofs[0], wrench
    while i >= 0 and not a.pivots[i].floats:
        S = w.dofs[i].S
        step = (force + dot(S, wrench)) / (a.pivots[i].inertia + p.diagonal[i])
        weight = force + dot(S, dual)
        left[i - first], right[i - first] = left[i - first] + weight, right[i - first] + step
        wrench, dual = wrench - response_of(a, i) * step, dual - gain_of(a, i) * weight
        i, force = w.dofs[i].parent, 0.0 * force
    if i >= 0:  # a free joint's twists are orthonormal, so each is also its unit force's wrench
        S, at = w.dofs[i].S, i - w.dofs[i].depth - first
        put(left, at, _spatial_at(left, at) + dual + S * force)
        put(right, at, _spatial_at(right, at) + wrench + S * force)


@formula
def _spatial_at(x: Array[Real], at: int) -> Spatial:
    return Spatial.of(x[at + k] for k in range(Spatial.size))
