"""Copies of users' code that share no memory with it, so that each race can have its own."""

import copy
import dis
import functools
import io
import os
import pickle
import threading
import weakref
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_RESOURCES = (io.IOBase, type(threading.Lock()), type(threading.RLock()), weakref.ref)
_DEFINITIONS = (type, ModuleType, CodeType, property)
_CONSTANTS = (int, float, bool, str, type(None))
_OWN_PARTS = ("__defaults__", "__kwdefaults__", "__dict__")


@functools.cache
def _global_names(code: CodeType, instruction: str = "LOAD_GLOBAL") -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == instruction]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _global_names(constant, instruction)
    return tuple(dict.fromkeys(names))


def globals_of(function: Any) -> list[str]:
    """The names of the globals that a function reads."""
    return [name for name in _global_names(function.__code__) if name in function.__globals__]


def assigns_globals(function: Any) -> bool:
    return isinstance(function, FunctionType) and bool(
        _global_names(function.__code__, "STORE_GLOBAL")
    )


def _folder_of(namespace: dict[str, Any]) -> str | None:
    file = namespace.get("__file__")
    return os.path.dirname(file) if isinstance(file, str) else None  # noqa: PTH120


def uncopied_memory(code: Any) -> str | None:
    """The name of a function that it calls and that assigns to a global, if no copy can hold that.

    A method keeps the globals of its class, and `helpers.count()` those of its module.
    """
    kind = code if isinstance(code, type) else type(code)
    suspects: list[Any] = [kind.__call__]
    if isinstance(code, FunctionType):
        for module in map(code.__globals__.get, globals_of(code)):
            is_a_module = isinstance(module, ModuleType)
            if is_a_module and _folder_of(vars(module)) == _folder_of(code.__globals__):
                suspects += map(vars(module).get, code.__code__.co_names)
    return next((each.__qualname__ for each in suspects if assigns_globals(each)), None)


def _fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    (cell.cell_contents,) = contents


def _fill_function(function: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    parts, variables = state
    for name, value in parts.items():
        setattr(function, name, value)
    function.__globals__.update(variables)


class _Copier(pickle.Pickler):
    """Unlike `copy.deepcopy`, a pickler can be told how to copy a function."""

    def __init__(
        self, file: io.BytesIO, home: Any, with_globals: bool, shared: tuple[type, ...]
    ) -> None:
        super().__init__(file)
        self._home, self._shared = home, shared
        self._with_globals = with_globals
        self._new_globals: dict[int, dict[str, Any]] = {}  # by the id of the original
        self._namespaces: set[int] = set()
        self._deep_copies: dict[int, Any] = {}
        self.ready_made: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if self._is_shared(value):
            self.ready_made.append(value)
        elif hasattr(type(value), "__deepcopy__"):
            self.ready_made.append(copy.deepcopy(value, self._deep_copies))
        else:
            return None
        return len(self.ready_made) - 1

    def _is_shared(self, value: Any) -> bool:
        if isinstance(value, FunctionType):
            return not (value.__closure__ or self._has_own_globals(value))
        is_a_sentinel = type(value) is object
        return is_a_sentinel or isinstance(value, self._shared) or id(value) in self._namespaces

    def _has_own_globals(self, function: Any) -> bool:
        if function.__globals__ is self._home or assigns_globals(function):
            return True
        return _folder_of(function.__globals__) == _folder_of(self._home or {}) is not None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CellType):
            state = None if value == CellType() else (value.cell_contents,)
            return CellType, (), state, None, None, _fill_cell
        if not isinstance(value, FunctionType):
            return NotImplemented
        namespace, variables = value.__globals__, {}
        if self._with_globals and self._has_own_globals(value):
            variables = {name: namespace[name] for name in globals_of(value)}
            namespace = self._new_globals.setdefault(id(namespace), dict(namespace))
        self._namespaces.add(id(namespace))
        arguments = value.__code__, namespace, value.__name__, None, value.__closure__
        parts = {name: getattr(value, name) for name in _OWN_PARTS}
        return FunctionType, arguments, (parts, variables), None, None, _fill_function


def _holds_nothing(subject: object) -> bool:
    """Whether it is a function, perhaps with settings, that has nowhere to keep anything."""
    held: list[object] = []
    if type(subject) is functools.partial:
        held += [*subject.args, *subject.keywords.values(), *vars(subject).values()]
        subject = subject.func
    if type(subject) is not FunctionType or subject.__closure__ or vars(subject):
        return False
    held += [*(subject.__defaults__ or ()), *(subject.__kwdefaults__ or {}).values()]
    return all(type(each) in _CONSTANTS for each in held)


def independent_copy(subject: Any, with_globals: bool = True, shared: tuple[type, ...] = ()) -> Any:
    """A deep copy, in which each function has its own closure, defaults and attributes.

    If `subject` is a function, then `with_globals` copies the globals that it reads too. Open
    files, locks and instances of the `shared` classes are never copied.
    """
    function = subject.func if isinstance(subject, functools.partial) else subject
    if not with_globals and _holds_nothing(subject):
        return subject
    home, stored = getattr(function, "__globals__", None), io.BytesIO()
    copier = _Copier(stored, home, with_globals, (*_RESOURCES, *_DEFINITIONS, *shared))
    copier.dump(subject)

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return copier.ready_made[place]

    return Reader(io.BytesIO(stored.getvalue())).load()


def is_changed_by(
    use: Callable[[Any], object], subject: Any, is_ignored: Callable[[Any], bool], times: int = 1
) -> bool:
    """Whether `subject` keeps anything from being used. What cannot be copied counts as unchanged.

    A copy is used, so `subject` itself stays as it is.
    """

    class Reader(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            return 0 if isinstance(value, _RESOURCES) or is_ignored(value) else None

    def contents_of(twin: Any) -> bytes:
        Reader(stored := io.BytesIO()).dump(twin)
        return stored.getvalue()

    try:
        twin = independent_copy(subject)
        before = contents_of(twin)
    except Exception:  # pickling raises whatever an object's own methods do
        return False
    for _ in range(times):
        use(twin)
        if contents_of(twin) != before:
            return True
    return False
