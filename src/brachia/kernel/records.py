"""Structs and arrays in raw memory, as kernels see them.

A kernel is handed one pointer and finds everything else by field name at constant offsets. There
is no reference counting and nothing to unbox, which is what makes a stage cost nanoseconds to call.
"""

from __future__ import annotations

import functools
import os
import typing
from collections.abc import Iterator
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, pythonapi, types
from numba.core.datamodel import models, register_default

from brachia.kernel.symbols import (
    DOUBLE,
    DUAL,
    INTEGER,
    LANES,
    Symbol,
    TracedModel,
    converted,
    dual_type,
    lanes_type,
)
from brachia.kernel.tracing import TracedType, emit, emitter, formula, packed
from brachia.kernel.values import Real, Value, ValueType, value_type

T = TypeVar("T")
POINTER = ir.IntType(8).as_pointer()
CHECK_BOUNDS = bool(os.environ.get("BRACHIA_CHECK_BOUNDS"))  # for work on the engine


class Record:
    """Base of structs. Fields are `int`, `bool`, `float`, `Real`, values, arrays and records.

    A field that is a record is a reference; the records in an array are its contents.
    """


class Array(Generic[T]):
    """A run of numbers, values or records. Indices are not checked, and do not wrap."""

    if typing.TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, item: T) -> None: ...
        def __iter__(self) -> Iterator[T]: ...
        def __len__(self) -> int: ...


class RecordType(TracedType):
    """A reference to a `Record` laid out for one world, for a block or for dual numbers."""

    llvm = POINTER

    def __init__(self, cls: type[Record], width: int) -> None:
        super().__init__(f"{cls.__module__}.{cls.__name__}.{width}")
        self.cls: Any = cls
        self.width = width

    def stand_in(self, value: Any) -> RecordSymbol:
        return RecordSymbol(self, value)


class ArrayType(TracedType, types.IterableType):
    """A pointer and a length."""

    llvm = ir.LiteralStructType([POINTER, INTEGER])

    def __init__(self, item: Any) -> None:
        super().__init__(f"Array[{item}]")
        self.item = item

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self)

    def stand_in(self, value: Any) -> ArraySymbol:
        pointer, length = cgutils.unpack_tuple(emitter.builder, value, 2)
        return ArraySymbol(self, pointer, Symbol(length))


register_default(RecordType)(TracedModel)
register_default(ArrayType)(TracedModel)


@pythonapi.unbox(RecordType)
def _unbox_address(kind: RecordType, address: Any, unboxer: Any) -> Any:
    return pythonapi.NativeValue(unboxer.pyapi.long_as_voidptr(address))


def solo_width(width: int) -> int:
    """That of the records of one world of a workspace."""
    return DUAL if width == DUAL else 1


def _field_type(hint: Any, width: int) -> Any:
    if typing.get_origin(hint) is Annotated:
        inner, *notes = typing.get_args(hint)
        if "shared" in notes:
            return _field_type(inner, 1)
        if "solo" in notes:
            return _field_type(inner, solo_width(width))
        if "wide" in notes:
            return lanes_type if inner is float else _field_type(inner, LANES)
        return {1: types.float64, LANES: lanes_type, DUAL: dual_type}[width]
    if typing.get_origin(hint) is Array:
        return ArrayType(_field_type(typing.get_args(hint)[0], width))
    if issubclass(hint, Value):
        return value_type(hint, width)
    if issubclass(hint, Record):
        return RecordType(hint, width)
    return {int: types.int64, bool: types.int64, float: types.float64}[hint]


@functools.cache
def field_types(cls: Any, width: int) -> dict[str, Any]:
    """The Numba type of each field of a record."""
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name: _field_type(hint, width) for name, hint in hints.items()}


def is_wide(kind: Any) -> bool:
    """Whether a field or an item has a number for each lane."""
    return _number_type(kind) != DOUBLE


def _number_type(kind: Any) -> Any:
    """The LLVM type of each real of a field or an item."""
    if isinstance(kind, ValueType):
        return kind.llvm.element
    return kind.llvm if kind in (lanes_type, dual_type) else DOUBLE


def _field_dtype(kind: Any) -> np.dtype:
    if isinstance(kind, ArrayType):
        return np.dtype((np.int64, (2,)))
    if isinstance(kind, RecordType | types.Integer):
        return np.dtype(np.int64)
    shape = (kind.cls.size,) if isinstance(kind, ValueType) else ()
    return np.dtype((np.float64, (*shape, _number_type(kind).count) if is_wide(kind) else shape))


@functools.cache
def item_dtype(kind: Any) -> np.dtype:
    """The NumPy type of an array's item. In a record, wide fields come first and stay aligned."""
    if not isinstance(kind, RecordType):
        return _field_dtype(kind)
    fields = field_types(kind.cls, kind.width)
    names = sorted(fields, key=lambda name: not is_wide(fields[name]))
    formats = [_field_dtype(fields[name]) for name in names]
    size, step = sum(each.itemsize for each in formats), 8 * kind.width
    return np.dtype({"names": names, "formats": formats, "itemsize": -(-size // step) * step})


def _advanced(pointer: Any, offset: Any) -> Any:
    return emitter.builder.gep(pointer, [converted(offset, INTEGER)], inbounds=True)


def _access(pointer: Any, llvm: Any, group: str, stored: Any = None) -> Any:
    """A load or a store, marked so that LLVM knows that a stored real changes no index."""
    builder, module = emitter.builder, emitter.builder.module
    typed = builder.bitcast(pointer, llvm.as_pointer())
    access = builder.load(typed, align=8) if stored is None else builder.store(stored, typed, 8)
    node = module.add_metadata([group, module.add_metadata(["brachia"]), INTEGER(0)])
    access.set_metadata("tbaa", module.add_metadata([node, node, INTEGER(0)]))
    return access


def _places(kind: Any, pointer: Any) -> list[tuple[Any, Any, str]]:
    """Address, LLVM type and alias group of each number of a field."""
    if kind == types.int64:
        return [(pointer, INTEGER, "integer")]
    llvm = _number_type(kind)
    step = 8 * getattr(llvm, "count", 1)
    count = kind.cls.size if isinstance(kind, ValueType) else 1
    return [(_advanced(pointer, i * step) if i else pointer, llvm, "real") for i in range(count)]


def _load(kind: Any, pointer: Any) -> Any:
    if isinstance(kind, RecordType):
        return RecordSymbol(kind, _access(pointer, POINTER, "reference"))
    if isinstance(kind, ArrayType):
        length = Symbol(_access(_advanced(pointer, 8), INTEGER, "reference"))
        return ArraySymbol(kind, _access(pointer, POINTER, "reference"), length)
    numbers = [Symbol(_access(*place)) for place in _places(kind, pointer)]
    return kind.cls.of(numbers) if isinstance(kind, ValueType) else numbers[0]


def _store(kind: Any, pointer: Any, item: Any) -> None:
    if isinstance(kind, ArrayType) and item.kind == kind:
        _access(pointer, POINTER, "reference", item.pointer)
        _access(_advanced(pointer, 8), INTEGER, "reference", converted(item.length, INTEGER))
        return
    if isinstance(kind, ArrayType | RecordType) or not isinstance(
        item, kind.cls if isinstance(kind, ValueType) else Symbol | int | float
    ):
        raise TypeError(f"cannot store {type(item).__name__} in {kind}")
    numbers = item.numbers() if isinstance(item, Value) else [item]
    for (address, llvm, group), number in zip(_places(kind, pointer), numbers, strict=True):
        _access(address, llvm, group, converted(number, llvm))


class RecordSymbol:
    """The stand-in for a record: attributes are loads and stores."""

    def __init__(self, kind: RecordType, pointer: Any) -> None:
        self.__dict__.update(_kind=kind, _pointer=pointer)

    def _field(self, name: str) -> tuple[Any, Any]:
        fields, layout = field_types(self._kind.cls, self._kind.width), item_dtype(self._kind)
        if name not in fields or layout.fields is None:
            raise AttributeError(f"{self._kind} has no field {name!r}")
        return fields[name], _advanced(self._pointer, layout.fields[name][1])

    def __getattr__(self, name: str) -> Any:
        return _load(*self._field(name))

    def __setattr__(self, name: str, item: Any) -> None:
        _store(*self._field(name), item)


class ArraySymbol:
    """The stand-in for an array."""

    def __init__(self, kind: ArrayType, pointer: Any, length: Any) -> None:
        self.kind, self.pointer, self.length = kind, pointer, length

    def address(self, index: Any) -> Any:
        """Where an item is."""
        return _advanced(self.pointer, index * item_dtype(self.kind.item).itemsize)

    def _checked(self, index: Any) -> Any:
        builder, context = emitter.builder, emitter.context
        if CHECK_BOUNDS and context:
            at, length = converted(index, INTEGER), converted(self.length, INTEGER)
            with builder.if_then(builder.icmp_unsigned(">=", at, length), likely=False):
                message = f"outside an {self.kind} in {builder.function.name}"
                context.call_conv.return_user_exc(builder, IndexError, (message,))
        return self.address(index)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.kind.item, RecordType):
            return RecordSymbol(self.kind.item, self._checked(index))
        return _load(self.kind.item, self._checked(index))

    def __setitem__(self, index: Any, item: Any) -> None:
        _store(self.kind.item, self._checked(index), item)


packed.register(RecordSymbol, lambda record: (record._kind, record._pointer))


@packed.register(ArraySymbol)
def _packed_array(array: ArraySymbol) -> tuple[Any, Any]:
    members = [array.pointer, converted(array.length, INTEGER)]
    return array.kind, cgutils.pack_struct(emitter.builder, members)


@formula
def span(array: Array[T], start: int, count: int) -> Array[T]:
    """`count` items of an array, from `start` on."""
    whole: Any = array
    part: Any = ArraySymbol(whole.kind, whole.address(start), count)
    return part


@formula
def lane_count(record: Any) -> int:
    """How many worlds a record holds."""
    return record._kind.width // solo_width(record._kind.width)


def reals_of(record: Any, name: str) -> Array[Real]:
    """The numbers of a field that is a value, to store them one by one. For use in formulas."""
    kind, pointer = record._field(name)
    item = _field_type(Real, record._kind.width)
    array: Any = ArraySymbol(ArrayType(item), pointer, kind.cls.size)
    return array


class _Lane:
    """The stand-in for one world's share of a record or of an array."""

    def __init__(self, whole: Any, k: Any) -> None:
        self.__dict__.update(_whole=whole, _k=k)

    def _load(self, kind: Any, pointer: Any) -> Any:
        if _number_type(kind) != lanes_type.llvm:
            return _load(kind, pointer)
        places = _places(kind, _advanced(pointer, 8 * self._k))
        shares = [Symbol(_access(at, DOUBLE, group)) for at, _, group in places]
        return kind.cls.of(shares) if isinstance(kind, ValueType) else shares[0]

    def _store(self, place: tuple[Any, Any], item: Any) -> None:
        kind, pointer = place
        if _number_type(kind) != lanes_type.llvm:
            return _store(kind, pointer, item)
        numbers = item.numbers() if isinstance(item, Value) else [item]
        places = _places(kind, _advanced(pointer, 8 * self._k))
        for (at, _, group), number in zip(places, numbers, strict=True):
            _access(at, DOUBLE, group, converted(number, DOUBLE))
        return None

    def __getattr__(self, name: str) -> Any:
        return self._load(*self._whole._field(name))

    def __setattr__(self, name: str, item: Any) -> None:
        self._store(self._whole._field(name), item)

    def __getitem__(self, index: Any) -> Any:
        return self._load(self._whole.kind.item, self._whole._checked(index))

    def __setitem__(self, index: Any, item: Any) -> None:
        self._store((self._whole.kind.item, self._whole._checked(index)), item)


def in_lane(whole: T, k: int) -> T:
    """World k's share of a record or an array, to read and to write. For use in formulas."""
    share: Any = _Lane(whole, k)
    return share


@formula
def take_lane(solo: Any, block: Any, k: int) -> None:
    """Copy world k's share of every per-world field of a record into a one-world record."""
    for name, kind in field_types(block._kind.cls, LANES).items():  # one world's are not wide
        if is_wide(kind):
            setattr(solo, name, getattr(in_lane(block, k), name))


class _IteratorType(types.SimpleIteratorType):
    def __init__(self, array: ArrayType) -> None:
        super().__init__(f"iter({array})", array.item)
        self.array = array


@register_default(_IteratorType)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, kind: _IteratorType) -> None:
        members = [("array", kind.array), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, kind, members)


@imputils.lower_builtin("getiter", ArrayType)
def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.array, iterator.index = args[0], cgutils.alloca_once_value(builder, INTEGER(0))
    return iterator._getvalue()


@imputils.lower_builtin("iternext", _IteratorType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], args[0])
    index = builder.load(iterator.index)
    more = builder.icmp_signed("<", index, builder.extract_value(iterator.array, 1))
    result.set_valid(more)
    with builder.if_then(more):
        kinds = (signature.args[0].array, types.int64)
        result.yield_(emit(lambda a, i: a[i], context, builder, kinds, (iterator.array, index)))
        builder.store(builder.add(index, INTEGER(1)), iterator.index)
