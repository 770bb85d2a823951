"""Trying a user's function on the sample races, so that nothing has to be read from its code."""

import contextlib
import functools
import io
import itertools
import random
import reprlib
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.jit.functions import quoted_line
from carrace_gym.runtime.copies import independent_copy, is_changed_by, uncopied_memory
from carrace_gym.sim.functions.records import ENTRIES, CarFunction
from carrace_gym.sim.functions.samples import sample_steps
from carrace_gym.sim.observation.layouts import MOST_ADDED, Layout
from carrace_gym.sim.state.arrays import Numbers

# These are no memory: with a copy of one, every race would draw the same numbers.
_RANDOM_STREAMS = (np.random.Generator, np.random.RandomState, random.Random)
_STEPS_BETWEEN_LOOKS = 97  # a count that has gone back to 0 by the end still shows on the way


@dataclass(frozen=True)
class Form:
    """How a function is called, and what it returns."""

    layout: Layout
    views: int  # 2 for (before, after)
    has_info: bool = True
    count: int = 1  # of the numbers that it returns
    terms: tuple[str, ...] = ()  # their names, if they are a reward's; with none, any are summed

    @classmethod
    def of(cls, role: str, layout: Layout) -> "Form":
        """`layout` is the learner's, with any added entries."""
        return cls(layout.base, 1, count=layout.added) if role == ENTRIES else cls(layout.base, 2)

    def numbers_in(self, result: Any) -> Any:
        """A result, with any named terms in their order."""
        named = _by_name(result) if self.views == 2 else None
        if not self.terms:
            return result if named is None else sum(named.values())
        if named is None or named.keys() != set(self.terms):
            raise ValueError("Its terms have changed.")
        return [named[name] for name in self.terms]

    @property
    def steps(self) -> list[list[tuple[Any, ...]]]:
        return sample_steps(self.layout, self.views, self.has_info)


def _by_name(result: Any) -> Any:
    """The terms of a dict or a named tuple, or None."""
    if isinstance(result, tuple) and hasattr(result, "_asdict"):
        return result._asdict()
    return result if isinstance(result, Mapping) else None


class Trial(NamedTuple):
    results: Numbers  # a row for each step of the sample races; NaN where it failed
    errors: dict[int, Exception]  # by row

    def first_error(self, files: Collection[str]) -> str:
        """What it raised first, and its last line in one of these files; or nothing."""
        for error in self.errors.values():
            frames = traceback.extract_tb(error.__traceback__)
            if own := [frame for frame in frames if frame.filename in files]:
                return (
                    f" As plain Python, in a sample race, it raises {type(error).__name__}: "
                    f"{error}\n{quoted_line(own[-1].filename, own[-1].lineno)}"
                )
        return ""


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """What a function prints or warns of in a trial is about no race of the user's."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield


@functools.lru_cache(64)
def _remembers(function: CarFunction, layout: Layout, views: int, has_info: bool) -> bool:
    races = sample_steps(layout, views, has_info)
    steps = itertools.chain(*races)

    def use(twin: Any) -> None:
        for step in itertools.islice(steps, _STEPS_BETWEEN_LOOKS):
            with contextlib.suppress(Exception):
                twin(*step)

    with quietly():
        times = sum(map(len, races)) // _STEPS_BETWEEN_LOOKS
        return is_changed_by(use, function.bound, lambda e: isinstance(e, _RANDOM_STREAMS), times)


def for_one_race(function: CarFunction, form: Form, shared: tuple[type, ...] = ()) -> Any:
    """A new instance of a class, or else a copy."""
    if culprit := uncopied_memory(function.code):
        raise ValueError(
            f"{culprit} assigns to a global variable, which all races of {function.name} would "
            "share. Keep it in an attribute of self, or import that function by its name."
        )
    if isinstance(function.code, type):
        return function.bound()
    return copy_of(function.bound, function, form, shared)


def copy_of(own: Any, function: CarFunction, form: Form, shared: tuple[type, ...]) -> Any:
    """Of a function, or of a race's copy of it: with its own attributes, closure and defaults.

    It gets its own globals only if it is seen to change something. Otherwise they may be large, or
    the user may change them.
    """
    with_globals = _remembers(function, form.layout, form.views, form.has_info)
    try:
        return independent_copy(own, with_globals, (*_RANDOM_STREAMS, *shared))
    except Exception as error:  # copying raises whatever an object's own methods do
        raise ValueError(
            f"Each race needs its own copy of {function.name}, which cannot be copied: {error}. "
            "Keep what the races share in a global variable, or give a class."
        ) from error


def trial_of(new_function: Callable[[], Any], form: Form, *arguments: Any) -> Trial:
    """`new_function` gives the function for each race. The `arguments` follow the views."""
    results = np.full((sum(map(len, form.steps)), form.count), np.nan)
    errors = {}
    rows = itertools.count()
    with quietly():
        for race in form.steps:
            function = new_function()
            for step, row in zip(race, rows, strict=False):
                try:
                    results[row] = form.numbers_in(function(*step, *arguments))
                except Exception as error:
                    errors[row] = error
    return Trial(np.where(np.isfinite(results), results, np.nan), errors)


def tried(function: CarFunction, form: Form) -> Trial:
    return trial_of(functools.partial(for_one_race, function, form), form)


def _first_result(function: CarFunction, form: Form) -> Any:
    """If it raises at every step, so does this."""
    errors = []
    with quietly():
        own = for_one_race(function, form)
        for step in form.steps[1]:
            try:
                return own(*step)
            except Exception as error:
                errors.append(error)
    raise errors[0]


@functools.lru_cache(64)
def terms_of(reward: CarFunction, layout: Layout) -> tuple[str, ...]:
    """The names in its first result, if it has any."""
    try:
        named = _by_name(_first_result(reward, Form(layout.base, 2))) if reward.is_users else None
    except Exception:  # a race will show that
        return ()
    if named is not None and not (
        named and all(isinstance(k, str) and k[:1] not in "_" for k in named)
    ):
        raise ValueError(
            f"reward={reward.name} needs at least one term, and its terms need names such as "
            "'pace', with no _ in front."
        )
    return tuple(named or ())


def entries_added_by(observe: CarFunction, layout: Layout) -> int:
    """By its first result."""
    entries = _first_result(observe, Form(layout.base, 1))
    array = np.asarray(entries, object)
    if array.ndim > 1 or not 0 < array.size <= MOST_ADDED or entries is None:
        raise ValueError(
            f"observe={observe.name} must return a number, or a tuple of up to {MOST_ADDED}; not "
            f"{reprlib.repr(entries)}."
        )
    return array.size
