"""`Rows`: a few vectors of `LANES` float32 values, which kernels keep in SIMD registers.

LLVM vectorises a convolution's loop by itself, but stores every partial sum to memory.
`+ - *` work row by row, and a single row meets every row of the other side. Arrays are read flat,
and counts must be constants.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

# Kernels see `RowsType`; this name is for annotations.
Rows = Any

_INT32 = ir.IntType(32)
_VECTOR, _INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)


class RowsType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(name=f"Rows{count}")
        self.count = count


@register_model(RowsType)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(_VECTOR, numba_type.count))


def _is_rows(kind: Any) -> bool:
    return isinstance(kind, RowsType)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """To `emit`, `Rows` are a list of vectors, and an array is its address."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            return cgutils.unpack_tuple(builder, value, kind.count) if _is_rows(kind) else value

        rows = emit(builder, *map(plain, signature.args, values))
        return rows and cgutils.pack_array(builder, rows)

    return lower


def _row_by_row(function: Any, combine: Callable[..., Any]) -> None:
    def emit(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
        count = max(len(a), len(b))
        return [combine(builder, a[row % len(a)], b[row % len(b)]) for row in range(count)]

    def result(a: Any, b: Any) -> RowsType | None:
        return RowsType(max(a.count, b.count)) if _is_rows(a) and _is_rows(b) else None

    type_callable(function)(lambda _: result)
    lower_builtin(function, RowsType, RowsType)(_lowering(emit))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


def at_least(rows: Rows, floor: Rows) -> Rows:
    """The greater of the two. NaN in `rows` stays NaN."""


def where_positive(test: Rows, rows: Rows) -> Rows:
    """`rows`, but 0 where `test` is not above 0."""


_row_by_row(operator.add, _add)
_row_by_row(operator.mul, _multiply)
_row_by_row(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_row_by_row(at_least, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
_row_by_row(
    where_positive,
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, a.type(0)), b, b.type(0)),
)


def _addresses(builder: Any, data: Any, start: Any, step: Any, count: int) -> list[Any]:
    places = (builder.add(start, builder.mul(step, step.type(row))) for row in range(count))
    return [builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [place]) for place in places]


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    rows = RowsType(count.literal_value)
    return rows(count), _lowering(lambda *_: [_VECTOR(0)] * rows.count)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, step: Any, count: Any) -> Any:
    """`array.reshape(-1, LANES)[start::step][:count]`."""
    rows = RowsType(count.literal_value)

    def emit(builder: Any, data: Any, start: Any, step: Any, _: Any) -> list[Any]:
        addresses = _addresses(builder, data, start, step, rows.count)
        return [builder.load(address, align=4) for address in addresses]

    return rows(array, types.intp, types.intp, count), _lowering(emit)


@intrinsic
def store(_: Any, array: Any, start: Any, step: Any, rows: Any) -> Any:
    def emit(builder: Any, data: Any, start: Any, step: Any, rows: list[Any]) -> None:
        addresses = _addresses(builder, data, start, step, len(rows))
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    return types.void(array, types.intp, types.intp, rows), _lowering(emit)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]` into the second-level cache. Any index is harmless."""

    def emit(builder: Any, data: Any, index: Any) -> None:
        address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return types.void(array, types.intp), _lowering(emit)


@intrinsic(prefer_literal=True)
def spread(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Each of `array.flat[start : start + count]` fills a row."""
    rows = RowsType(count.literal_value)

    def filled(builder: Any, address: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), builder.load(address), _INT32(0))
        return builder.shuffle_vector(first, first, _INDICES(0))

    def emit(builder: Any, data: Any, start: Any, _: Any) -> list[Any]:
        places = (builder.add(start, start.type(row)) for row in range(rows.count))
        return [filled(builder, builder.gep(data, [place])) for place in places]

    return rows(array, types.intp, count), _lowering(emit)


def linear_map(matrix: list[list[int]]) -> Any:
    """The function `matrix @ rows`, with no work spent on the matrix's zeros."""

    def combined(builder: Any, factors: list[int], rows: list[Any]) -> Any:
        pairs = sorted(zip(factors, rows, strict=True), key=lambda pair: pair[0] != 1)
        terms = [_multiply(builder, row, _VECTOR(factor)) for factor, row in pairs if factor]
        return reduce(lambda total, term: _add(builder, term, total), terms)

    def mapped(_: Any, rows: Any) -> Any:
        lower = _lowering(lambda builder, rows: [combined(builder, row, rows) for row in matrix])
        return RowsType(len(matrix))(rows), lower

    return intrinsic(mapped)


@intrinsic
def outer(_: Any, a: Any, b: Any) -> Any:
    """The product of each row of `a` with each of `b`."""
    lower = _lowering(lambda builder, a, b: [_multiply(builder, x, y) for x in a for y in b])
    return RowsType(a.count * b.count)(a, b), lower


@intrinsic
def row_sums(_: Any, rows: Any) -> Any:
    """One row, which holds the sum of each of `LANES` rows."""

    def emit(builder: Any, rows: list[Any]) -> list[Any]:
        halves = [_INDICES(list(range(first, 2 * LANES, 2))) for first in (0, 1)]
        while len(rows) > 1:
            rows = [
                _add(builder, *(builder.shuffle_vector(a, b, half) for half in halves))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows

    return RowsType(1)(rows), _lowering(emit)
