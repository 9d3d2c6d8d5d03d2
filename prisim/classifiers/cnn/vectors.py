"""Vectors of float32 that kernels keep in SIMD registers.

LLVM vectorises a convolution's loop by itself, but stores every partial sum to memory.
A width must be a constant.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

# Kernels see `VectorType`; this name is for annotations.
Vector = Any

_INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Vector{width}")
        self.in_llvm = ir.VectorType(ir.FloatType(), width)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.in_llvm)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """The address of `array.flat[index]`, these being the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), pointee.as_pointer())


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    vector = VectorType(width.literal_value)
    return vector(width), lambda *_: vector.in_llvm(None)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """`array.flat[start : start + width]`."""
    vector = VectorType(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector.in_llvm), align=4)

    return vector(array, types.intp, width), lower


@intrinsic(prefer_literal=True)
def repeat(_: Any, array: Any, index: Any, width: Any) -> Any:
    """`array.flat[index]` in every lane."""
    vector = VectorType(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, signature, values, ir.FloatType()))
        first = builder.insert_element(vector.in_llvm(ir.Undefined), number, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, first.type.count)(None))

    return vector(array, types.intp, width), lower


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """`array.flat[start : start + width] = vector`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, vector.in_llvm)
        builder.store(values[2], address, align=4)

    return types.void(array, types.intp, vector), lower


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.fmul(values[1], values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return total(total, a, b), lower


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]` into the second-level cache. Any index is harmless."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return types.void(array, types.intp), lower
