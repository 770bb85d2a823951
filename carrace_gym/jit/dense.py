"""A dense layer for one observation, with its sums held in vector registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from carrace_gym.jit.compile import routine
from carrace_gym.jit.intrinsics import FLOATS, Floats, emit_fma, intrinsic, skip_floats


def _columns(width: int) -> Callable[..., Any]:
    """Make the operation that computes `width` neighbouring outputs."""
    vector = ir.VectorType(ir.FloatType(), width)
    first = ir.Constant(ir.IntType(32), 0)
    all_first = ir.Constant(ir.VectorType(ir.IntType(32), width), [0] * width)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        inputs, fan_in, weights, fan_out, outputs = arguments

        def row(index: Any) -> Any:
            place = builder.gep(weights, [builder.mul(index, fan_out)])
            return builder.load(builder.bitcast(place, vector.as_pointer()), align=4)

        sums = cgutils.alloca_once_value(builder, row(fan_in))
        with cgutils.for_range(builder, fan_in) as loop:
            value = builder.load(builder.gep(inputs, [loop.index]))
            holder = builder.insert_element(ir.Constant(vector, ir.Undefined), value, first)
            spread = builder.shuffle_vector(holder, holder, all_first)
            builder.store(emit_fma(builder, spread, row(loop.index), builder.load(sums)), sums)
        builder.store(builder.load(sums), builder.bitcast(outputs, vector.as_pointer()), align=4)

    def define(_context: Any, _inputs: Any, _in: Any, _weights: Any, _out: Any, _to: Any) -> Any:
        return types.void(FLOATS, types.intp, FLOATS, types.intp, FLOATS), generate

    return intrinsic(define)


_WIDE, _NARROW = 32, 8
_wide_columns, _narrow_columns, _one_column = _columns(_WIDE), _columns(_NARROW), _columns(1)


@routine
def dense(inputs: Floats, fan_in: int, weights: Floats, fan_out: int, outputs: Floats) -> None:
    """`weights` has a row of `fan_out` for each input, and a last row of biases."""
    done = 0
    while done < fan_out:
        columns, results = skip_floats(weights, done), skip_floats(outputs, done)
        if fan_out - done >= _WIDE:
            _wide_columns(inputs, fan_in, columns, fan_out, results)
            done += _WIDE
        elif fan_out - done >= _NARROW:
            _narrow_columns(inputs, fan_in, columns, fan_out, results)
            done += _NARROW
        else:
            _one_column(inputs, fan_in, columns, fan_out, results)
            done += 1
