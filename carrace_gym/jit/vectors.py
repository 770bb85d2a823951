"""A few numbers that kernels work on at once, such as those of the left wall and the right wall.

LLVM vectorises a loop over lanes only if the lanes' numbers lie side by side. Where each lane looks
up its own row of a table, these vectorise along the row instead. Each item is rounded just as it
would be alone. They have `+`, `-`, `*`, `/`, `abs`, `min` and `max`, and a number may stand for any
argument but the first.

These are private to numba: the `nitems` of a record's array, and a context's `make_array`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from carrace_gym.jit.intrinsics import intrinsic

Vector: TypeAlias = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector[{count} x {dtype}]")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def _pointer(context: Any, builder: Any, kind: _VectorType, array_kind: Any, array: Any) -> Any:
    data = context.make_array(array_kind)(context, builder, array).data
    return builder.bitcast(data, context.get_value_type(kind).as_pointer())


@intrinsic
def vector_of(_context: Any, field: Any) -> Any:
    """Read a field of a record that is an array."""
    kind = _VectorType(field.dtype, field.nitems)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, kind, field, arguments[0]), align=4)

    return kind(field), generate


@intrinsic
def put_vector(_context: Any, row: Any, vector: Any) -> Any:
    """Write it to the start of a contiguous array of the same precision."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], _pointer(context, builder, vector, row, arguments[0]), align=4)

    return types.void(row, vector), generate


@intrinsic
def items_of(_context: Any, vector: Any) -> Any:
    """The vector as a tuple."""
    kind = types.UniTuple(vector.dtype, vector.count)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        places = map(cgutils.int32_t, range(vector.count))
        items = [builder.extract_element(arguments[0], place) for place in places]
        return context.make_tuple(builder, kind, items)

    return kind(vector), generate


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each number repeated to make a vector like the first argument."""
    kind = signature.args[0]
    vectors = []
    for given, value in zip(signature.args, arguments, strict=True):
        vector = value
        if given != kind:
            item = context.cast(builder, value, given, kind.dtype)
            vector = arguments[0]
            for place in range(kind.count):
                vector = builder.insert_element(vector, item, cgutils.int32_t(place))
        vectors.append(vector)
    return vectors


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    symbol = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), vectors)


@intrinsic
def vector_fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fma", *_vectors(context, builder, signature, arguments))

    return a(a, b, c), generate


@intrinsic
def where_positive(_context: Any, tested: Any, chosen: Any, otherwise: Any) -> Any:
    """Each item of `chosen` if that of `tested` is above 0, and else that of `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, *choices = _vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", values, values.type(None)), *choices)

    return tested(tested, chosen, otherwise), generate


@intrinsic
def top_bytes(_context: Any, vector: Any) -> Any:
    """Of eight float32, the byte that has each one's sign. The first is the result's lowest.

    The bit below the sign tells whether the number is 2 or more in size.
    """

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        tops = arguments[0]
        for bits in (16, 8):
            halves = builder.bitcast(tops, ir.VectorType(ir.IntType(bits), 2 * vector.count))
            picks = ir.VectorType(cgutils.int32_t, vector.count)([*range(1, 2 * vector.count, 2)])
            tops = builder.shuffle_vector(halves, halves, picks)
        return builder.bitcast(tops, ir.IntType(64))

    return types.int64(vector), generate


def _allow(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def typer(vector: Any, other: Any = None) -> Any:
        return vector if isinstance(vector, _VectorType) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature, arguments))

    extending.type_callable(operation)(lambda _context: typer)
    extending.lower_builtin(operation, _VectorType, types.VarArg(types.Any))(generate)


_allow(operator.add, ir.IRBuilder.fadd)
_allow(operator.sub, ir.IRBuilder.fsub)
_allow(operator.mul, ir.IRBuilder.fmul)
_allow(operator.truediv, ir.IRBuilder.fdiv)
_allow(operator.neg, ir.IRBuilder.fneg)
_allow(min, lambda builder, *vectors: _call(builder, "minnum", *vectors))
_allow(max, lambda builder, *vectors: _call(builder, "maxnum", *vectors))
_allow(abs, lambda builder, vector: _call(builder, "fabs", vector))
