"""A function of a car's `Readings` with its settings, and how a file records one."""

import collections
import dataclasses
import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Self, TypeAlias

import cloudpickle
import numpy as np

from carrace_gym.io import migrations
from carrace_gym.runtime.plugins import SCRIPT_SPELLING, load_plugin, loaded_plugins
from carrace_gym.validation.checks import checked, real_number, unknown
from carrace_gym.validation.settings import parse_setting

REWARD, ENDING, ENTRIES = ROLES = ("reward", "end_when", "observe")

# What the user has given in this process, by name and then by id. Only a file's record looks here.
_GIVEN: dict[str, dict[int, Any]] = collections.defaultdict(dict)
_LARGEST_SETTING = 1e300


class Record(dict[str, Any]):
    """A function as plain data. Until it is written to a file, it also holds the function."""

    function: "CarFunction"

    @classmethod
    def holding(cls, function: "CarFunction", content: Mapping[str, Any]) -> Self:
        record = cls(content)
        record.function = function
        return record


@dataclass(frozen=True, eq=False)
class CarFunction:
    """A reward, an ending, added entries or a driver: a user's, or a built-in one by its name.

    Two are equal if they have the very same code object, with equal settings.
    """

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that were given
    is_users: bool = False
    is_compiled: bool = False
    code: Any = field(default=None, repr=False)  # None until a record has been `found`
    behaviour: Mapping[str, Any] | None = field(default=None, repr=False)  # as its record says

    @classmethod
    def of(cls, code: Callable[..., Any], is_compiled: bool = False) -> Self:
        """Take a function, a class, a callable object, or a `functools.partial` with settings."""
        if isinstance(code, functools.partial) and not code.args:
            return cls.of(code.func, is_compiled).changed(**code.keywords)
        if not isinstance(code, CarFunction):
            name = getattr(code, "__name__", type(code).__name__)
            code = CarFunction(name, is_users=True, code=code)
        code._note_as_given()
        fields: dict[str, Any] = vars(code) | {"is_compiled": is_compiled or code.is_compiled}
        return cls(**fields)

    def _note_as_given(self) -> None:
        if self.is_users and self.code is not None:
            _GIVEN[self.name][id(self.code)] = self.code

    @property
    def _identity(self) -> tuple[Any, ...]:
        return (self.name, self.is_compiled, id(self.code)) if self.is_users else (self.name,)

    def is_the_same_code(self, other: "CarFunction") -> bool:
        return self._identity == other._identity

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CarFunction):
            return NotImplemented
        return self.is_the_same_code(other) and self.settings == other.settings

    def __hash__(self) -> int:
        return hash(self._identity)

    def __call__(self, *views: Any, **settings: Any) -> Any:
        return self.bound(*views, **settings)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Plain pickle takes neither a lambda nor a function whose name a decorator has taken.
        return vars(self) | {"code": cloudpickle.dumps(self.code)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, code=cloudpickle.loads(state["code"]))
        self._note_as_given()

    @property
    def bound(self) -> "functools.partial[Any]":
        """Its code with its settings."""
        return functools.partial(self.code, **self.settings)

    compiled_as = bound  # for a compiled function that calls this one

    def changed(self, /, **settings: Any) -> Self:
        """The same function with other values for some keyword arguments. Nothing is compiled."""
        if not settings:
            return self
        return dataclasses.replace(self, settings={**self.settings, **settings}, behaviour=None)

    def follows_a_schedule(self, role: str) -> bool:
        """Whether it is a reward with the setting `training_done`, left for a run to set."""
        left_open = self.all_settings(2).keys() - self.settings.keys() if role == REWARD else ()
        return "training_done" in left_open

    def all_settings(self, views: int) -> dict[str, Any]:
        """Each argument after the first `views`, with its value, checked.

        The settings of a class are the arguments of its constructor.
        """
        views = 0 if isinstance(self.code, type) else views
        try:
            signature = inspect.signature(self.code, follow_wrapped=not self.is_compiled)
            named = [k for k, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD]
            takes_any = len(named) < len(signature.parameters)
            strange = self.settings.keys() - set(named[views:])
            if strange and not takes_any:
                raise unknown(f"setting of {self.name}:", min(strange), named[views:])
            bound = signature.bind(*[None] * views, **self.settings)
        except TypeError as error:
            first = ("", "(car), and then ", "(before, after), and then ")[views]
            raise ValueError(
                f"{self.name} must take {first}only settings with values: {error}."
            ) from None
        bound.apply_defaults()
        values = dict(list(bound.arguments.items())[views:])
        if self.is_compiled:
            for name, value in values.items():
                if not isinstance(value, bool | np.bool_):
                    what = f"In a compiled function, the setting {name} of {self.name}"
                    real_number(what, value, -_LARGEST_SETTING, _LARGEST_SETTING)
        return values

    def plain(self) -> Record | str:
        """Its record."""
        if not (self.is_users or self.settings):
            return self.name
        content: dict[str, Any] = {"function": self.name}
        if self.is_users:
            content["compiled"] = self.is_compiled
        if self.behaviour:
            content["behaviour"] = self.behaviour
        return Record.holding(self, {**content, **self.settings})

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{k}={each}" for k, each in self.settings.items())])


def known_functions(name: str) -> list[Any]:
    """All of this name that the user has given, or has in a plugin. The newest come first."""
    for plugin in loaded_plugins():
        for value in filter(callable, vars(plugin.module).values()):
            CarFunction.of(value)
    return list(reversed(_GIVEN[name].values()))


FunctionLike: TypeAlias = CarFunction | Callable[..., Any] | str | Mapping[str, Any] | None


def as_function(given: Any, option: str) -> CarFunction | None:
    """Take a function; NAME or FILE.py:NAME, each perhaps with :KEY=VALUE; or a record.

    Of these, only FILE.py:NAME runs a file.
    """
    if given is None or callable(given):
        return None if given is None else CarFunction.of(given)
    if isinstance(given, Mapping) and option == REWARD and "function" not in given:
        given = {"function": "dense", **given}
    if isinstance(given, Mapping) and isinstance(given.get("function"), str):
        settings = migrations.function_record(given)
        name = settings.pop("function")
        is_users = "compiled" in settings
        is_compiled = checked("compiled", settings.pop("compiled", False), bool)
        behaviour = checked("behaviour", settings.pop("behaviour", {}), dict) or None
        if not (is_users or name.isidentifier()):  # or its record would be read as FILE.py:NAME
            raise ValueError(f"Unknown {option} {name!r}. A table or a stored file runs no code.")
        code = given.function.code if isinstance(given, Record) and is_users else None
        return CarFunction(name, settings, is_users, is_compiled, code, behaviour)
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
