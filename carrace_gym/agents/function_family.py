"""Drivers that are functions of a car's `Readings`, compiled. Ours are written as a user's are."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.family import RAISED, Family, Genome
from carrace_gym.jit.cache import digest
from carrace_gym.jit.compile import Callback, driver_callback, inline, variant
from carrace_gym.jit.intrinsics import Floats, array_at, skip_floats
from carrace_gym.jit.views import settings_at, view_of
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, KEYS, STEER, STICKS, ActionSpec
from carrace_gym.sim.functions.compiling import (
    CompiledFunction,
    compiled_function,
    plain_trial,
    sample_genome,
)
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.functions.samples import sample_observations
from carrace_gym.sim.functions.trials import Form, Trial, quietly
from carrace_gym.sim.observation.circuit import RANGEFINDERS
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT, MOST_ADDED, Layout, longest_layout
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.sim.state.blocks import Buffers


@dataclass(frozen=True)
class FunctionFamily(Family):
    """`function` takes the readings, then the genome if it has `genes`, and then the fields."""

    function: ClassVar[Any]

    @property
    def code(self) -> Callable[..., object]:
        return self.function  # type: ignore[no-any-return]

    @functools.cached_property
    def _with_settings(self) -> CarFunction:
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return CarFunction(self.title, settings, code=self.function)

    def _form(self, layout: Layout) -> Form:
        return Form(layout, views=1, has_info=False, count=2 if self.actions is STICKS else 1)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        values = np.array(list(self._with_settings.settings.values()), np.float64)
        return np.concatenate([values.view(np.float32), genome])

    def code_address(self, layout: Layout) -> int:
        function, values = self._with_settings, list(self._with_settings.settings.values())
        compiled = compiled_function(function, self._form(layout), values, self.genes)
        return int(_driver(compiled, self.genes).address)

    def trial(self, genome: Genome, layout: Layout) -> Trial:
        return plain_trial(self._with_settings, self._form(layout), genome)


@functools.cache
def _driver(function: CompiledFunction, genes: int) -> Callback:
    layout, call, numbers = function.form.layout, function.call, function.numbers
    by_sticks, is_checked = function.form.count == 2, not function.is_ours
    read = view_of(function.view, len(layout.entries))
    settings_of, first_gene = settings_at(function.kinds), 2 * len(function.kinds)

    def with_genome(floats: Floats) -> tuple[object, ...]:
        return (array_at(skip_floats(floats, first_gene), genes),) + settings_of(floats)  # noqa: RUF005

    arguments_at = inline(with_genome) if genes else settings_of

    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        arguments, wrong = arguments_at(parameters), buffers.wrong_action
        for lane in range(start, stop):
            chosen = numbers(call(read(buffers.observation, lane, ()), *arguments))
            if by_sticks:
                buffers.sticks[DRIVE, lane], buffers.sticks[STEER, lane] = chosen[0], chosen[-1]
                buffers.action[lane] = BY_STICKS
                wrong = wrong if abs(chosen[0] + chosen[-1]) < np.inf else RAISED
            else:
                is_a_key = (
                    (chosen[0] >= 0) & (chosen[0] < ACTIONS) & (np.floor(chosen[0]) == chosen[0])
                )
                buffers.action[lane] = chosen[0] if is_a_key or not is_checked else 0
                wrong = wrong if is_a_key or not is_checked else RAISED
        buffers.wrong_action = wrong

    code = function.frozen.function
    name = digest(code.__module__, code.__name__, layout.name)
    return driver_callback(variant(name, drive), layout.buffers, cached=not is_checked)


def family_of(driver: CarFunction, genes: int) -> FunctionFamily:
    """A user's function as a family, which takes any observation."""
    settings = driver.all_settings(1 + (genes > 0))
    layout, actions = _first_use_of(driver, genes)
    namespace = {
        "name": driver.name,
        "function": staticmethod(driver.code),
        "genes": genes,
        "layouts": (),
        "sample_layout": layout,
        "actions": actions,
    }
    if taken := settings.keys() & {*namespace, *dir(FunctionFamily)}:
        raise ValueError(f"A driver's setting cannot be called {min(taken)}.")
    fields: list[Any] = [(name, Any, value) for name, value in settings.items()]
    kind = dataclasses.make_dataclass(
        driver.name, fields, bases=(FunctionFamily,), namespace=namespace, frozen=True
    )
    kind.__module__ = str(driver.code.__module__)
    return kind()  # type: ignore[no-any-return]


def _first_use_of(driver: CarFunction, genes: int) -> tuple[Layout, ActionSpec]:
    """The first observation that it can read, and the kind of action that it gives there."""
    genome = [sample_genome(genes)] if genes else []
    for added, rays in itertools.product(range(MOST_ADDED + 1), (0, *RANGEFINDERS)):
        layout = longest_layout(rays, added)
        for observation in sample_observations(layout)[::-10]:
            with contextlib.suppress(Exception), quietly():
                chosen = driver(Readings(observation, layout), *genome)
                return layout, STICKS if np.shape(chosen) == STICKS.shape else KEYS
    return FIELD_LAYOUT, KEYS
