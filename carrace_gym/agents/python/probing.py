"""Trying a copy of a Python agent on sample observations, to find how it can be run."""

import copy
import functools
import io
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.table import SCRIPTED
from carrace_gym.agents.interface import StateWatch
from carrace_gym.jit.functions import names_in
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.config import example_config
from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import DRIVER, OPPONENT, OWN

_SAMPLE_STEPS = 120  # enough for both cars to score


@functools.cache
def sample_observations(layout: Layout) -> Observations:
    """What a scripted driver sees in the first steps of a duel: (steps, entries)."""
    batch = RaceBatch(example_config(layout), 1, is_metered=False)
    batch.set_up(batch.every_race, batch.seeds, taken=np.ones((1, 1), np.bool_))
    driver, table = Controller(SCRIPTED[batch.ground.opponents[0]]()), np.zeros(1, DRIVER)
    own = next(filter(layout.begins_with, driver.family.layouts))
    table["code"], table["parameters"] = driver.addresses(own)
    batch.buffers(OWN)["driver"] = batch.buffers(OPPONENT)["driver"] = 0
    samples = np.zeros((_SAMPLE_STEPS, len(layout.entries)), np.float32)  # added entries stay 0
    for row in samples:
        row[: len(layout.base.entries)] = batch.observe_as(OWN, layout, None)
        batch.advance((table, table))
    samples.flags.writeable = False
    return samples


def independent_copy(code: Any) -> Any:
    """A deep copy. That of a function has its own closure, and its own copies of its globals."""
    if not isinstance(code, FunctionType):
        return copy.deepcopy(code)
    namespace, memo = dict(code.__globals__), dict[int, Any]()

    def copied(value: Any) -> Any:
        if id(value) in memo or isinstance(value, ModuleType):
            return memo.get(id(value), value)
        if isinstance(value, CellType):
            memo[id(value)] = CellType()
            memo[id(value)].cell_contents = copied(value.cell_contents)
        elif isinstance(value, FunctionType) and value.__globals__ is code.__globals__:
            cells = tuple(map(copied, value.__closure__ or ()))
            twin = memo.setdefault(
                id(value), FunctionType(value.__code__, namespace, closure=cells)
            )
            for part in ("__defaults__", "__kwdefaults__", "__dict__"):
                setattr(twin, part, copy.deepcopy(getattr(value, part), memo))
            for name in names_in(value.__code__) & namespace.keys():
                namespace[name] = copied(code.__globals__[name])
        else:
            return copy.deepcopy(value, memo)
        return memo[id(value)]

    return copied(code)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: Any) -> int | None:
        """These keep their memory in `state`. What else a call changes in them is only a cache."""
        is_a_model = type(value).__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        return 0 if is_a_model or isinstance(value, Controller | StateWatch) else None


def _contents_of(subject: Any) -> bytes:
    _Pickler(stored := io.BytesIO()).dump(subject)
    return stored.getvalue()


def is_changed_by(use: Callable[[Any], object], subject: Any) -> bool:
    """Whether `subject` keeps anything from being used. What cannot be copied counts as unchanged.

    A copy is used, so `subject` itself stays as it is.
    """
    try:
        twin = independent_copy(subject)
        before = _contents_of(twin)
    except Exception:  # pickling raises whatever an object's own methods do
        return False
    use(twin)
    return bool(_contents_of(twin) != before)
