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
from carrace_gym.jit.compile import driver_callback, inline, variant
from carrace_gym.jit.functions import compilable, constants_of
from carrace_gym.jit.intrinsics import Floats, array_at, skip_floats
from carrace_gym.jit.views import numbers_as, settings_at, view_of
from carrace_gym.sim.car.actions import ACTIONS, BY_STICKS, DRIVE, KEYS, STEER, STICKS, ActionSpec
from carrace_gym.sim.functions.callbacks import is_ours, with_kinds_of_settings
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.observation.circuit import MOST_ROAD_POINTS, RANGEFINDERS
from carrace_gym.sim.observation.layouts import MOST_ADDED, Layout, layout_of
from carrace_gym.sim.observation.readings import compiled_view, sample_view
from carrace_gym.sim.state.blocks import MOST_CARS, Buffers


@dataclass(frozen=True)
class FunctionFamily(Family):
    """`function` takes the readings, then the genome if it has `genes`, and then the fields."""

    function: ClassVar[Any]

    @property
    def is_built_in(self) -> bool:
        return is_ours(self.function)

    @property
    def _values(self) -> list[Any]:
        return [getattr(self, field.name) for field in dataclasses.fields(self)]

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        return np.concatenate([np.array(self._values, np.float64).view(np.float32), genome])

    def code_address(self, layout: Layout) -> int:
        frozen = self.outside_values and self.outside_values()
        fixed = self.function, frozen, layout, self.genes, self.actions
        make = functools.partial(_compiled, *fixed)
        return int(with_kinds_of_settings(self.function, self._values, make).address)

    @property
    def outside_values(self) -> Callable[[], object] | None:
        return None if self.is_built_in else _constants_of(self.function)


_constants_of = functools.cache(constants_of)


@functools.cache
def _compiled(
    function: Any,
    constants: object,
    layout: Layout,
    genes: int,
    actions: ActionSpec,
    kinds: tuple[type, ...],
) -> Any:
    read = view_of(compiled_view(function, layout, has_info=False), len(layout.entries))
    call, settings_of, first_gene = compilable(function), settings_at(kinds), 2 * len(kinds)
    by_sticks, is_checked = actions is STICKS, not is_ours(function)
    wanted = "(drive, steer)" if by_sticks else "one action"
    numbers = numbers_as(np.float64, 1 + by_sticks, f"It must always return {wanted}")

    def with_genome(floats: Floats) -> Any:
        return (array_at(skip_floats(floats, first_gene), genes),) + settings_of(floats)  # noqa: RUF005

    arguments_at = inline(with_genome) if genes else settings_of

    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        arguments, wrong = arguments_at(parameters), buffers.wrong_action
        buffers.wrong_action = RAISED  # it stays, if the function raises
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

    name = digest(function.__module__, function.__name__, layout.name)
    return driver_callback(variant(name, drive), layout.buffers, cached=not is_checked)


def family_of(driver: CarFunction, genes: int) -> FunctionFamily:
    """A user's function as a family, which takes any observation."""
    settings = driver.all_settings(1 + (genes > 0))
    actions = _actions_of(driver, genes)
    namespace = {
        "name": driver.name,
        "function": staticmethod(driver.code),
        "genes": genes,
        "layouts": (),
        "actions": actions,
    }
    for name in settings.keys() & {*namespace, *dir(FunctionFamily)}:
        raise ValueError(f"A driver's setting cannot be called {name}.")
    fields: list[Any] = [(name, Any, value) for name, value in settings.items()]
    kind = dataclasses.make_dataclass(
        driver.name, fields, bases=(FunctionFamily,), namespace=namespace, frozen=True
    )
    kind.__module__ = str(driver.code.__module__)
    return kind()  # type: ignore[no-any-return]


def _actions_of(driver: CarFunction, genes: int) -> ActionSpec:
    """By what it gives on the first observation that it can read."""
    genome = [np.ones(genes, np.float32)] * (genes > 0)
    for added, rays in itertools.product(range(MOST_ADDED + 1), (0, *RANGEFINDERS)):
        layout = layout_of(rays, MOST_ROAD_POINTS * (rays > 0), MOST_CARS - 1, True, added)
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            chosen = driver(sample_view(layout, has_info=False), *genome)
            return STICKS if np.shape(chosen) == STICKS.shape else KEYS
    return KEYS
