"""A 6 × 6 matrix with a right side as its seventh column, for use in formulas.

In a block of worlds each number is a tile. One world has the lanes to itself, and they run along
the rows, so that a row operation is one or two instructions.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from brachia.kernel import LANES, Array, Real, lane, span
from brachia.kernel.spatial import Spatial
from brachia.kernel.tiles import Tile, across, across_each, side_by_side
from brachia.kernel.vectors import dot

RIGHT = Spatial.size  # the index of the right side
COLUMNS = RIGHT + 1


class Equation:
    """A row. Tiles that are known to be zero are left out."""

    def __init__(self, tiles: dict[int, Tile], per_tile: int) -> None:
        self.tiles, self.per_tile = tiles, per_tile

    def like(self, numbers: Iterable[Real], first: int = 0) -> Equation:
        """A row of some consecutive numbers, laid out as this one."""
        n, given = self.per_tile, dict(enumerate(numbers, first))
        if n == 1:
            return Equation(given, n)
        padded = {j // n: [given.get(j // n * n + k, 0.0) for k in range(n)] for j in given}
        return Equation({t: side_by_side(each) for t, each in padded.items()}, n)

    def __getitem__(self, j: int) -> Real:
        tile = self.tiles[j // self.per_tile]
        return tile if self.per_tile == 1 else lane(tile, j % self.per_tile)

    def __add__(self, other: Equation) -> Equation:
        added = {t: self.tiles[t] + tile for t, tile in other.tiles.items()}
        return Equation(self.tiles | added, self.per_tile)

    def __mul__(self, scale: Real) -> Equation:
        return Equation({t: tile * scale for t, tile in self.tiles.items()}, self.per_tile)

    def __matmul__(self, V: Spatial) -> Real:
        """The left side at some twist."""
        return dot(self.left, V) if self.per_tile == 1 else across(self.terms(V))

    def terms(self, V: Spatial) -> Tile:
        """The same, before any sum across the lanes."""
        first, *rest = (self.tiles[t] * x for t, x in self.like(V.numbers()).tiles.items())
        return sum(rest, first)

    @property
    def left(self) -> Spatial:
        """Its first six numbers."""
        return Spatial.of(self[j] for j in range(RIGHT))


class Augmented:
    """Matrix n of some in memory, which each have so many rows."""

    def __init__(self, memory: Array[Tile], rows: int, n: Any, worlds: int) -> None:
        self._per_tile = LANES if worlds == 1 else 1
        self._width = -(-COLUMNS // self._per_tile)
        self._tiles = span(memory, n * rows * self._width, rows * self._width)

    def __getitem__(self, i: int) -> Equation:
        tiles = {t: self._tiles[self._width * i + t] for t in range(self._width)}
        return Equation(tiles, self._per_tile)

    def __setitem__(self, i: int, row: Equation) -> None:
        for t in range(self._width):
            self._tiles[self._width * i + t] = row.tiles[t]


def product(rows: list[Equation], V: Spatial) -> Equation:
    """The left sides at some twist, laid out as a row."""
    n, terms = rows[0].per_tile, [row.terms(V) for row in rows]
    return Equation(dict(enumerate(terms if n == 1 else across_each(terms))), n)


def solution(rows: list[Equation]) -> Spatial:
    """By Gauss-Jordan elimination, unrolled in registers; `dense` works on arrays in memory."""
    for k in range(len(rows)):
        pivot = rows[k] * (1.0 / rows[k][k])
        rows = [pivot if i == k else row + pivot * -row[k] for i, row in enumerate(rows)]
    return Spatial.of(row[RIGHT] for row in rows)
