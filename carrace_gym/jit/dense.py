"""Dense layers for one observation or for four, with their sums held in vector registers.

Each sum is taken in the same order, so both give the same bits. With plain loops in their place, a
network drives over three times as slowly.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import FLOATS, Floats, intrinsic, skip_floats

QUAD = 4


def _columns(width: int, samples: int) -> Callable[..., Any]:
    """Make the operation that computes `width` neighbouring outputs, and returns that count."""
    places = range(width * samples)

    def generate(
        _context: object, builder: ir.IRBuilder, _signature: object, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        inputs, fan_in, used, weights, fan_out, outputs = arguments

        def pointer(floats: ir.Value, row: ir.Value, stride: ir.Value, count: int) -> ir.Value:
            vector = ir.VectorType(ir.FloatType(), count)
            return builder.bitcast(
                builder.gep(floats, [builder.mul(row, stride)]), vector.as_pointer()
            )

        def spread(at: ir.Value, picks: list[int]) -> ir.Value:
            values = builder.load(at, align=4)
            kind = ir.VectorType(ir.IntType(32), len(picks))
            return builder.shuffle_vector(values, values, ir.Constant(kind, picks))

        def weight_row(index: ir.Value) -> ir.Value:
            return spread(pointer(weights, index, fan_out, width), [at // samples for at in places])

        biases = weight_row(fan_in)
        sums = cgutils.alloca_once_value(builder, biases)
        signature = ir.FunctionType(biases.type, [biases.type] * 3)
        fma = builder.module.declare_intrinsic(f"llvm.fma.v{len(places)}f32", fnty=signature)
        with cgutils.for_range(builder, used) as loop:
            own = pointer(inputs, loop.index, fan_in.type(samples), samples)
            values = spread(own, [at % samples for at in places])
            added = builder.call(fma, [values, weight_row(loop.index), builder.load(sums)])
            builder.store(added, sums)
        builder.store(builder.load(sums), builder.bitcast(outputs, sums.type), align=4)
        return fan_in.type(width)

    def define(
        _context: object,
        _inputs: object,
        _fan_in: object,
        _used: object,
        _weights: object,
        _fan_out: object,
        _outputs: object,
    ) -> tuple[object, object]:
        return types.intp(FLOATS, types.intp, types.intp, FLOATS, types.intp, FLOATS), generate

    return intrinsic(define)


def _layer(samples: int, widths: tuple[int, int, int]) -> Callable[..., None]:
    """Wider is faster, since each sum waits for its last addition, until the registers run out."""
    wide, middle, narrow, one = (_columns(width, samples) for width in (*widths, 1))

    def dense(
        inputs: Floats, fan_in: int, used: int, weights: Floats, fan_out: int, outputs: Floats
    ) -> None:
        done = 0
        while done < fan_out:
            left = fan_out - done
            results = skip_floats(outputs, done * samples)
            arguments = inputs, fan_in, used, skip_floats(weights, done), fan_out, results
            if left >= widths[0]:
                done += wide(*arguments)
            elif left >= widths[1]:
                done += middle(*arguments)
            elif left >= widths[2]:
                done += narrow(*arguments)
            else:
                done += one(*arguments)

    return routine(dense)


# `weights` has a row of `fan_out` for each input, and a last row of biases. Only the first `used`
# inputs are read. For `quad_dense`, each input and each output is QUAD numbers, one a sample.
single_dense = _layer(1, (32, 16, 8))
quad_dense = _layer(QUAD, (16, 8, 4))


@inline
def dense(inputs: Floats, fan_in: int, weights: Floats, fan_out: int, outputs: Floats) -> None:
    single_dense(inputs, fan_in, fan_in, weights, fan_out, outputs)
