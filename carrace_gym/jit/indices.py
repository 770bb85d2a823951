"""Lets compiled code index by a member of one of our `IntEnum`s, which older numbas refuse."""

import operator
from collections.abc import Callable
from typing import Any

from numba import extending, types


def _plain(index: Any) -> Any:
    """The type of an index, with a whole number for each such member."""
    if isinstance(index, types.BaseAnonymousTuple):
        return types.BaseTuple.from_types([_plain(each) for each in index])
    is_member = isinstance(index, types.IntEnumMember)
    if is_member and index.instance_class.__module__.startswith("carrace_gym."):
        return types.intp
    return index


def _allow(operation: Callable[..., object]) -> None:
    """numba converts the arguments to fit the signature, which is that for the plain index."""

    def typer_in(context: Any) -> Callable[..., Any]:
        def typer(items: Any, index: Any, value: Any = None) -> Any:
            plain = _plain(index)
            if plain == index:
                return None
            arguments = (items, plain) if value is None else (items, plain, value)
            return context.resolve_function_type(operation, arguments, {})

        return typer

    extending.type_callable(operation)(typer_in)


def _item_of_a_tuple(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    """numba types this as it does a constant whole number, and has no code for it."""
    return builder.extract_value(arguments[0], int(arguments[1]))


def allow_enums_as_indices() -> None:
    extending.lower_builtin("static_getitem", types.BaseTuple, types.Omitted)(_item_of_a_tuple)
    _allow(operator.getitem)
    _allow(operator.setitem)
