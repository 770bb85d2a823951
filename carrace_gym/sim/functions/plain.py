"""Calling a plain function for a kernel. Each car in each race has its own copy of it."""

import dataclasses
import functools
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from carrace_gym.runtime.copies import independent_copy
from carrace_gym.sim.functions.records import ENTRIES, CarFunction
from carrace_gym.sim.functions.trials import Form, copy_of, for_one_race
from carrace_gym.sim.observation.readings import INFO, Readings
from carrace_gym.sim.state.blocks import LANES, Records

_NUMBERS = (float, int)


@dataclass(slots=True)
class Memory:
    """What the function has of one car in one race."""

    function: Callable[..., Any]  # its own copy
    starts: float  # as the lane counts them, so that a new race shows
    view: Readings | None = None  # the last
    frame: float = -1  # of the last added entries
    entries: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle takes neither a lambda nor a closure.
        fields = [getattr(self, field.name) for field in dataclasses.fields(self)]
        return _memory_from, (cloudpickle.dumps(fields),)


def _memory_from(stored: bytes) -> Memory:
    return Memory(*cloudpickle.loads(stored))


Memories = dict[tuple[int, int], Memory]  # by car and race


class PlainCalls:
    """A function that holds its own env goes on seeing the `live` batch, and not a copy."""

    def __init__(self, role: str, function: CarFunction, form: Form, live: type) -> None:
        self._role = role
        self._function = function
        self._form = form
        self._live = (live,)
        self._view = Readings.maker(form.layout, has_info=True)
        self._frame = len(form.layout.entries) + INFO.index("steps")  # its place in a view
        self.memories: Memories = {}

    def link(self, kept: Records) -> object:
        """`kept` is where the callback leaves the views and takes the results.

        Returns what the callback calls, which must be kept alive.
        """
        self._values = [[[row.data for row in car] for car in block] for block in kept["values"]]
        self._results = [[car.data for car in block] for block in kept["results"]]
        call = self._add if self._role == ENTRIES else self._judge
        kept["python"] = id(call)
        return call

    def _judge(self, car: int, first_race: int, start: int, stop: int, moved: int) -> None:
        """For one car in some lanes of a block, of which the set `moved` have."""
        block = first_race // LANES
        rows, results = self._values[block][car], self._results[block][car]
        for lane in range(start, stop):
            values = rows[lane].tolist()
            memory = self._memory_of((car, first_race + lane), values[-1])
            before = memory.view
            after = memory.view = self._view(values)
            if moved >> lane & 1:
                result = memory.function(before, after)
                if isinstance(result, _NUMBERS) and not self._form.terms:
                    results[0, lane] = result
                else:
                    for term, value in enumerate(self._numbers(result)):
                        results[term, lane] = value

    def _add(self, car: int, first_race: int, start: int, stop: int, _moved: int) -> None:
        """The same for added entries. A function may remember, so it sees each frame just once."""
        block = first_race // LANES
        rows, results = self._values[block][0], self._results[block][0]
        for lane in range(start, stop):
            values = rows[lane].tolist()
            memory = self._memory_of((car, first_race + lane), values[-1])
            if memory.frame != values[self._frame]:
                memory.entries = self._numbers(memory.function(self._view(values)))
                memory.frame = values[self._frame]
            for entry, value in enumerate(memory.entries):
                results[entry, lane] = value

    def _memory_of(self, place: tuple[int, int], starts: float) -> Memory:
        memory = self.memories.get(place)
        if memory is None or memory.starts != starts:
            function = for_one_race(self._function, self._form, self._live)
            memory = self.memories[place] = Memory(function, starts)
        return memory

    def _numbers(self, result: Any) -> list[float]:
        """None becomes NaN, which the callback refuses."""
        count, terms = self._form.count, self._form.terms
        try:
            listed = self._form.numbers_in(result) if terms else result
            numbers: list[float] = np.array(listed, np.float64).reshape(count).tolist()
        except (TypeError, ValueError):
            wanted = f"{count} numbers" if count > 1 else "one number"
            wanted = (
                f"a number for each of {', '.join(terms)}, and no other term" if terms else wanted
            )
            raise ValueError(
                f"{self._role}={self._function.name} must always return {wanted}, but it returned "
                f"{reprlib.repr(result)}."
            ) from None
        return numbers

    def set_settings(self, function: CarFunction) -> None:
        """They apply at once, and no memory is lost. A class gets them at its next instance."""
        if function is self._function:
            return
        self._function = function
        for memory in self.memories.values():
            if isinstance(memory.function, functools.partial):
                memory.function = functools.partial(memory.function.func, **function.settings)

    def copied(self, memories: Memories, copies: int = 1) -> Memories:
        """Several `copies` of the first race's go to as many races."""
        twins = {}
        for later in range(copies):
            functions = self._copies_of([each.function for each in memories.values()])
            for ((car, race), each), function in zip(memories.items(), functions, strict=True):
                twins[car, race + later] = dataclasses.replace(each, function=function)
        return twins

    def _copies_of(self, functions: list[Callable[..., Any]]) -> list[Callable[..., Any]]:
        if isinstance(self._function.code, type):  # an instance may have made a random generator
            return list(independent_copy(functions, False, self._live))
        return [copy_of(each, self._function, self._form, self._live) for each in functions]

    def __deepcopy__(self, memo: dict[int, Any]) -> "PlainCalls":
        twin = PlainCalls(self._role, self._function, self._form, *self._live)
        twin.memories = self.copied(self.memories)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_values": None, "_results": None}
