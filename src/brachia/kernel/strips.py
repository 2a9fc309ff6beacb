"""Short vectors that lie along the lanes, and small matrices of them. For use in formulas.

One world has the lanes to itself, so an operation on a row or a column of six takes one or two
instructions. In a block of worlds each number is a tile, and the same formulas serve.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from brachia.kernel.records import Array, span
from brachia.kernel.symbols import LANES, lane, select
from brachia.kernel.tiles import Tile, across, across_each, indices, side_by_side
from brachia.kernel.values import Real, Value
from brachia.kernel.vectors import dot


def tiles_for(length: int, worlds: int = 1) -> int:
    """How many a strip takes."""
    return -(-length // LANES) if worlds == 1 else length


class Strip:
    """A vector. Tiles that are known to be zero are left out."""

    def __init__(self, tiles: dict[int, Tile], per_tile: int) -> None:
        self.tiles, self.per_tile = tiles, per_tile

    def like(self, numbers: Iterable[Real], first: int = 0) -> Strip:
        """Some consecutive numbers, laid out as this one."""
        n, given = self.per_tile, dict(enumerate(numbers, first))
        if n == 1:
            return Strip(given, n)
        padded = {j // n: [given.get(j // n * n + k, 0.0) for k in range(n)] for j in given}
        return Strip({t: side_by_side(each) for t, each in padded.items()}, n)

    def between(self, first: int, end: int) -> Strip:
        """With zeros outside a range of indices."""
        n, kept = self.per_tile, {}
        for t, tile in self.tiles.items():
            if first <= n * t and n * t + n <= end:
                kept[t] = tile
            elif first < n * t + n and n * t < end:
                kept[t] = select((indices(t) >= first) & (indices(t) < end), tile, 0.0)
        return Strip(kept, n)

    def with_number(self, j: int, number: Real) -> Strip:
        """With one replaced. Of one world."""
        t = j // self.per_tile
        return Strip(self.tiles | {t: select(indices(t) == j, number, self.tiles[t])}, LANES)

    def __getitem__(self, j: int) -> Real:
        tile = self.tiles[j // self.per_tile]
        return tile if self.per_tile == 1 else lane(tile, j % self.per_tile)

    def __add__(self, other: Strip) -> Strip:
        added = {t: self.tiles[t] + x if t in self.tiles else x for t, x in other.tiles.items()}
        return Strip(self.tiles | added, self.per_tile)

    def __sub__(self, other: Strip) -> Strip:
        return self + Strip({t: -x for t, x in other.tiles.items()}, other.per_tile)

    def __mul__(self, scale: Real | Strip) -> Strip:
        """By a number, or number by number."""
        each = scale.tiles if isinstance(scale, Strip) else dict.fromkeys(self.tiles, scale)
        return Strip({t: tile * each[t] for t, tile in self.tiles.items()}, self.per_tile)

    def __matmul__(self, V: Value) -> Real:
        """The dot product of its first numbers with a value's."""
        return dot(self.as_value(type(V)), V) if self.per_tile == 1 else across(self._terms(V))

    def as_value(self, cls: Any) -> Any:
        """Its first numbers."""
        return cls.of(self[j] for j in range(cls.size))

    def _terms(self, V: Value) -> Tile:
        first, *rest = (self.tiles[t] * x for t, x in self.like(V.numbers()).tiles.items())
        return sum(rest, first)


def dots(rows: list[Strip], V: Value) -> Strip:
    """`row @ V` of each of some."""
    n, terms = rows[0].per_tile, [row._terms(V) for row in rows]
    return Strip(dict(enumerate(terms if n == 1 else across_each(terms))), n)


class Strips:
    """Strips of one length in memory, from some on."""

    def __init__(self, memory: Array[Tile], length: int, first: Any = 0, worlds: int = 1) -> None:
        self._per_tile, self._width = LANES if worlds == 1 else 1, tiles_for(length, worlds)
        start = first * self._width
        self._tiles = span(memory, start, memory.length - start)  # type: ignore[attr-defined]

    def __getitem__(self, i: Any) -> Strip:
        tiles = {t: self._tiles[self._width * i + t] for t in range(self._width)}
        return Strip(tiles, self._per_tile)

    def __setitem__(self, i: Any, strip: Strip) -> None:
        for t in range(self._width):
            self._tiles[self._width * i + t] = strip.tiles.get(t, 0.0)
