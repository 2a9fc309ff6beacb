"""Lanes along a chain or a vector: tiles, whose lanes are neighbouring items, not worlds."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import register_default

from brachia.kernel import records
from brachia.kernel.functions import maximum
from brachia.kernel.symbols import (
    DOUBLE,
    INTEGER,
    LANES,
    VECTOR,
    Symbol,
    TracedModel,
    converted,
    lane,
    lanes_type,
    llvm_type,
    value_of,
)
from brachia.kernel.tracing import TracedType, emitter, formula
from brachia.kernel.values import Real, Value, ValueType, Wide

T = TypeVar("T")
Tile = Wide[Real]  # `LANES` consecutive numbers of a vector
_BITS = [1 << n for n in range(LANES.bit_length() - 1)]  # of a lane's index


class _ShareType(TracedType):
    """A reference to one lane of a record whose fields are all wide."""

    llvm = records.POINTER

    def __init__(self, whole: records.RecordType) -> None:
        super().__init__(f"share of {whole}")
        self.cls, self.width = whole.cls, whole.width

    def stand_in(self, value: Any) -> _Share:
        return _Share(records.RecordType(self.cls, self.width), value)


register_default(_ShareType)(TracedModel)


class _Share(records.RecordSymbol):
    """The stand-in for one lane: its numbers lie a whole vector apart."""

    def __getattr__(self, name: str) -> Any:
        kind, pointer = self._field(name)
        places = records._places(kind, pointer)
        numbers = [Symbol(records._access(at, DOUBLE, group)) for at, _, group in places]
        return kind.cls.of(numbers) if isinstance(kind, ValueType) else numbers[0]

    def __setattr__(self, name: str, item: Any) -> None:
        numbers = item.numbers() if isinstance(item, Value) else [item]
        for (at, _, group), x in zip(records._places(*self._field(name)), numbers, strict=True):
            records._access(at, DOUBLE, group, converted(x, DOUBLE))


records.packed.register(_Share, lambda share: (_ShareType(share._kind), share._pointer))


@formula
def tile_of(index: Any) -> int:
    """The tile that holds an item."""
    tile: Any = Symbol(emitter.builder.udiv(index.value, index.value.type(LANES)))
    return tile


@formula
def numbers(tiles: records.Array[Tile], count: int) -> records.Array[float]:
    """The first numbers of some tiles, one by one."""
    whole: Any = tiles
    flat: Any = records.ArraySymbol(records.ArrayType(types.float64), whole.pointer, count)
    return flat


def fields_in_tiles(record: Any, first: str, count: int) -> records.Array[Tile]:
    """The numbers of one world's record from a field on, as some tiles. For use in formulas."""
    tiles: Any = records.ArraySymbol(records.ArrayType(lanes_type), record._field(first)[1], count)
    return tiles


def side_by_side(items: Sequence[Any]) -> Any:
    """The tile of `LANES` numbers or values. For use in formulas."""
    if isinstance(items[0], Value):
        return items[0].map(lambda *each: side_by_side(each), *items[1:])
    tile = ir.Constant(VECTOR, ir.Undefined)
    for k, number in enumerate(items):
        tile = emitter.builder.insert_element(tile, converted(number, DOUBLE), INTEGER(k))
    return Symbol(tile)


@formula
def item(tiles: records.Array[T], index: Any) -> T:
    """Item `index` of the chain, as a record of plain numbers that can be read and written."""
    tile = tile_of(index)
    whole: Any = tiles[tile]
    share: Any = _Share(whole._kind, records._advanced(whole._pointer, 8 * (index - tile * LANES)))
    return share


@formula
def indices(tile: Any) -> Real:
    """The indices in the chain of a tile's items."""
    return Symbol(ir.Constant(VECTOR, [float(k) for k in range(LANES)])) + tile * LANES


def _shuffled(first: Any, second: Any, picks: Iterable[int]) -> Any:
    """Some lanes of two tiles, which are numbered through."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(picks))
    halves = converted(first, VECTOR), converted(second, VECTOR)
    return Symbol(emitter.builder.shuffle_vector(*halves, mask))


def _window(first: Any, second: Any, start: int) -> Any:
    if isinstance(first, Value):
        return first.map(lambda a, b: _window(a, b, start), second)
    return _shuffled(first, second, range(start, start + LANES))


@formula
def following(here: T, ahead: T) -> T:
    """For each item of a tile, the value at the next item, given the next tile's values."""
    return _window(here, ahead, 1)


@formula
def preceding(behind: T, here: T) -> T:
    """For each item of a tile, the value at the item before, given the last tile's values."""
    return _window(behind, here, LANES - 1)


def _exchanged(first: Any, second: Any, bit: int) -> tuple[Any, Any]:
    """Two tiles, with their index swapped for a bit of the lane's."""
    low = (k ^ bit | LANES if k & bit else k for k in range(LANES))
    high = (k | (LANES if k & bit else bit) for k in range(LANES))
    return _shuffled(first, second, low), _shuffled(first, second, high)


def transposed(rows: Iterable[Any]) -> list[Any]:
    """The columns of a square of `LANES` tiles. For use in formulas."""
    square = list(rows)
    for bit in _BITS:
        for r in (r for r in range(LANES) if not r & bit):
            square[r], square[r | bit] = _exchanged(square[r], square[r | bit], bit)
    return square


def across_each(tiles: Sequence[Any]) -> Sequence[Any]:
    """The sums over the lanes of some tiles, side by side and padded with zeros. Likewise."""
    for bit in _BITS:
        pairs = itertools.zip_longest(tiles[::2], tiles[1::2], fillvalue=0.0)
        tiles = [operator.add(*_exchanged(*pair, bit)) for pair in pairs]
    return tiles


@formula
def spare_lanes(record: Any) -> int:
    """How many numbers of each of its worlds fit in a tile."""
    return LANES if record._kind.width == 1 else 1


def gathered(items: Sequence[Any]) -> Any:
    """As many numbers or values as `spare_lanes`, as one. For use in formulas."""
    return side_by_side(items) if len(items) > 1 else items[0]


def shares(x: Any, count: int) -> list[Any]:
    """The inverse of `gathered`."""
    return [lane(x, k) for k in range(count)] if count > 1 else [x]


@formula
def across(x: T) -> T:
    """The sum over the lanes, of a number or a value."""
    return x.map(across) if isinstance(x, Value) else folded(operator.add, x)  # type: ignore[arg-type, return-value]


@formula
def summed(x: Real) -> float:
    """The sum of one world's numbers: of the lanes of a tile, or the value of a single one."""
    return across(x) if llvm_type(x) == VECTOR else value_of(x)


@formula
def highest(x: Real) -> float:
    """Likewise the largest."""
    return folded(maximum, x) if llvm_type(x) == VECTOR else value_of(x)


def folded(combine: Callable[[Any, Any], Any], x: Real) -> Real:
    """The lanes combined into one number, half with half. For use in formulas."""
    for bit in reversed(_BITS):
        x = combine(x, _shuffled(x, x, (k ^ bit for k in range(LANES))))
    return lane(x, 0)
