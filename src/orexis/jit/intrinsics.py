"""Memory operations that kernels need for speed and Numba lacks. Indices are into flat arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from orexis.jit.kernels import define_intrinsic

_FLOATS_PER_CACHE_LINE = 16


def _get_element_pointer(target: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(target.make_array(array_type)(target, builder, array).data, [index])


@define_intrinsic
def copy_floats(
    context: Any, source: Any, source_index: Any, output: Any, output_index: Any, count: Any
) -> Any:
    """Copy `count` float32 values from `source` at `source_index` to `output` at `output_index`."""

    def emit_copy(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source_pointer = _get_element_pointer(target, builder, signature.args[0], *arguments[:2])
        output_pointer = _get_element_pointer(target, builder, signature.args[2], *arguments[2:4])
        cgutils.raw_memcpy(builder, output_pointer, source_pointer, arguments[4], 4)

    return types.void(source, source_index, output, output_index, count), emit_copy


@define_intrinsic
def prefetch_floats(context: Any, array: Any, start: Any, count: Any) -> Any:
    """Start loading `array.flat[start : start + count]` into the CPU cache, without waiting."""

    def emit_prefetch(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _get_element_pointer(target, builder, signature.args[0], *arguments[:2])
        word, size_type = ir.IntType(32), arguments[2].type
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        loop_range = size_type(0), arguments[2], size_type(_FLOATS_PER_CACHE_LINE)
        with cgutils.for_range_slice(builder, *loop_range) as (offset, _):
            builder.call(prefetch, [builder.gep(pointer, [offset]), word(0), word(3), word(1)])

    return types.void(array, start, count), emit_prefetch
