"""`compiled`: asking for a function of `Readings` to run inside the simulator."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.table import add_family
from carrace_gym.agents.function_family import family_of
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.validation.checks import whole_number


@functools.lru_cache(256)
def as_controller(driver: CarFunction) -> Controller:
    return Controller(family_of(driver, 0))


class Compiled(CarFunction):
    """A function that is compiled when it is first used. As a driver, it is an agent too."""

    def predict(self, observation: Any, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        return as_controller(self).predict(observation, *arguments, **options)


def compiled(function: Callable[..., Any], genes: int | None = None, **settings: Any) -> Any:
    """Run a function of `Readings` inside the simulator, as fast as the built-in ones.

    numba compiles it, with the plain functions that it calls. It may use numbers, tuples, `math`
    and numpy's scalar functions.

    Args:
        function: A `reward`, `observe` or `end_when`; or a driver, `drive(seen)`.
        genes: For `drive(seen, genome)`, the length of the genome.
        settings: Values for its keyword arguments. `changed(...)` gives others, with no compiling.

    Returns:
        What to give in the function's place. With `genes`, a family that has the function's name.
    """
    own = Compiled.of(function, is_compiled=True).changed(**settings)
    if not isinstance(own.code, FunctionType):
        raise TypeError(f"Only a function can be compiled, not a {type(own.code).__name__}.")
    if genes is None:
        return own
    family = family_of(own, whole_number("genes", genes, 1, 1_000_000))
    add_family(type(family))
    return family
