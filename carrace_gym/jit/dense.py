"""A dense layer for one observation, with its sums held in vector registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from carrace_gym.jit.compile import routine
from carrace_gym.jit.intrinsics import FLOATS, Floats, emit_fma, intrinsic, skip_floats


def _columns(width: int) -> Callable[..., Any]:
    """Make the operation that computes `width` neighbouring outputs, and returns that count."""
    vector = ir.VectorType(ir.FloatType(), width)
    first = ir.Constant(ir.IntType(32), 0)
    all_first = ir.Constant(ir.VectorType(ir.IntType(32), width), [0] * width)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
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
        return fan_in.type(width)

    def define(_context: Any, _inputs: Any, _in: Any, _weights: Any, _out: Any, _to: Any) -> Any:
        return types.intp(FLOATS, types.intp, FLOATS, types.intp, FLOATS), generate

    return intrinsic(define)


# Wider is faster, since each sum waits for its last addition. Nine is the count of actions.
_columns_64, _columns_32, _columns_16, _columns_9, _columns_8, _columns_1 = map(
    _columns, (64, 32, 16, 9, 8, 1)
)


@routine
def dense(inputs: Floats, fan_in: int, weights: Floats, fan_out: int, outputs: Floats) -> None:
    """`weights` has a row of `fan_out` for each input, and a last row of biases."""
    done = 0
    while done < fan_out:
        left = fan_out - done
        arguments = inputs, fan_in, skip_floats(weights, done), fan_out, skip_floats(outputs, done)
        if left >= 64:
            done += _columns_64(*arguments)
        elif left >= 32:
            done += _columns_32(*arguments)
        elif left >= 16:
            done += _columns_16(*arguments)
        elif left >= 9:
            done += _columns_9(*arguments)
        else:
            done += _columns_8(*arguments) if left == 8 else _columns_1(*arguments)
