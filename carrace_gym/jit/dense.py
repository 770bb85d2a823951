"""Dense layers for one observation or for four, with their sums held in vector registers.

Each sum is taken in the same order, so both give the same bits. With plain loops in their place, a
network drives over three times as slowly.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from carrace_gym.jit.compile import routine
from carrace_gym.jit.intrinsics import FLOATS, Floats, intrinsic, skip_floats

QUAD = 4


def _columns(width: int, samples: int) -> Callable[..., Any]:
    """Make the operation that computes `width` neighbouring outputs, and returns that count."""
    places = range(width * samples)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        inputs, fan_in, weights, fan_out, outputs = arguments

        def pointer(floats: Any, row: Any, stride: Any, count: int) -> Any:
            vector = ir.VectorType(ir.FloatType(), count)
            return builder.bitcast(
                builder.gep(floats, [builder.mul(row, stride)]), vector.as_pointer()
            )

        def spread(at: Any, picks: list[int]) -> Any:
            values = builder.load(at, align=4)
            kind = ir.VectorType(ir.IntType(32), len(picks))
            return builder.shuffle_vector(values, values, ir.Constant(kind, picks))

        def weight_row(index: Any) -> Any:
            return spread(pointer(weights, index, fan_out, width), [at // samples for at in places])

        biases = weight_row(fan_in)
        sums = cgutils.alloca_once_value(builder, biases)
        signature = ir.FunctionType(biases.type, [biases.type] * 3)
        fma = builder.module.declare_intrinsic(f"llvm.fma.v{len(places)}f32", fnty=signature)
        with cgutils.for_range(builder, fan_in) as loop:
            own = pointer(inputs, loop.index, fan_in.type(samples), samples)
            values = spread(own, [at % samples for at in places])
            added = builder.call(fma, [values, weight_row(loop.index), builder.load(sums)])
            builder.store(added, sums)
        builder.store(builder.load(sums), builder.bitcast(outputs, sums.type), align=4)
        return fan_in.type(width)

    def define(_context: Any, _inputs: Any, _in: Any, _weights: Any, _out: Any, _to: Any) -> Any:
        return types.intp(FLOATS, types.intp, FLOATS, types.intp, FLOATS), generate

    return intrinsic(define)


def _layer(samples: int, widths: tuple[int, int, int]) -> Callable[..., None]:
    """Wider is faster, since each sum waits for its last addition, until the registers run out."""
    wide, middle, narrow, one = (_columns(width, samples) for width in (*widths, 1))

    def dense(inputs: Floats, fan_in: int, weights: Floats, fan_out: int, outputs: Floats) -> None:
        done = 0
        while done < fan_out:
            left = fan_out - done
            results = skip_floats(outputs, done * samples)
            arguments = inputs, fan_in, skip_floats(weights, done), fan_out, results
            if left >= widths[0]:
                done += wide(*arguments)
            elif left >= widths[1]:
                done += middle(*arguments)
            elif left >= widths[2]:
                done += narrow(*arguments)
            else:
                done += one(*arguments)

    return routine(dense)


# `weights` has a row of `fan_out` for each input, and a last row of biases. For `quad_dense`, each
# input and each output is QUAD numbers, one a sample.
dense = _layer(1, (32, 16, 8))
quad_dense = _layer(QUAD, (16, 8, 4))
