"""A function of a car's `Readings` with its settings, and how a file records one.

A record is data: it finds only a function that the user has given in this process, or that is in
a Python file which they have named.
"""

import ast
import contextlib
import dataclasses
import functools
import inspect
import reprlib
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Self, TypeAlias

import cloudpickle
import numpy as np

from carrace_gym.jit.cache import digest
from carrace_gym.jit.functions import CONSTANTS, constants_of, with_helpers
from carrace_gym.runtime.plugins import SCRIPT_SPELLING, load_plugin, loaded_plugins
from carrace_gym.validation.checks import checked, real_number, unknown
from carrace_gym.validation.settings import parse_setting

_GIVEN: dict[tuple[str, str], Callable[..., Any]] = {}  # by name and digest
_LARGEST_SETTING = 1e300


@dataclass(frozen=True)
class CarFunction:
    """A reward, an ending, added entries or a driver. With no digest, it is a built-in's name."""

    name: str
    digest: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)  # those that were given
    is_compiled: bool = field(default=False, compare=False)
    code: Any = field(default=None, compare=False, repr=False)  # None until a record is `found`

    @classmethod
    def of(cls, code: Callable[..., Any], is_compiled: bool = False) -> Self:
        """Take a function, a callable object, or a `functools.partial` that gives settings."""
        if isinstance(code, CarFunction):
            return cls(
                code.name, code.digest, code.settings, is_compiled or code.is_compiled, code.code
            )
        if isinstance(code, functools.partial) and not code.args:
            return cls.of(code.func, is_compiled).changed(**code.keywords)
        key = getattr(code, "__name__", type(code).__name__), _digest_of(code)
        _GIVEN[key] = code
        return cls(*key, {}, is_compiled, code)

    def __call__(self, *views: Any, **settings: Any) -> Any:
        return self.code(*views, **{**self.settings, **settings})

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Plain pickle takes neither a lambda nor a function whose name a decorator has taken.
        return vars(self) | {"code": cloudpickle.dumps(self.code)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, code=cloudpickle.loads(state["code"]))
        if self.digest and self.code:
            _GIVEN.setdefault((self.name, self.digest), self.code)

    @property
    def compiled_as(self) -> Any:
        """For a compiled function that calls this one."""
        return self if self.settings else self.code

    def changed(self, /, **settings: Any) -> Self:
        """The same function with other values for some keyword arguments. Nothing is compiled."""
        return dataclasses.replace(self, settings={**self.settings, **settings})

    def all_settings(self, views: int) -> dict[str, Any]:
        """Each argument after the first `views`, with its value, checked."""
        try:
            signature = inspect.signature(self.code)
            named = [k for k, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD]
            takes_any = len(named) < len(signature.parameters)
            for name in () if takes_any else self.settings.keys() - set(named[views:]):
                raise unknown(f"setting of {self.name}:", name, named[views:])
            bound = signature.bind(*[None] * views, **self.settings)
        except TypeError as error:
            form = "(before, after)" if views == 2 else "(car)"
            raise ValueError(
                f"{self.name} must take {form}, and then only settings with values: {error}."
            ) from None
        bound.apply_defaults()
        values = dict(list(bound.arguments.items())[views:])
        for name, value in values.items() if self.is_compiled else ():
            if not isinstance(value, bool | np.bool_):
                what = f"In a compiled function, the setting {name} of {self.name}"
                real_number(what, value, -_LARGEST_SETTING, _LARGEST_SETTING)
        return values

    def plain(self) -> str | dict[str, Any]:
        """Its record."""
        own = {"digest": self.digest, "compiled": self.is_compiled} if self.digest else {}
        return (
            {"function": self.name, **own, **self.settings} if own or self.settings else self.name
        )

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{k}={each}" for k, each in self.settings.items())])

    def found(self, option: str) -> Self:
        """The same with its code, or an error that says how to give that."""
        if self.code is not None:
            return self
        name, plugins = self.name, loaded_plugins()
        named = [self.of(own) for each in plugins if callable(own := vars(each.module).get(name))]
        if code := _GIVEN.get((name, self.digest)):
            return dataclasses.replace(self, code=code)
        differs = named or any(known == name for known, _ in _GIVEN)
        state = "has been changed since" if differs else "has not been given"
        raise ValueError(
            f"This was made with {option}={self.name}, a function that {state}, and a stored file "
            f"runs no code. Name the file that has it with --plugin or load_plugin; a run keeps a "
            f"copy under inputs/. Or give an agent the function: load_agent(path, {option}={name})."
        )


FunctionLike: TypeAlias = CarFunction | Callable[..., Any] | str | Mapping[str, Any] | None


def as_function(given: Any, option: str) -> CarFunction | None:
    """Take a function; NAME or FILE.py:NAME, each perhaps with :KEY=VALUE; or a record.

    Of these, only FILE.py:NAME runs a file.
    """
    if given is None or callable(given):
        return None if given is None else CarFunction.of(given)
    if isinstance(given, Mapping) and option == "reward":
        given = {"function": "dense", **given}
    if isinstance(given, Mapping) and isinstance(given.get("function"), str):
        settings = dict(given)
        name, own = settings.pop("function"), checked("digest", settings.pop("digest", ""), str)
        is_compiled = checked("compiled", settings.pop("compiled", False), bool)
        if not (own or name.isidentifier()):  # or its record would be read as FILE.py:NAME
            raise ValueError(f"Unknown {option} {name!r}. A table or a stored file runs no code.")
        return CarFunction(name, own, settings, is_compiled)
    if not isinstance(given, str):
        raise ValueError(
            f"{option} must be a function, or its name, such as mine.py:smooth; not "
            f"{reprlib.repr(given)}."
        )
    name, *changes = given.split(":")
    while changes and "=" not in changes[0]:
        name += ":" + changes.pop(0)
    settings = {key: value for each in changes for key, value in parse_setting(each).items()}
    if not (script := SCRIPT_SPELLING.fullmatch(name)):
        return CarFunction(name, settings=settings)
    defined = vars(load_plugin(script[1]))
    if not callable(defined.get(script[2] or "")):
        own = [k for k, each in defined.items() if isinstance(each, FunctionType | CarFunction)]
        raise ValueError(f"Write {script[1]}:NAME. {unknown('function', script[2] or '', own)}")
    return CarFunction.of(defined[script[2]]).changed(**settings)


def stored_function(stored: Any, option: str) -> CarFunction | None:
    """Take what a file holds. It never leads to a Python file."""
    return as_function({"function": stored} if isinstance(stored, str) else stored, option)


def _digest_of(code: Any) -> str:
    """Of its source, that of the functions that it calls, and the outside values that they read."""
    function = getattr(code, "__func__", code)
    function = function if isinstance(function, FunctionType) else type(code).__call__
    if not isinstance(function, FunctionType):
        return digest(repr(code))
    sources = [_source_of(each.__code__) for each in with_helpers(function)]
    held = getattr(getattr(code, "__self__", code), "__dict__", {})  # by a callable object
    own = {k: repr(each) for k, each in held.items() if isinstance(each, CONSTANTS)}
    return digest(sources, (constants_of(function) or tuple)(), own)


@functools.cache
def _source_of(code: Any) -> str:
    """Without its comments, layout and decorators. Code with no file has only its bytecode."""
    with contextlib.suppress(OSError, SyntaxError):
        definition = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
        if isinstance(definition, ast.FunctionDef) and definition.name == code.co_name:
            definition.decorator_list = []
            return ast.unparse(definition)
    constants = [_source_of(each) if inspect.iscode(each) else each for each in code.co_consts]
    return repr((code.co_code, code.co_names, constants))
