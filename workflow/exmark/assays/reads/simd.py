"""Wide loads for numba kernels, which its own loops over short reads do not reach.

LLVM lowers these to whatever vector width the processor has. They check no bounds, so every
array they touch ends in `PADDING` spare bytes.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types

WIDTH = 64
PADDING = 256
# Callers leave out each function's first argument, which numba's own annotations do not say.
intrinsic = cast(Callable[[Any], Callable[..., int]], extending.intrinsic)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(_address(context, builder, signature, arguments), kind.as_pointer()), align=1)


@intrinsic
def equal_mask(typing: Any, text: Any, position: Any, byte: Any) -> Any:
    """Bit i says whether `text[position + i] == byte`, for 64 bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WIDTH)
        first = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        equal = builder.icmp_unsigned("==", _load(context, builder, signature, arguments, vector), repeated)
        return builder.bitcast(equal, ir.IntType(WIDTH))

    return types.int64(text, types.int64, types.uint8), generate


@intrinsic
def load_word(typing: Any, text: Any, position: Any) -> Any:
    """Eight bytes as one integer, the first byte lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, ir.IntType(64))

    return types.int64(text, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an element that will be needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        address = builder.bitcast(_address(context, builder, signature, arguments), byte_pointer)
        # For reading, into every cache level, as data.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], kind), [address, *map(flag, (0, 3, 1))]
        )
        return context.get_dummy_value()

    return types.void(array, types.int64), generate
