"""`Lanes`: sixteen float64 values that kernels handle as one, in SIMD registers.

LLVM does not vectorise tree searches by itself. With explicit vectors the number of columns can
stay a run-time value, so one compilation serves all data. Every operation rounds as its scalar
form does (nothing is fused or reordered), so results do not depend on the processor.

`+ - * /` take lanes or numbers. `<= == !=` give an integer with one bit for each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
TAG_BITS = 31

# Kernels see `LanesType`; this name is for annotations.
Lanes = Any
lowest_lane = trailing_zeros  # of a mask

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(_INT64, WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = LanesType()


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, WIDTH)(order))


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, WIDTH)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _INT32(0)), [0] * WIDTH)


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    return [
        value
        if kind == _LANES
        else _repeat(builder, context.cast(builder, value, kind, types.float64))
        for kind, value in zip(kinds, values, strict=True)
    ]


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature.args, values))

    return lower


def _instruction(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


def _define_operator(symbol: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda a, b: result if _LANES in (a, b) else None)
    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(symbol, *kinds)(_lowering(emit))


def _comparison(relation: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        flags = builder.fcmp_ordered(relation, a, b)
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), _INT64)

    return emit


_define_operator(operator.add, _LANES, ir.IRBuilder.fadd)
_define_operator(operator.sub, _LANES, ir.IRBuilder.fsub)
_define_operator(operator.mul, _LANES, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _LANES, ir.IRBuilder.fdiv)
_define_operator(operator.le, types.int64, _comparison("<="))
_define_operator(operator.eq, types.int64, _comparison("=="))
_define_operator(operator.ne, types.int64, _comparison("!="))


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for step in (8, 4, 2, 1):
            partner = _shuffle(builder, vector, [lane ^ step for lane in range(WIDTH)])
            vector = combine(builder, vector, partner)
        return builder.extract_element(vector, _INT32(0))

    return _lowering(emit)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of `array[index]`, these being the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(array.data, [index])


def _flags(builder: Any, mask: Any) -> Any:
    bits = builder.trunc(mask, ir.IntType(WIDTH))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))


def _is_row(array: Any) -> bool:
    return array.dtype == types.float64 and array.ndim == 1 and array.layout == "C"


@intrinsic
def load(_: Any, row: Any, start: Any) -> Any:
    """`row[start : start + WIDTH]`. The row must be padded to reach that far."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return (_LANES(row, start), lower) if _is_row(row) else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the element at a flat index into the processor's cache."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, index), lower


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return types.float64(lanes, types.int64), _instruction(ir.IRBuilder.extract_element)


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return _LANES(number), _lowering(lambda builder, vector: vector)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(_lesser)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(_greater)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    name = f"llvm.sqrt.v{WIDTH}f64"
    return _LANES(lanes), _lowering(lambda builder, vector: _call(builder, name, _VECTOR, vector))


@intrinsic
def smallest(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), _folding(_lesser)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), _folding(_greater)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), _folding(ir.IRBuilder.fadd)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set in `mask`, and `other` in the rest."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = _vectors(context, builder, signature.args[1:], values[1:])
        return builder.select(_flags(builder, values[0]), *choices)

    return _LANES(types.int64, chosen, other), lower


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """The mask of the first `count` lanes, or of all if there are fewer."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = _call(builder, "llvm.smin.i64", _INT64, values[0], _INT64(WIDTH))
        return builder.sub(builder.shl(_INT64(1), count), _INT64(1))

    return types.int64(types.int64), lower


@intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), _instruction(ir.IRBuilder.ctpop)


@intrinsic
def append_positions(_: Any, positions: Any, count: Any, mask: Any, start: Any) -> Any:
    """Write `start + lane` for each lane in the mask from `positions[count]`; return the count."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, count, mask, start = values
        numbers = ir.VectorType(_INT32, WIDTH)(list(range(WIDTH)))
        numbers = builder.add(numbers, _repeat(builder, start))
        address = _address(context, builder, signature, values)
        name = f"llvm.masked.compressstore.v{WIDTH}i32"
        _call(builder, name, ir.VoidType(), numbers, address, _flags(builder, mask))
        return builder.add(count, builder.ctpop(mask))

    return types.int64(positions, types.int64, types.int64, types.int32), lower


@intrinsic
def insert_tagged(_: Any, ranking: Any, keys: Any, tag: Any) -> Any:
    """Insert non-negative keys into a tuple of lanes that ascends in every lane; drop the last.

    The tag replaces each key's lowest `TAG_BITS` bits, and so travels with it for free.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ranking, keys, tag = values
        bits = builder.and_(builder.bitcast(keys, _BITS), _BITS([-1 << TAG_BITS] * WIDTH))
        moving = builder.or_(bits, _repeat(builder, tag))
        for rank in range(signature.return_type.count):
            # Non-negative floats order as their bits do, and integer comparisons are faster.
            held = builder.bitcast(builder.extract_value(ranking, rank), _BITS)
            ahead = builder.icmp_signed("<", moving, held)
            kept = builder.bitcast(builder.select(ahead, moving, held), _VECTOR)
            ranking = builder.insert_value(ranking, kept, rank)
            moving = builder.select(ahead, held, moving)
        return ranking

    return ranking(ranking, keys, types.int64), lower


@intrinsic
def store(_: Any, row: Any, start: Any, lanes: Any) -> Any:
    """`row[start : start + WIDTH] = lanes`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return (types.void(row, start, lanes), lower) if _is_row(row) else None
