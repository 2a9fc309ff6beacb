"""Arithmetic whose lanes run along a vector gives NumPy's answers."""

import itertools

import numpy as np
import pytest

from brachia.engine.constraints import block_lu
from brachia.engine.constraints.block_lu import SIDE, STRIDE, TILES
from brachia.kernel import LANES, Array, Instance, Program, Record, formula, reals, stage, table
from brachia.kernel.tiles import Tile, across, transposed


class Square(Record):
    A: Array[Tile]
    total: float


class Edge(Record):
    i: int
    j: int


class Number(Record):
    row: int
    column: int
    value: float


class System(Record):
    A: block_lu.BlockMatrix
    edges: Array[Edge]
    numbers: Array[Number]
    x: Array[Tile]
    first_square: Array[Tile]  # that of the first edge, before it is factored


@formula
def transpose(A):
    for k, column in enumerate(transposed(A[k] for k in range(LANES))):
        A[k] = column


@stage
def transpose_and_sum(system: Square) -> None:
    system.total = across(system.A[0])
    transpose(system.A)


@stage
def factor_and_solve(system: System) -> None:
    A = system.A
    block_lu.begin(A, len(system.x) // TILES)
    for edge in system.edges:
        block_lu.connect(A, edge.i, edge.j)
    block_lu.analyse(A)
    block_lu.set_zero(A, 0)
    for number in system.numbers:
        block_lu.add(A, number.row, number.column, number.value)
    if len(system.edges):
        first = system.edges[0]
        block_lu.copy_square(system.first_square, block_lu.square(A, first.i, first.j))
    block_lu.factor(A)
    block_lu.solve(A, system.x)


def test_a_square_is_transposed_and_a_tile_summed():
    given = np.random.default_rng(0).normal(size=(LANES, LANES))
    system = Instance(Square, 1, A=reals(LANES, LANES))
    system.A[:] = given
    Program([transpose_and_sum(system)])()
    np.testing.assert_array_equal(system.A, given.T)
    assert system.total == pytest.approx(given[0].sum(), abs=1e-14)


def star(size, hub):
    return [(hub, i) for i in range(size) if i != hub]


def ring(size):
    return [(i, (i + 1) % size) for i in range(size)]


# Each pattern's size in blocks, and the blocks that meet.
PATTERNS = {
    "one": (1, []),
    "apart": (3, []),
    "chain": (6, list(itertools.pairwise(range(6)))),
    "star": (6, star(6, 0)),
    "dense": (5, list(itertools.combinations(range(5), 2))),
    "ring": (7, ring(7)),
    "grid": (9, [(i, i + 3) for i in range(6)] + [(i, i + 1) for i in range(9) if i % 3 < 2]),
    "repeated": (3, [(0, 2), (2, 0), (0, 2), (1, 1)]),
}


def check_solution(matrix, size, edges, seed=0):
    """Solve a random unsymmetric, diagonally dominant system of a pattern in a `block_matrix`."""
    rng, n, pattern = np.random.default_rng(seed), size * SIDE, np.eye(size)
    for i, j in edges:
        pattern[i, j] = pattern[j, i] = 1
    A = rng.normal(size=(n, n)) * np.kron(pattern, np.ones((SIDE, SIDE)))
    A += np.diag(2 * np.abs(A).sum(axis=1))
    b, places = rng.normal(size=n), np.arange(size * STRIDE).reshape(size, -1)[:, :SIDE].ravel()
    numbers = [  # each in two parts, which `add` must sum
        {"row": places[i], "column": places[j], "value": A[i, j] / 2}
        for i, j in np.argwhere(A)
        for _ in range(2)
    ]
    system = Instance(
        System,
        1,
        A=matrix,
        edges=table(Edge, ({"i": i, "j": j} for i, j in edges)),
        numbers=table(Number, numbers),
        x=reals(size * TILES, LANES),
        first_square=reals(SIDE * TILES, LANES),
    )
    system.x.ravel()[places] = b
    Program([factor_and_solve(system)])()
    # x is below 1 and the condition number about 10, so this is some tens of roundings
    np.testing.assert_allclose(system.x.ravel()[places], np.linalg.solve(A, b), rtol=0, atol=1e-14)
    for i, j in edges[:1]:
        square = A.reshape(size, SIDE, size, SIDE)[i, :, j]
        np.testing.assert_array_equal(system.first_square.reshape(SIDE, -1)[:, :SIDE], square.T)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_block_sparse_system_is_solved(pattern, seed):
    size, edges = PATTERNS[pattern]
    check_solution(block_lu.block_matrix(size), size, edges, seed)


def test_one_matrix_takes_one_pattern_after_another():
    matrix = block_lu.block_matrix(max(size for size, _ in PATTERNS.values()))
    for size, edges in [*PATTERNS.values(), *reversed(PATTERNS.values())]:
        check_solution(matrix, size, edges)


@pytest.mark.parametrize("hub", [0, 3, 7])
def test_a_star_is_eliminated_without_fill(hub):
    """Taking the hub first would fill all 64 squares."""
    matrix = block_lu.block_matrix(8)
    check_solution(matrix, 8, star(8, hub))
    assert matrix.count == 8 + 2 * 7


def test_a_ring_is_filled_with_chords():
    """Any order triangulates a ring of n blocks, which takes n - 3 chords."""
    matrix = block_lu.block_matrix(7)
    check_solution(matrix, 7, ring(7))
    assert matrix.count == 7 + 2 * (7 + 4)
