"""One world's sparse linear system, in squares of 6 × 6, whose columns lie along the lanes.

Its pattern is symmetric, and it is near enough positive definite not to pivot. The blocks are
eliminated in the order of least degree (Tinney and Walker 1967), which keeps the fill small.
`dense` solves small systems with a world in each lane; this one has the lanes to itself.
"""

from __future__ import annotations

from brachia.kernel import LANES, Array, Instance, Record, formula, kernel, span
from brachia.kernel.deferred import Growth, growth, reserve
from brachia.kernel.strips import Strip, Strips, tiles_for
from brachia.kernel.tiles import Tile, numbers

SIDE = 6  # a free body fills a block
TILES = tiles_for(SIDE)  # of a column of a square, or of a block of a vector
STRIDE = TILES * LANES  # the numbers in those, with their padding
Square = Array[Tile]
_EACH = range(SIDE)
_ELIMINATED = 2**62


class BlockMatrix(Record):
    """Use `begin`, `connect` and `analyse` for the pattern, and then fill, `factor` and `solve`."""

    size: int  # in blocks
    count: int  # of squares
    index: Array[int]  # of the square in each row and column; -1 where there is none
    squares: Array[Tile]
    degree: Array[int]
    order: Array[int]
    later: Array[int]  # for each pivot in turn, the blocks that it meets and that come after it
    starts: Array[int]
    index_growth: Growth
    square_growth: Growth
    later_growth: Growth


def block_matrix(blocks: int) -> Instance:
    """One of at most some blocks each way."""
    A = Instance(BlockMatrix, 1, degree=blocks, order=blocks, starts=blocks + 1)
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
    reserve(A.squares, SIDE * TILES * A.count, A.square_growth)


@formula
def nth_square(squares: Array[Tile], n: int) -> Square:
    """One of some."""
    return span(squares, SIDE * TILES * n, SIDE * TILES)


@formula
def square(A: BlockMatrix, i: int, j: int) -> Square:
    """The one in row i and column j."""
    return nth_square(A.squares, A.index[i * A.size + j])


def strips(tiles: Array[Tile]) -> Strips:
    """The columns of a square, or the blocks of a vector. For use in formulas."""
    return Strips(tiles, SIDE)


@kernel
def set_zero(A: BlockMatrix, first: int) -> None:
    """Clear the squares that were added since the pattern had some."""
    for n in range(first, A.count):
        _clear_square(nth_square(A.squares, n))


@formula
def _clear_square(a: Square) -> None:
    for k in range(SIDE * TILES):
        a[k] = 0.0


@formula
def copy_square(target: Square, source: Square) -> None:
    """target = source."""
    for k in range(SIDE * TILES):
        target[k] = source[k]


@formula
def add_diagonal(A: BlockMatrix, diagonal: Array[Tile], i: int) -> None:
    """Add block i of a vector."""
    a, own = strips(square(A, i, i)), strips(diagonal)[i]
    for k in _EACH:
        a[k] += own.between(k, k + 1)


@kernel
def add(A: BlockMatrix, row: int, column: int, value: float) -> None:
    """Add to one number, given by places among the padded numbers of a vector."""
    (i, m), (j, n) = divmod(row, STRIDE), divmod(column, STRIDE)
    numbers(square(A, i, j), SIDE * STRIDE)[STRIDE * n + m] += value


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
        _solve_lower(square(A, k, k), x, k)
        for i in _later(A, n):
            subtract_image(x, i, square(A, i, k), x, k)
    for n in range(A.size - 1, -1, -1):
        k = A.order[n]
        for j in _later(A, n):
            subtract_image(x, k, square(A, k, j), x, j)
        _solve_upper(square(A, k, k), x, k)


@formula
def _later(A: BlockMatrix, n: int) -> Array[int]:
    return span(A.later, A.starts[n], A.starts[n + 1] - A.starts[n])


@formula
def _factor_square(a: Square) -> None:
    columns = [strips(a)[k] for k in _EACH]
    pivot = columns[0][0]
    for k in _EACH:
        inverse = 1.0 / pivot
        if (n := k + 1) < SIDE:  # apart from its column, so that the next division starts sooner
            pivot = columns[n][n] - columns[k][n] * columns[n][k] * inverse
        scaled = columns[k] * inverse
        strips(a)[k] = scaled.with_number(k, inverse)
        for j in _EACH[k + 1 :]:
            columns[j] -= scaled.between(k + 1, SIDE) * columns[j][k]


def _forwards(pivot: Square, columns: list[Strip]) -> list[Strip]:
    """L⁻¹ times each, within a factored square."""
    for k in _EACH[:-1]:
        below = strips(pivot)[k].between(k + 1, SIDE)
        columns = [each - below * each[k] for each in columns]
    return columns


@formula
def _solve_lower(pivot: Square, x: Array[Tile], i: int) -> None:
    (strips(x)[i],) = _forwards(pivot, [strips(x)[i]])


@formula
def _solve_upper(pivot: Square, x: Array[Tile], i: int) -> None:
    """Block i of x is multiplied by (U D)⁻¹."""
    a, own = strips(pivot), strips(x)[i]
    for k in reversed(_EACH[1:]):
        own -= a[k].between(0, k) * own[k]
    strips(x)[i] = own * own.like(a[k][k] for k in _EACH)


@formula
def _divide_by_lower(a: Square, pivot: Square) -> None:
    """a = L⁻¹ a."""
    for j, column in enumerate(_forwards(pivot, [strips(a)[j] for j in _EACH])):
        strips(a)[j] = column


@formula
def _divide_by_upper(a: Square, pivot: Square) -> None:
    """a = a (U D)⁻¹."""
    columns = [strips(a)[j] * _entry(pivot, j, j) for j in _EACH]
    for j in _EACH:
        for k in range(j):
            columns[j] -= columns[k] * _entry(pivot, k, j)
    for j in _EACH:
        strips(a)[j] = columns[j]


@formula
def _subtract_product(target: Square, left: Square, right: Square) -> None:
    columns = [strips(target)[j] for j in _EACH]
    for k in _EACH:
        columns = [each - strips(left)[k] * _entry(right, k, j) for j, each in enumerate(columns)]
    for j in _EACH:
        strips(target)[j] = columns[j]


@formula
def subtract_image(y: Array[Tile], i: int, a: Square, x: Array[Tile], j: int) -> None:
    """Block i of y -= a times block j of x."""
    terms = [strips(a)[k] * _entry(x, k, j) for k in _EACH]
    half = SIDE // 2  # two sums overlap
    strips(y)[i] -= sum(terms[1:half], terms[0]) + sum(terms[half + 1 :], terms[half])


def _entry(a: Array[Tile], i: int, j: int) -> float:
    return numbers(span(a, TILES * j, TILES), STRIDE)[i]
