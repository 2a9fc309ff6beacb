"""A Newton step of one island with any rows, by factoring H = M + Σ Jᵀ stiffness J.

Here the lanes run along the dofs. Each tree starts a new block, so that H is sparse by squares.
"""

from __future__ import annotations

import operator

from brachia.engine.constraints import block_lu
from brachia.engine.constraints.block_lu import (
    SIDE,
    STRIDE,
    TILES,
    BlockMatrix,
    connect,
    nth_square,
    square,
    strips,
)
from brachia.engine.constraints.partition import Island
from brachia.engine.constraints.problem import JointRow, Pair, Problem, push
from brachia.engine.dynamics.kinematics import moved_to
from brachia.engine.world import Dof, World
from brachia.kernel import (
    LANES,
    Array,
    Calls,
    Fixed,
    Real,
    Record,
    Wide,
    formula,
    in_lane,
    kernel,
    run_all,
    span,
    stage,
)
from brachia.kernel.deferred import Growth, reserve
from brachia.kernel.spatial import REST, Spatial
from brachia.kernel.strips import Strip
from brachia.kernel.tiles import Tile, across, item, numbers
from brachia.kernel.vectors import dot


class MassSquare(Record):
    """Where a square of M lies among its tree's blocks."""

    row: int
    column: int
    source: int  # among the squares of `JointSpace.mass`


class TreeSquares(Record):
    """A tree's share of H."""

    blocks: int
    first_square: int  # of M
    squares: int


class Columns(Record):
    """For the dofs of a tile, the twist of a pair that each gives at unit rate."""

    twist: Spatial
    response: Spatial  # the pair's stiffness times that


class JointSpace(Record):
    """The matrix of an island."""

    island: Island
    analyse: Calls
    assembly: int  # of the island that it was last run on
    trees: Array[TreeSquares]
    mass_squares: Array[MassSquare]
    mass: Array[Tile]  # M of the island's world, square by square
    place_in_tree: Array[int]
    place: Array[int]  # of each dof among the padded numbers of a vector
    H: BlockMatrix
    x: Array[Tile]
    change: Array[Tile]
    diagonal: Array[Tile]
    masses: Array[MassSquare]  # those of the island, among its blocks; they are the first of H
    mass_pool: Array[MassSquare]

    columns: Wide[Array[Columns]]
    blocks: Array[int]  # of each `TILES` of those
    starts: Array[int]  # of each pair's
    column_growth: Growth
    block_growth: Growth
    start_growth: Growth


class Analysis(Record):
    """What takes an island's matrix out of a block of worlds."""

    world: World
    problem: Problem
    matrix: Fixed[JointSpace]
    mass_matrix: Calls
    mass: Array[Real]  # as `World.sparse`
    below: Array[int]  # where each of its numbers goes in `JointSpace.mass`
    above: Array[int]
    assembly: int  # and lane, of the M in there
    lane: int


@stage
def analyse(a: Analysis) -> None:
    """Find M, each pair's columns of J, and the order and the fill of the factor."""
    s, w, island = a.matrix, a.world, a.matrix.island
    p, H, k = island.problem, s.H, island.lane
    if a.assembly != a.problem.assembly:
        factor, w.sparse = w.sparse, a.mass
        run_all(a.mass_matrix)
        w.sparse, a.assembly, a.lane = factor, a.problem.assembly, -1
    if a.lane != k:
        a.lane, mass = k, numbers(s.mass, LANES * len(s.mass))
        for n in range(len(a.mass)):
            mass[a.below[n]] = mass[a.above[n]] = _in_lane(a.mass, k, n)

    size, count, at = 0, 0, island.trees[island.leader].first_tree
    while at:
        tree, own = island.trees[at - 1], s.trees[at - 1]
        for i in range(tree.first_dof, tree.first_dof + tree.dofs):
            s.place[i] = STRIDE * size + s.place_in_tree[i]
        for each in span(s.mass_squares, own.first_square, own.squares):
            placed, count = s.mass_pool[count], count + 1
            placed.row, placed.column = size + each.row, size + each.column
            placed.source = each.source
        size, at = size + own.blocks, tree.next
    s.masses = span(s.mass_pool, 0, count)
    reserve(s.starts, len(p.pairs) + 1, s.start_growth)
    for n in range(len(p.pairs)):
        s.starts[n + 1] = _add_columns(a, p.pairs[n], s.starts[n])

    block_lu.begin(H, size)
    for each in s.masses:
        connect(H, each.row, each.column)
    for row in p.joint_rows:
        for m in range(row.others + 1):
            for n in range(m):
                i, j = _entry(p, row, m)[0], _entry(p, row, n)[0]
                connect(H, s.place[i] // STRIDE, s.place[j] // STRIDE)
    for n in range(len(p.pairs)):
        for i in range(s.starts[n], s.starts[n + 1]):
            for j in range(s.starts[n], i):
                connect(H, s.blocks[i], s.blocks[j])
    block_lu.analyse(H)


@formula
def _in_lane(array: Array[Real], k: int, n: int) -> float:
    return in_lane(array, k)[n]


@formula
def _twist_of(dof: Dof, k: int) -> Spatial:
    return in_lane(dof, k).S


@kernel
def _entry(p: Problem, row: JointRow, n: int) -> tuple[int, float]:
    """The dof and the coefficient of a row's entry n."""
    if n == 0:
        return row.dof, row.coefficient
    return p.entries[row.first_other + n - 1].dof, p.entries[row.first_other + n - 1].coefficient


@kernel
def _add_columns(a: Analysis, pair: Pair, end: int) -> int:
    """Append those of the dofs between a pair's two links, and return the new end."""
    s, dofs, i, j, block = a.matrix, a.world.dofs, pair.dof2, pair.dof1, -1
    most = end + dofs[i].depth + dofs[max(j, 0)].depth + 2
    reserve(s.columns, TILES * most, s.column_growth)
    reserve(s.blocks, most, s.block_growth)
    while i != j:
        dof = max(i, j)
        twist = _twist_of(dofs[dof], s.island.lane)
        if i > j:
            i = dofs[i].parent
        else:
            twist, j = -moved_to(twist, pair.shift), dofs[j].parent
        if s.place[dof] // STRIDE != block:
            block = s.blocks[end] = s.place[dof] // STRIDE
            for columns in _columns(s, end):
                columns.twist = REST
            end += 1
        item(_columns(s, end - 1), s.place[dof] - STRIDE * block).twist = twist
    return end


@formula
def _columns(s: JointSpace, m: int) -> Array[Columns]:
    return span(s.columns, TILES * m, TILES)


@stage
def solve(s: JointSpace) -> None:
    """Set the problem's step, and add its twists to the pairs'."""
    p, H = s.island.problem, s.H
    if s.assembly != p.assembly:
        run_all(s.analyse)
        s.assembly = p.assembly
    x, count = s.x, STRIDE * H.size
    for n in range(TILES * H.size):
        x[n] = s.change[n] = s.diagonal[n] = 0.0
    for loop in p.loop_rows:
        if loop.pair < 0:
            push(p, p.joint_rows[loop.row], loop.load, p.load)
    for i in p.dofs:
        numbers(x, count)[s.place[i]] = p.load[i]
        numbers(s.change, count)[s.place[i]] = p.change[i]
        numbers(s.diagonal, count)[s.place[i]] = p.diagonal[i]

    if p.guessed == 0.0:  # else the change is zero
        _subtract_momentum(s)
    for n in range(len(p.pairs)):
        for m in range(s.starts[n], s.starts[n + 1] if p.pairs[n].acts else 0):
            for t in range(TILES):
                x[TILES * s.blocks[m] + t] += dot(_columns(s, m)[t].twist, p.pairs[n].load)
    if not p.keeps_factor:
        _assemble(s)
        block_lu.factor(H)
    block_lu.solve(H, x)

    for i in p.dofs:
        p.step[i] = numbers(x, count)[s.place[i]]
    for n in range(len(p.pairs)):
        twist = REST
        for m in range(s.starts[n], s.starts[n + 1]):
            for t in range(TILES):
                twist += _columns(s, m)[t].twist * x[TILES * s.blocks[m] + t]
        p.pairs[n].d_twist += across(twist)


@kernel
def _subtract_momentum(s: JointSpace) -> None:
    """x -= M change, so that each step also removes the last one's rounding."""
    for each in s.masses:
        mass = nth_square(s.mass, each.source)
        block_lu.subtract_image(s.x, each.row, mass, s.change, each.column)


@kernel
def _assemble(s: JointSpace) -> None:
    p, H = s.island.problem, s.H
    block_lu.set_zero(H, len(s.masses))
    for each in s.masses:
        block_lu.copy_square(square(H, each.row, each.column), nth_square(s.mass, each.source))
    for n in range(H.size):
        block_lu.add_diagonal(H, s.diagonal, n)
    for row in p.joint_rows:
        for m in range(row.others + 1 if row.others else 0):
            for n in range(row.others + 1):
                (i, left), (j, right) = _entry(p, row, m), _entry(p, row, n)
                block_lu.add(H, s.place[i], s.place[j], row.stiffness * left * right)
    for n in range(len(p.pairs)):
        if p.pairs[n].acts:
            _add_pair(s, p.pairs[n], s.starts[n], s.starts[n + 1])


@kernel
def _add_pair(s: JointSpace, pair: Pair, first: int, end: int) -> None:
    for columns in span(s.columns, TILES * first, TILES * (end - first)):
        columns.response = pair.stiffness @ columns.twist
    for m in range(first, end):
        for n in range(first, end):
            _add_product(square(s.H, s.blocks[m], s.blocks[n]), _columns(s, m), _columns(s, n))


@formula
def _add_product(target: Array[Tile], left: Array[Columns], right: Array[Columns]) -> None:
    twists = zip(*(left[t].twist.numbers() for t in range(TILES)), strict=True)
    rows = [Strip(dict(enumerate(each)), LANES) for each in twists]
    for k in range(SIDE):
        response = in_lane(right[k // LANES], k % LANES).response
        products = map(operator.mul, rows, response.numbers())
        strips(target)[k] = sum(products, strips(target)[k])
