"""The few machine operations that numba has no spelling for."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe import numbers
from numba.np.arrayobj import populate_array

Floats: TypeAlias = Any  # a pointer to float32, indexed like an array

FLOATS = numba.types.CPointer(numba.float32)
trailing_zeros = numbers.trailing_zeros


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba.extending.intrinsic(prefer_literal=True)(definition))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit a * b + c with one rounding, for scalars or vectors."""
    if isinstance(a.type, ir.VectorType):
        suffix = f"v{a.type.count}{a.type.element.intrinsic_name}"
    else:
        suffix = a.type.intrinsic_name
    signature = ir.FunctionType(a.type, [a.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fma.{suffix}")
    return builder.call(function, [a, b, c])


@intrinsic
def _fma(_context: Any, a: Any, _b: Any, _c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return emit_fma(builder, *arguments)

    return a(a, a, a), generate


fma = cast(Callable[[float, float, float], float], _fma)
"""a * b + c with one rounding, in the precision of a."""


@intrinsic
def either(_context: Any, condition: Any, first: Any, _second: Any) -> Any:
    """`first if condition else second`, which LLVM cannot turn back into a branch."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        width = ir.IntType(first.bitwidth)
        one, other = (builder.bitcast(each, width) for each in arguments[1:])
        change = builder.and_(builder.xor(one, other), builder.sext(arguments[0], width))
        return builder.bitcast(builder.xor(other, change), arguments[1].type)

    return first(condition, first, first), generate


@intrinsic
def _polynomial(_context: Any, x: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        power = arguments[0]
        terms = [
            context.cast(builder, term, coefficients.dtype, x)
            for term in reversed(cgutils.unpack_tuple(builder, arguments[1]))
        ]
        while len(terms) > 1:
            pairs = zip(terms[0::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [emit_fma(builder, high, power, low) for low, high in pairs] + odd_one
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


def stack_record(dtype: Any) -> Callable[[], Any]:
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
        array, size = context.make_array(kind)(context, builder), arguments[1].type(4)
        populate_array(array, arguments[0], [arguments[1]], [size], size, None)
        return array._getvalue()

    return kind(FLOATS, types.intp), generate


@intrinsic
def put_floats(_context: Any, _floats: Any, _stride: Any, values: Any, factor: Any) -> Any:
    """Store a tuple, times a factor, `stride` apart. A loop over it would stop vectorisation."""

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
    """Copy the TILE x TILE float32 at source[row, column] to target[column, row], transposed."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def vectors(kind: Any, value: Any, row: Any, column: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, value)
            places = ([builder.add(row, row.type(step)), column] for step in range(TILE))
            items = (cgutils.get_item_pointer(context, builder, kind, array, at) for at in places)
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
        values = cgutils.unpack_tuple(builder, arguments[1])
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], signature.as_pointer()), values)

    return types.void(types.uintp, passed), generate


def record_as(dtype: Any) -> Callable[[Any], Any]:
    """Make the operation that shows a record or a pointer as a record of this type."""
    kind = numba.from_dtype(dtype)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind))

    return intrinsic(lambda _context, record: (kind(record), generate))
