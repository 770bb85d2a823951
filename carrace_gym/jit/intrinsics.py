"""The few machine operations that numba has no spelling for, or only one that is much slower.

They are written with `numba.extending.intrinsic`, as its manual shows. These names are private to
numba: `trailing_zeros`, `populate_array`, and a context's `get_python_api` and `call_conv`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.np.arrayobj import populate_array

Floats: TypeAlias = Any  # a pointer to float32, indexed like an array

FLOATS = types.CPointer(types.float32)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(definition))


def item_pointer(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    """For an intrinsic's code: where an item of an array of this `kind` is."""
    at = [context.get_constant(types.intp, i) if isinstance(i, int) else i for i in indices]
    held = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, held, at)


@intrinsic
def _fma(_context: Any, a: Any, _b: Any, _c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return a(a, a, a), generate


fma = cast(Callable[[float, float, float], float], _fma)
"""a * b + c with one rounding, in the precision of a."""


@intrinsic
def _polynomial(_context: Any, x: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        power, given = arguments
        terms = [
            context.cast(builder, term, coefficients.dtype, x)
            for term in reversed(cgutils.unpack_tuple(builder, given))
        ]
        while len(terms) > 1:
            pairs = zip(terms[0::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [builder.fma(high, power, low) for low, high in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), generate


polynomial = cast(Callable[[float, tuple[float, ...]], float], _polynomial)
"""Highest power first. Estrin's scheme, whose short chains of operations run side by side."""


@intrinsic
def stack_floats(_context: Any, count: Any) -> Any:
    """Uninitialised scratch space, for the duration of the calling function."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.FloatType(), size=count.literal_value)

    return FLOATS(count), generate


def stack_record(dtype: np.dtype[np.void]) -> Callable[[], Any]:
    """Make the operation that gives an uninitialised record, like `stack_floats`."""
    kind = numba.from_dtype(dtype)

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.IntType(8), size=dtype.itemsize)
        space.align = 16
        return builder.bitcast(space, context.get_value_type(kind))

    return intrinsic(lambda _context: (kind(), generate))


@intrinsic
def skip_floats(_context: Any, _floats: Any, _count: Any) -> Any:
    """The pointer `count` floats further on."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return FLOATS(FLOATS, types.intp), generate


@intrinsic
def array_at(_context: Any, _floats: Any, _count: Any) -> Any:
    """The floats as an array that cannot be changed. numba's `carray` needs reference counts."""
    kind = types.Array(types.float32, 1, "C", readonly=True)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        floats, count = arguments
        array = context.make_array(kind)(context, builder)
        populate_array(
            array, floats, shape=[count], strides=[count.type(4)], itemsize=4, meminfo=None
        )
        return array._getvalue()

    return kind(FLOATS, types.intp), generate


@intrinsic
def put_floats(_context: Any, _floats: Any, _stride: Any, values: Any, factor: Any) -> Any:
    """Store a tuple, times a factor, `stride` apart.

    A loop over it would stop vectorisation, and make the symmetric view nearly four times as slow.
    """

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        floats, stride, items, scale = arguments
        for index, item in enumerate(cgutils.unpack_tuple(builder, items)):
            place = builder.gep(floats, [builder.mul(stride, stride.type(index))])
            builder.store(builder.fmul(scale, item), place)

    return types.void(FLOATS, types.intp, values, factor), generate


TILE = 4
_PICKS = ir.VectorType(ir.IntType(32), TILE)
# First transpose each 2 x 2 corner, then exchange the two corners off the diagonal.
_TRANSPOSING_SHUFFLES = (
    ((0, 1, [0, 4, 2, 6]), (0, 1, [1, 5, 3, 7]), (2, 3, [0, 4, 2, 6]), (2, 3, [1, 5, 3, 7])),
    ((0, 2, [0, 1, 4, 5]), (1, 3, [0, 1, 4, 5]), (0, 2, [2, 3, 6, 7]), (1, 3, [2, 3, 6, 7])),
)


@intrinsic
def transpose_tile(_context: Any, source: Any, target: Any, _row: Any, _column: Any) -> Any:
    """Copy the TILE x TILE float32 at source[row, column] to target[column, row], transposed.

    With plain loops in its place, a step of 1024 envs takes about 15% longer.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def vectors(kind: Any, value: Any, row: Any, column: Any) -> list[Any]:
            rows = (builder.add(row, row.type(step)) for step in range(TILE))
            items = (item_pointer(context, builder, kind, value, at, column) for at in rows)
            vector = ir.VectorType(ir.FloatType(), TILE)
            return [builder.bitcast(item, vector.as_pointer()) for item in items]

        row, column = arguments[2:]
        rows = [builder.load(at, align=4) for at in vectors(source, arguments[0], row, column)]
        for shuffles in _TRANSPOSING_SHUFFLES:
            rows = [
                builder.shuffle_vector(rows[one], rows[other], ir.Constant(_PICKS, picks))
                for one, other, picks in shuffles
            ]
        for values, at in zip(rows, vectors(target, arguments[1], column, row), strict=True):
            builder.store(values, at, align=4)

    return types.void(source, target, types.intp, types.intp), generate


@intrinsic
def call_at(_context: Any, _code: Any, passed: Any) -> Any:
    """Call the callback at the address `code` with a tuple of arguments."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        code, packed = arguments
        values = cgutils.unpack_tuple(builder, packed)
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(code, signature.as_pointer()), values)

    return types.void(types.uintp, passed), generate


@intrinsic
def call_python(_context: Any, _function: Any, passed: Any) -> Any:
    """Call the object whose `id` is `function` with a tuple of integers, holding the GIL.

    A callback cannot raise. So any exception waits for its kernel to call `raise_python_error`.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        numbers = list(map(python.long_from_longlong, cgutils.unpack_tuple(builder, arguments[1])))
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), numbers)
        for each in (result, *numbers):
            python.decref(each)
        python.gil_release(lock)

    return types.void(types.uintp, types.UniTuple(types.int64, len(passed))), generate


@intrinsic
def raise_python_error(_context: Any) -> Any:
    """Leave the kernel with the exception of a `call_python`, if there was one."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        has_failed = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(lock)
        with builder.if_then(has_failed, likely=False):
            context.call_conv.return_exc(builder)

    return types.void(), generate


def record_as(dtype: np.dtype[np.void]) -> Callable[[Any], Any]:
    """Make the operation that shows a record or a pointer as a record of this type."""
    kind = numba.from_dtype(dtype)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind))

    return intrinsic(lambda _context, record: (kind(record), generate))
