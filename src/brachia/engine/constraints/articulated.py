"""A Newton step in time linear in the links, for all rows but the `loop_rows`.

A row on one dof adds to that dof's armature, and contact with the fixed world adds a 6 × 6 block to
its link's inertia. So the step is one pass of the articulated-body algorithm. Sliding makes the
block unsymmetric, which is why this is not `dynamics.aba`: that keeps 21 entries of the 36.

What passes inwards is a subtree's articulated inertia less its composite one, which all Newton
steps share, with its load as a seventh column.
"""

from __future__ import annotations

from brachia.engine.constraints.newton_step import balance
from brachia.engine.constraints.pairs import relative_twist
from brachia.engine.constraints.problem import Pair, Problem
from brachia.engine.dynamics.crba import compose_rigid
from brachia.engine.dynamics.kinematics import inherited
from brachia.engine.world import World, put
from brachia.kernel import (
    Array,
    Calls,
    Real,
    Record,
    any_lane,
    formula,
    kernel,
    lane_count,
    run_all,
    select,
    span,
    stage,
)
from brachia.kernel.spatial import REST, Mat6, Spatial, from_blocks, general, rotated
from brachia.kernel.strips import Strip, Strips, dots
from brachia.kernel.tiles import Tile
from brachia.kernel.vectors import Mat3, Sym3, Vec3, dot
from brachia.model.tables import FREE

RIGHT = Spatial.size  # the column of the load
_SIX = range(Spatial.size)
_ZEROS = 0  # this matrix stays empty


class Pivot(Record):
    """A dof's equation: (inertia + diagonal) (step + gain · parent's twist) = its load + load."""

    inertia: Real
    load: Real  # from the rows beyond it, less the momentum
    momentum: Real  # of its subtree's change, if that moved as one body
    touches: Real  # 0 where no pair acts beyond it, so that its matrix is symmetric
    level: int  # how many dofs of its tree have its depth
    chain: int  # a run of dofs, each the first child of the last, has one matrix
    next_chain: int  # its parent's; at a root, its own
    source: int  # the matrix that it starts from
    is_leaf: bool
    branches: bool  # it has several children, or may end a free joint
    pair: int  # the first in the list of those that it moves last, from 1; 0 between solves
    floats: bool  # it is of a free joint with no row on a single dof, whose six are solved at once


class Articulated(Record):
    """Scratch space."""

    world: World
    problem: Problem
    assembly: int  # that the composite inertias are of
    low_rank: Calls
    pivots: Array[Pivot]
    order: Array[int]  # the dofs of each tree, deepest first
    matrices: Array[Tile]
    equations: Array[Tile]  # of each dof: (gain | its step if its parent stood still), and U


@stage
def solve(s: Articulated) -> None:
    """Set the step of the problem's consecutive dofs, and add its twists to the pairs'."""
    w, p = s.world, s.problem
    if not p.acts:
        return
    first, end = p.dofs[0], p.dofs[0] + len(p.dofs)
    if s.assembly != p.assembly:
        _prepare(s, first, end)
    for k in range(len(p.pairs)):
        pair = p.pairs[k]
        if pair.acts and pair.link1 == 0:
            pair.next, s.pivots[pair.dof2].pair = s.pivots[pair.dof2].pair, k + 1
    _set_momenta(s, first, end)
    _inwards(s, first, end)
    if len(p.loop_rows):
        run_all(s.low_rank)
    _outwards(s, first, end)
    for pair in p.pairs:
        pair.d_twist += relative_twist(w, pair)
    if p.balanced:
        balance(p)


@kernel
def _prepare(s: Articulated, first: int, end: int) -> None:
    w, s.assembly = s.world, s.problem.assembly
    compose_rigid(w, w.dofs[first].link, w.dofs[end - 1].link)
    for i in range(first, end):
        s.pivots[i].floats = w.links[w.dofs[i].link].kind == FREE
    for row in s.problem.joint_rows:
        if s.pivots[row.dof].floats and not row.others:
            for i in range(6):
                s.pivots[w.links[w.dofs[row.dof].link].dof + i].floats = False


@kernel
def _set_momenta(s: Articulated, first: int, end: int) -> None:
    """Those of the change so far. Only the twists that are read again are stored."""
    w, change, V = s.world, s.problem.change, REST
    for i in range(first, end):
        dof, pivot = w.dofs[i], s.pivots[i]
        if dof.parent != i - 1:
            V = inherited(w, dof.parent)
        V += dof.S * change[i]
        pivot.momentum, pivot.touches = dot(dof.momentum, V) + dof.diagonal * change[i], 0.0
        if pivot.branches:
            dof.A = V


@kernel
def _inwards(s: Articulated, at: int, end: int) -> None:
    """The dofs of one depth go together, so that the processor overlaps the legs' divisions."""
    while at < end:
        level = span(s.order, at, s.pivots[s.order[at]].level)
        for i in level:
            _add_pairs(s, s.pivots[i])
        if s.pivots[level[0]].floats:
            _solve_free(s, level[0] - 5)
            at += 6
            continue
        for i in level:
            _project(s, i)
            if any_lane(s.pivots[i].touches != 0.0):
                _project_columns(s, i)
        for i in level:
            _divide(s, i)
        for i in level:
            _eliminate(s, i)
            if s.world.dofs[i].parent >= 0:
                s.pivots[s.world.dofs[i].parent].touches += s.pivots[i].touches
            if s.pivots[i].chain != s.pivots[i].next_chain:
                _merge(s, s.pivots[i])
        at += len(level)


@kernel
def _add_pairs(s: Articulated, pivot: Pivot) -> None:
    pivot.source = _ZEROS if pivot.is_leaf else pivot.chain
    while pivot.pair:
        pair = s.problem.pairs[pivot.pair - 1]
        _add_pair(s, pivot, pair)
        pivot.touches += _trace(pair.stiffness)
        pivot.source, pivot.pair = pivot.chain, pair.next


def _matrix(s: Articulated, chain: int) -> Strips:
    return Strips(s.matrices, RIGHT + 1, Spatial.size * chain, lane_count(s))


def _equation(s: Articulated, i: int) -> Strips:
    return Strips(s.equations, RIGHT + 1, 2 * i, lane_count(s))


def _part(V: Spatial, r: int) -> Real:
    return list(V.numbers())[r]


@formula
def _add_pair(s: Articulated, pivot: Pivot, pair: Pair) -> None:
    M, before = _matrix(s, pivot.chain), _matrix(s, pivot.source)
    for r in _SIX:
        M[r] = before[r] + M[r].like([*pair.stiffness.rows[r].numbers(), _part(pair.load, r)])


@formula
def _trace(stiffness: Mat6) -> Real:
    return sum(abs(_part(row, r)) for r, row in enumerate(stiffness.rows))


@formula
def _merge(s: Articulated, pivot: Pivot) -> None:
    M, branch = _matrix(s, pivot.next_chain), _matrix(s, pivot.chain)
    for r in _SIX:
        M[r] += branch[r]


@formula
def _project(s: Articulated, i: int) -> None:
    """The dof's equation Sᵀ (I | load). If I is symmetric, its left side is also U = I S."""
    dof, pivot, stored = s.world.dofs[i], s.pivots[i], _equation(s, i)
    M = _matrix(s, pivot.source)
    own = M[0].like([*dof.momentum.numbers(), -pivot.momentum])
    stored[0] = stored[1] = sum((M[r] * _part(dof.S, r) for r in _SIX), own)


@formula
def _project_columns(s: Articulated, i: int) -> None:
    """U in the worlds where I may be unsymmetric. The others keep their bits."""
    dof, pivot, stored = s.world.dofs[i], s.pivots[i], _equation(s, i)
    M, own = _matrix(s, pivot.source), stored[1]
    U = own.like(dof.momentum.numbers()) + dots([M[r] for r in _SIX], dof.S)
    tiles = {t: select(pivot.touches != 0.0, x, own.tiles[t]) for t, x in U.tiles.items()}
    stored[1] = Strip(own.tiles | tiles, own.per_tile)


@formula
def _divide(s: Articulated, i: int) -> None:
    """Make that equation (gain | step)."""
    p, dof, pivot, stored = s.problem, s.world.dofs[i], s.pivots[i], _equation(s, i)
    own = stored[0]
    inertia = own @ dof.S + dof.diagonal
    gain = (own + own.like([p.load[i]], RIGHT)) * (1.0 / (inertia + p.diagonal[i]))
    pivot.inertia, pivot.load, stored[0], p.step[i] = inertia, own[RIGHT], gain, gain[RIGHT]


@formula
def _eliminate(s: Articulated, i: int) -> None:
    """(I | load) -= U (gain | step), and the load loses the momentum of the dof's change."""
    dof, pivot, stored = s.world.dofs[i], s.pivots[i], _equation(s, i)
    M, before = _matrix(s, pivot.chain), _matrix(s, pivot.source)
    gain, change = stored[0], M[0].like([s.problem.change[i]], RIGHT)
    for r in _SIX:
        M[r] = before[r] - change * _part(dof.momentum, r) - gain * stored[1][r]


@formula
def _solve_free(s: Articulated, first: int) -> None:
    """A free joint passes nothing on, so the matrix gives its twist. Its S is diag(1, R)."""
    M, w, p = _matrix(s, s.pivots[first + 5].source), s.world, s.problem
    dofs, last = [first + k for k in _SIX], w.dofs[first + 5]
    R, body = Mat3(*(w.dofs[i].S.angular for i in dofs[3:])), w.links[last.link].composite
    own = [w.dofs[i].diagonal for i in dofs]
    tau = [p.load[i] - each * p.change[i] for i, each in zip(dofs, own, strict=True)]
    load = Spatial(R @ Vec3(*tau[3:]), Vec3(*tau[:3])) - body @ last.A
    turning = body.rotational + rotated(R, Sym3.of([*own[3:], 0.0, 0.0, 0.0]))
    shifting = Sym3.of([*(body.mass + each for each in own[:3]), -0.0, -0.0, -0.0])
    rigid = general(body)
    rows = from_blocks(turning.full, rigid.upper, rigid.lower, shifting.full).rows
    system = [M[r] + M[r].like([*rows[r].numbers(), _part(load, r)]) for r in _SIX]
    for r in _SIX:
        _matrix(s, s.pivots[first].chain)[r] = system[r]
    put(p.step, first, _solution(system))


@formula
def free_twist(s: Articulated, first: int, wrench: Spatial) -> Spatial:
    """The twist that some other load would give a free joint, after the inward pass."""
    M = _matrix(s, s.pivots[first].chain)
    return _solution([M[r].between(0, RIGHT) + M[r].like([_part(wrench, r)], RIGHT) for r in _SIX])


@formula
def _finish_free(w: World, p: Problem, first: int) -> None:
    """Turn a free joint's twist into its steps."""
    V = w.dofs[first + 5].A = Spatial.of(p.step[first + k] for k in _SIX)
    put(p.step, first, V.linear)
    put(p.step, first + 3, Vec3(*(dot(w.dofs[first + k].S.angular, V.angular) for k in _SIX[3:])))


def _solution(rows: list[Strip]) -> Spatial:
    """By Gauss-Jordan elimination, unrolled in registers; `dense` works on arrays in memory."""
    for k in _SIX:
        pivot = rows[k] * (1.0 / rows[k][k])
        rows = [pivot if i == k else row - pivot * row[k] for i, row in enumerate(rows)]
    return Spatial.of(row[RIGHT] for row in rows)


@formula
def gain_of(s: Articulated, i: int) -> Spatial:
    """That of a dof, after the inward pass."""
    return _equation(s, i)[0].as_value(Spatial)


@formula
def response_of(s: Articulated, i: int) -> Spatial:
    """Likewise its U."""
    return _equation(s, i)[1].as_value(Spatial)


@kernel
def _outwards(s: Articulated, first: int, end: int) -> None:
    w, p, V, last, i = s.world, s.problem, REST, -1, first
    while i < end:
        dof, pivot = w.dofs[i], s.pivots[i]
        if pivot.floats:
            _finish_free(w, p, i)
            i += 6
            continue
        if dof.parent != last:
            V = inherited(w, dof.parent)
        carried = dot(gain_of(s, i), V)
        step = p.step[i] = p.step[i] - carried
        if p.balanced:
            own = pivot.inertia * step + (pivot.inertia + p.diagonal[i]) * carried
            p.load[i] = own - pivot.load
        V = dof.A = V + dof.S * step
        last, i = i, i + 1
