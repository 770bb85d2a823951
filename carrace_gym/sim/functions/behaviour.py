"""Between processes, a function is known by its behaviour: what it returns on the sample races."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from carrace_gym.sim.functions.records import ENTRIES, CarFunction, Record, known_functions
from carrace_gym.sim.functions.trials import Form, entries_added_by, tried
from carrace_gym.sim.observation.layouts import Layout, layout_named
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import checked

# For each number that is returned: two weighted means, of its value and of its size. None if it
# is random.
Summary: TypeAlias = Sequence[Sequence[float] | None]

_ROUNDING = 1e-7  # as a share of the size: a function may work in float32
_FAILED = np.pi  # in place of a result
_STAGES = (0.0, 0.1, 0.5, 1.0)  # of a run, for a reward that follows a schedule


def _means(results: Numbers) -> Numbers:
    weights = 1 + np.sin(np.arange(len(results))) / 2
    values = np.nan_to_num(np.arcsinh(results), nan=_FAILED)  # so that no large value hides others
    return np.average(np.stack([values, np.abs(values)], axis=-1), axis=0, weights=weights)


def summary_of(results: Callable[[], Numbers]) -> Summary:
    first, again = _means(results()), _means(results())
    return [
        [float(f"{mean:.9g}") for mean in one] if np.array_equal(one, other) else None
        for one, other in zip(first, again, strict=True)
    ]


def fits(results: Numbers, stored: object) -> bool:
    """Whether they have the `Summary` that a file has stored, within rounding."""
    summary = checked("behaviour", stored, tuple[tuple[float, ...] | None, ...])
    return len(summary) == results.shape[1] and all(
        then is None or np.allclose(now, then, rtol=0, atol=_ROUNDING * now[1])
        for now, then in zip(_means(results), summary, strict=True)
    )


def _results(function: CarFunction, role: str, layout: Layout) -> Numbers:
    if role == ENTRIES:
        layout = layout.with_added(entries_added_by(function, layout))
    stages = [function.changed(training_done=done) for done in _STAGES]
    forms = stages if function.follows_a_schedule(role) else [function]
    return np.hstack([tried(each, Form.of(role, layout)).results for each in forms])


def recorded(function: CarFunction, role: str, layout: Layout) -> Record | str:
    """Its record, with its behaviour as it is now."""
    summary = summary_of(lambda: _results(function, role, layout))
    behaviour = {"readings": layout.base.name, "results": summary}
    return dataclasses.replace(function, behaviour=behaviour).plain()


def behaves_as_recorded(function: CarFunction, role: str) -> bool:
    if function.behaviour is None:
        return True
    layout = layout_named(checked("readings", function.behaviour.get("readings"), str))
    try:
        results = _results(function, role, layout)
    except Exception:  # it does not even take the same arguments
        return False
    return fits(results, function.behaviour.get("results"))


def _is_fully_recorded(function: CarFunction) -> bool:
    return function.behaviour is not None and None not in function.behaviour["results"]


def found(function: CarFunction, role: str) -> CarFunction:
    """A user's function with its code, which behaves as its record says; or else an error.

    A record that was read from a file finds only what the user has given in this process, or has in
    a Python file that they have named.
    """
    name = function.name
    known = [function.code] if function.code is not None else known_functions(name)
    candidates = (dataclasses.replace(function, code=code) for code in known if function.is_users)
    fitting = (each for each in candidates if behaves_as_recorded(each, role))
    first = next(fitting, None)
    if first is None:
        state = "has been changed since" if known else "has not been given"
    elif _is_fully_recorded(function) or next(fitting, None) is None:
        return first
    else:
        state = "cannot be told from another here that has its name"
    other_way = f" Or give an agent the function: load_agent(path, observe={name})."
    raise ValueError(
        f"This was made with {role}={name}, a function that {state}, and a stored file runs no "
        "code. Name the file that has it as it was, with --plugin or load_plugin; a run keeps a "
        f"copy under inputs/.{other_way if role == ENTRIES else ''}"
    )
