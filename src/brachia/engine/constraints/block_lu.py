"""One world's sparse linear system, in squares of `LANES` tiles that each hold a part of a column.

Its pattern is symmetric, and it is near enough positive definite not to pivot. The tiles are
eliminated in the order of least degree (Tinney and Walker 1967), which keeps the fill small.
`dense` solves small systems with a world in each lane; this one has the lanes to itself.
"""

from __future__ import annotations

from typing import Any

from brachia.kernel import LANES, Array, Instance, Record, formula, kernel, lane, select, span
from brachia.kernel.deferred import Growth, growth, reserve
from brachia.kernel.tiles import Tile, indices, numbers, tile_of

Square = Array[Tile]
_EACH = range(LANES)
_ELIMINATED = 2**62


class BlockMatrix(Record):
    """Use `begin`, `connect` and `analyse` for the pattern, and then fill, `factor` and `solve`."""

    size: int  # in tiles
    count: int  # of squares
    index: Array[int]  # of the square in each row and column; -1 where there is none
    squares: Array[Tile]
    degree: Array[int]
    order: Array[int]
    later: Array[int]  # for each pivot in turn, the tiles that it meets and that come after it
    starts: Array[int]
    index_growth: Growth
    square_growth: Growth
    later_growth: Growth


def block_matrix(tiles: int) -> Instance:
    """One of at most some tiles each way."""
    A = Instance(BlockMatrix, 1, degree=tiles, order=tiles, starts=tiles + 1)
    A.index_growth, A.square_growth = growth(A, "index"), growth(A, "squares")
    A.later_growth = growth(A, "later")
    return A


@kernel
def begin(A: BlockMatrix, size: int) -> None:
    """Start a pattern with its diagonal."""
    reserve(A.index, size * size, A.index_growth)
    A.size = A.count = size
    for n in range(size * size):
        A.index[n] = -1
    for i in range(size):
        A.index[i * size + i], A.degree[i] = i, 0


@kernel
def connect(A: BlockMatrix, i: int, j: int) -> None:
    """Add a square and its mirror image to the pattern."""
    if A.index[i * A.size + j] < 0:
        A.index[i * A.size + j], A.index[j * A.size + i] = A.count, A.count + 1
        A.count += 2
        A.degree[i] += 1
        A.degree[j] += 1


@kernel
def analyse(A: BlockMatrix) -> None:
    """Choose the order of elimination, and add its fill to the pattern."""
    end, degree = 0, span(A.degree, 0, A.size)
    for n in range(A.size):
        k, least = 0, _ELIMINATED
        for i in range(A.size):
            k, least = (i, degree[i]) if degree[i] < least else (k, least)
        reserve(A.later, end + A.size, A.later_growth)
        A.order[n], degree[k], first = k, _ELIMINATED, end
        row = span(A.index, k * A.size, A.size)
        for i in range(len(row)):
            if row[i] >= 0 and degree[i] < _ELIMINATED:
                A.later[end], end = i, end + 1
        A.starts[n + 1] = end
        for m in range(first, end):
            degree[A.later[m]] -= 1
            for j in span(A.later, first, m - first):
                connect(A, A.later[m], j)
    reserve(A.squares, LANES * A.count, A.square_growth)


@formula
def square(A: BlockMatrix, i: int, j: int) -> Square:
    """The one in row i and column j."""
    return span(A.squares, A.index[i * A.size + j] * LANES, LANES)


@kernel
def set_zero(A: BlockMatrix, first: int) -> None:
    """Clear the squares that were added since the pattern had some."""
    for n in range(first, A.count):
        _clear_square(span(A.squares, LANES * n, LANES))


@formula
def _clear_square(a: Square) -> None:
    for k in _EACH:
        a[k] = 0.0


@formula
def copy_square(target: Square, source: Square) -> None:
    """target = source."""
    for k in _EACH:
        target[k] = source[k]


@formula
def add_diagonal(a: Square, diagonal: Tile) -> None:
    """Add to that of a square."""
    for k in _EACH:
        a[k] += select(indices(0) == k, diagonal, 0.0)


@formula
def add(A: BlockMatrix, row: int, column: int, value: float) -> None:
    """Add to one number."""
    i, j = tile_of(row), tile_of(column)
    square(A, i, j)[column - j * LANES] += select(indices(i) == row, value, 0.0)


@kernel(inline=False)
def factor(A: BlockMatrix) -> None:
    """A = L U D in place, where L and U have unit diagonals. The diagonal holds D⁻¹."""
    for n in range(A.size):
        k, later = A.order[n], _later(A, n)
        pivot = square(A, k, k)
        _factor_square(pivot)
        for i in later:
            _divide_by_upper(square(A, i, k), pivot)
            _divide_by_lower(square(A, k, i), pivot)
        for i in later:
            lower = square(A, i, k)
            for j in later:
                _subtract_product(square(A, i, j), lower, square(A, k, j))


@kernel(inline=False)
def solve(A: BlockMatrix, x: Array[Tile]) -> None:
    """x = A⁻¹ x, for a factored A."""
    for n in range(A.size):
        k = A.order[n]
        x[k] = _forwards(square(A, k, k), x[k])
        for i in _later(A, n):
            x[i] = less(x[i], square(A, i, k), x, k)
    for n in range(A.size - 1, -1, -1):
        k = A.order[n]
        rest = x[k]
        for j in _later(A, n):
            rest = less(rest, square(A, k, j), x, j)
        x[k] = _backwards(square(A, k, k), rest)


@formula
def _later(A: BlockMatrix, n: int) -> Array[int]:
    return span(A.later, A.starts[n], A.starts[n + 1] - A.starts[n])


@formula
def _factor_square(a: Square) -> None:
    columns, pivot = [a[k] for k in _EACH], _entry(a, 0, 0)
    for k in _EACH:
        inverse = 1.0 / pivot
        if (n := k + 1) < LANES:  # apart from its column, so that the next division starts sooner
            pivot = lane(columns[n], n) - lane(columns[k], n) * lane(columns[n], k) * inverse
        scaled = columns[k] * inverse
        a[k] = select(indices(0) == k, inverse, scaled)
        for j in _EACH[k + 1 :]:
            columns[j] -= select(indices(0) > k, scaled, 0.0) * lane(columns[j], k)


@formula
def _forwards(pivot: Square, x: Tile) -> Tile:
    """L⁻¹ x, within a factored square."""
    for k in _EACH[:-1]:
        x -= select(indices(0) > k, pivot[k], 0.0) * lane(x, k)
    return x


@formula
def _backwards(pivot: Square, x: Tile) -> Tile:
    """(U D)⁻¹ x, likewise."""
    inverses = pivot[0]
    for k in reversed(_EACH[1:]):
        x -= select(indices(0) < k, pivot[k], 0.0) * lane(x, k)
        inverses = select(indices(0) == k, pivot[k], inverses)
    return x * inverses


@formula
def _divide_by_lower(a: Square, pivot: Square) -> None:
    """a = L⁻¹ a."""
    for k, column in enumerate([_forwards(pivot, a[k]) for k in _EACH]):
        a[k] = column


@formula
def _divide_by_upper(a: Square, pivot: Square) -> None:
    """a = a (U D)⁻¹."""
    columns = [a[j] * _entry(pivot, j, j) for j in _EACH]
    for j in _EACH:
        for k in range(j):
            columns[j] -= columns[k] * _entry(pivot, k, j)
    for j in _EACH:
        a[j] = columns[j]


@formula
def _subtract_product(target: Square, left: Square, right: Square) -> None:
    for j, column in enumerate([less(target[j], left, right, j) for j in _EACH]):
        target[j] = column


@formula
def less(x: Tile, left: Square, right: Array[Tile], j: int) -> Tile:
    """x - left right[j]."""
    for k in _EACH:
        x -= left[k] * _entry(right, k, j)
    return x


def _entry(a: Array[Tile], i: int, j: Any) -> float:
    return numbers(span(a, j, 1), LANES)[i]
