"""Named views in compiled code, and the tuples that go in and out of a function of them.

A view is a few float64 values in registers. So a loop that calls a function of it vectorises, as
if it had been written over lanes by hand. Of the names here, numba does not export
`AttributeTemplate`, though `numba.extending.infer_getattr` takes nothing else.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, errors
from numba.core.typing.templates import AttributeTemplate
from numpy.typing import NDArray

from carrace_gym.jit.cache import digest
from carrace_gym.jit.intrinsics import Floats, intrinsic, item_pointer

_TYPES = {float: types.float64, int: types.int64, bool: types.boolean}


class Attribute(NamedTuple):
    """`kind(row * scale + shift)`. An array of rows gives a tuple, or a tuple of tuples."""

    rows: int | NDArray[np.int64]
    kind: type = float
    scale: float | tuple[float, ...] = 1.0  # a number, or one for each column
    shift: float = 0.0


class ViewType(types.Type):  # type: ignore[misc]
    """`derived` are compiled functions of the view. `explain` says why a name is not there."""

    def __init__(
        self,
        attributes: Mapping[str, Attribute],
        derived: Mapping[str, Any],
        explain: Callable[[str], str],
    ) -> None:
        self.attributes = attributes
        self.derived = derived
        self.explain = explain
        self.rows = sorted(
            {int(row) for each in attributes.values() for row in np.ravel(each.rows)}
        )
        spelled = [(name, np.ravel(each.rows).tolist()) for name, each in attributes.items()]
        super().__init__(f"Readings[{digest(spelled, *derived, explain(''))[:8]}]")


@extending.register_model(ViewType)
class _ViewModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, view: ViewType) -> None:
        super().__init__(manager, view, ir.ArrayType(ir.DoubleType(), len(view.rows)))


def _type_of(rows: Any, kind: type) -> Any:
    if np.ndim(rows) == 0:
        return _TYPES[kind]
    return types.BaseTuple.from_types([_type_of(row, kind) for row in rows])


def _derivation(typing: Any, view: ViewType, name: str) -> tuple[Any, Any]:
    function = types.Dispatcher(view.derived[name])
    return function, typing.resolve_function_type(function, (view,), {})


@extending.infer_getattr
class _ViewAttributes(AttributeTemplate):  # type: ignore[misc]
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        if name in view.derived:
            return _derivation(self.context, view, name)[1].return_type
        if name not in view.attributes:
            raise errors.TypingError(view.explain(name))
        attribute = view.attributes[name]
        return _type_of(attribute.rows, attribute.kind)


@extending.lower_getattr_generic(ViewType)  # type: ignore[untyped-decorator]
def _get_attribute(context: Any, builder: Any, view: ViewType, values: Any, name: str) -> Any:
    if name in view.derived:
        function = context.get_function(*_derivation(context.typing_context, view, name))
        return function(builder, [values])
    rows, kind, scales, shift = view.attributes[name]

    def emit(rows: Any, scale: Any) -> Any:
        if np.ndim(rows):
            parts = [emit(*each) for each in zip(rows, scale, strict=True)]
            return context.make_tuple(builder, _type_of(rows, kind), parts)
        value = builder.extract_value(values, view.rows.index(rows))
        value = builder.fmul(value, value.type(float(scale)))
        value = builder.fadd(value, value.type(shift)) if shift else value
        return context.cast(builder, value, types.float64, _TYPES[kind])

    return emit(rows, np.broadcast_to(scales, np.shape(rows)))


def view_of(view: ViewType, width: int) -> Callable[[Any, int, Any], Any]:
    """Make the operation that reads a column of `width` rows, which a tuple continues."""

    def define(_context: Any, array: Any, lane: Any, more: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            def value(row: int) -> Any:
                if row >= width:
                    own = builder.extract_value(arguments[2], row - width)
                    return context.cast(builder, own, more[row - width], types.float64)
                own = builder.load(
                    item_pointer(context, builder, array, arguments[0], row, arguments[1])
                )
                return context.cast(builder, own, array.dtype, types.float64)

            return cgutils.pack_array(builder, list(map(value, view.rows)), ir.DoubleType())

        return view(array, types.intp, more), generate

    return intrinsic(define)


@intrinsic
def exchange_view(_context: Any, array: Any, _lane: Any, view: Any) -> Any:
    """Keep a view in a column of float64, and return the one that was kept there before."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        earlier = []
        for slot in range(len(view.rows)):
            cell = item_pointer(context, builder, array, arguments[0], slot, arguments[1])
            earlier.append(builder.load(cell))
            builder.store(builder.extract_value(arguments[2], slot), cell)
        return cgutils.pack_array(builder, earlier, ir.DoubleType())

    return view(array, types.intp, view), generate


def settings_at(kinds: Sequence[type]) -> Callable[[Floats], tuple[Any, ...]]:
    """Make the operation that reads a tuple of these types from the float64 at a pointer."""
    stored = types.UniTuple(types.float64, len(kinds))
    result = types.BaseTuple.from_types([_TYPES[kind] for kind in kinds])

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(arguments[0], context.get_value_type(stored).as_pointer())
        return context.cast(builder, builder.load(pointer, align=4), stored, result)

    return intrinsic(lambda _context, pointer: (result(pointer), generate))


def as_floats(count: int, refusal: str) -> Callable[[Any], tuple[float, ...]]:
    """Make the operation that takes a tuple of `count` numbers of any types, or one number."""
    result = types.UniTuple(types.float64, count)

    def define(_context: Any, given: Any) -> Any:
        is_tuple = isinstance(given, types.BaseTuple)
        kinds = list(given) if is_tuple else [given]
        are_numbers = all(isinstance(kind, types.Number | types.Boolean) for kind in kinds)
        if len(kinds) != count or not are_numbers:
            raise errors.TypingError(f"{refusal}, not {types.unliteral(given)}.")

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            values = arguments[0] if is_tuple else cgutils.pack_array(builder, arguments)
            return context.cast(builder, values, types.Tuple(kinds), result)

        return result(given), generate

    return intrinsic(define)


def entry_of(picks: Sequence[int]) -> Callable[[Any, int, Any], None]:
    """Make the operation that stores these items of a tuple at one index of as many arrays."""

    def define(_context: Any, arrays: Any, _index: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            targets = cgutils.unpack_tuple(builder, arguments[0])
            for pick, kind, array in zip(picks, arrays, targets, strict=True):
                value = builder.extract_value(arguments[2], pick)
                value = context.cast(builder, value, values[pick], kind.dtype)
                cell = item_pointer(context, builder, kind, array, arguments[1])
                context.pack_value(builder, kind.dtype, value, cell)

        return types.void(arrays, types.intp, values), generate

    return intrinsic(define)
