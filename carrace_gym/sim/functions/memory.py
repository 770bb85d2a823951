"""Each car in each race has its own copy of a plain function, with whatever that remembers."""

import functools
from typing import Any, Self

import cloudpickle

from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.functions.trials import Form, copy_of, for_one_race
from carrace_gym.sim.state.arrays import Integers


class Copies:
    """For `count` races. A function that holds its own env goes on seeing the `live` batch."""

    def __init__(self, function: CarFunction, form: Form, count: int, live: type) -> None:
        self._function, self._form, self._count, self._live = function, form, count, live
        self._by_car: dict[int, list[Any]] = {}

    def _new(self) -> Any:
        return for_one_race(self._function, self._form, (self._live,))

    def of(self, car: int) -> list[Any]:
        """By race."""
        if car not in self._by_car:
            self._by_car[car] = [self._new() for _ in range(self._count)]
        return self._by_car[car]

    def renew(self, races: Integers) -> None:
        for copies in self._by_car.values():
            for race in races.tolist():
                copies[race] = self._new()

    def set_settings(self, function: CarFunction) -> None:
        """They apply at once, and no memory is lost. A class gets them at its next instance."""
        has_changed, self._function = function is not self._function, function
        for copies in self._by_car.values() if has_changed else ():
            for race, own in enumerate(copies):
                if isinstance(own, functools.partial):
                    copies[race] = functools.partial(own.func, **function.settings)

    def __deepcopy__(self, memo: Any) -> Self:
        twin = type(self)(self._function, self._form, self._count, self._live)
        twin._by_car = {
            car: [copy_of(own, self._function, self._form, (self._live,)) for own in copies]
            for car, copies in self._by_car.items()
        }
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_by_car": cloudpickle.dumps(self._by_car)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _by_car=cloudpickle.loads(state["_by_car"]))
