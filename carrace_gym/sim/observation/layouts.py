"""The observation specs: the open field's or a circuit's, and what options add at its end."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.car.physics import LIMITS, USUAL_PHYSICS
from carrace_gym.sim.observation import circuit as on_circuit
from carrace_gym.sim.observation import field as observation
from carrace_gym.sim.observation.field import DISTANCE_LIMIT, SPEED_LIMIT
from carrace_gym.sim.presets import CIRCUIT_SENSORS
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import MOST_CARS, buffers_type
from carrace_gym.validation.checks import finite_array, unknown

_PLACE, _SPEED = (-DISTANCE_LIMIT, DISTANCE_LIMIT), (-SPEED_LIMIT, SPEED_LIMIT)
# The entries of each road point, of each near car and of the physics, with their bounds.
ROAD_POINT = {"ahead": _PLACE, "left": _PLACE, "width": (0.0, DISTANCE_LIMIT)}
NEAR_CAR = {
    "present": (0.0, 1.0),
    "ahead": _PLACE,
    "left": _PLACE,
    "speed_ahead": _SPEED,
    "speed_left": _SPEED,
}
_PHYSICS = {
    name: (least / USUAL_PHYSICS[name] - 1, most / USUAL_PHYSICS[name] - 1)
    for name, (least, most) in LIMITS.items()
}
_NAME = re.compile(
    r"(?:field|circuit-(\d\d?))(?:\+road-(\d\d?))?(?:\+cars-(\d))?(\+physics)?(?:\+added-(\d\d?))?"
)
MOST_ADDED, ADDED_LIMIT = 32, 1e6  # the entries of `observe`: how many, and how large


@dataclass(frozen=True)
class Layout:
    """What each entry of an observation is, and its bounds. Two are equal if their names are."""

    name: str
    description: str = field(compare=False)
    arguments: str = field(compare=False)  # how a user asks for it
    entries: tuple[str, ...] = field(compare=False)
    limits: Mapping[tuple[float, float], Sequence[int]] = field(compare=False)
    rangefinders: int = 0
    road_points: int = 0
    nearest_cars: int = 0
    observe_physics: bool = False
    added: int = 0  # by the function `observe`

    def __str__(self) -> str:
        return f"{self.description} ({len(self.entries)} entries)"

    @property
    def shape(self) -> tuple[int]:
        return (len(self.entries),)

    @functools.cached_property
    def base(self) -> "Layout":
        """The same without any added entries: what the simulator senses."""
        return self.with_added(0) if self.added else self

    def with_added(self, count: int) -> "Layout":
        sensors = self.rangefinders, self.road_points, self.nearest_cars, self.observe_physics
        return layout_of(*sensors, count)

    def fits(self, array: NDArray[Any]) -> bool:
        """Whether the array has the shape of one observation, or of a batch."""
        return self.shape in (array.shape, array.shape[1:])

    def begins_with(self, other: "Layout") -> bool:
        """Whether an agent that was made for `other` finds its observation at the start of this."""
        return self is other or self.entries[: len(other.entries)] == other.entries

    def options(self) -> dict[str, Any]:
        """The fields of `RaceConfig` that give it, besides a circuit."""
        more = ("road_points", "nearest_cars", "observe_physics")
        return {"rangefinders": self.rangefinders or None} | {k: getattr(self, k) for k in more}

    def span(self, prefix: str) -> slice:
        """Where the entries stand whose names begin so."""
        found = [index for index, name in enumerate(self.entries) if name.startswith(prefix)]
        return slice(found[0], found[-1] + 1) if found else slice(0, 0)

    @property
    def bounds(self) -> tuple[Observations, Observations]:
        high = np.ones(self.shape, np.float32)
        low = -high
        for (least, most), entries in self.limits.items():
            low[list(entries)], high[list(entries)] = least, most
        return low, high

    @property
    def buffers(self) -> np.dtype[np.void]:
        """The type of the record through which a compiled driver reads it."""
        return buffers_type(len(self.entries))


@functools.cache
def layout_of(
    rangefinders: int, road_points: int, nearest_cars: int, physics: bool, own: int, /
) -> Layout:
    """The open field's has no rangefinders."""
    if rangefinders:
        name, description = f"circuit-{rangefinders}", f"a circuit with {rangefinders} rangefinders"
        arguments = f"a circuit, and rangefinders={rangefinders}"
        entries, limits = on_circuit.entry_names(rangefinders), on_circuit.bounds(rangefinders)
    else:
        name, description, arguments = "field", "the open field", "no circuit"
        entries, limits = tuple(e.name.lower() for e in observation.Obs), dict(observation.BOUNDS)
    added = {
        f"road_{k}_{each}": ROAD_POINT[each] for k in range(road_points) for each in ROAD_POINT
    }
    added |= {f"near_{k}_{each}": NEAR_CAR[each] for k in range(nearest_cars) for each in NEAR_CAR}
    added |= {f"physics_{each}": _PHYSICS[each] for each in _PHYSICS if physics}
    added |= {f"added_{k}": (-ADDED_LIMIT, ADDED_LIMIT) for k in range(own)}
    for index, bounds in enumerate(added.values(), len(entries)):
        limits[bounds] = (*limits.get(bounds, ()), index)
    for value, suffix, words, option in (
        (road_points, f"road-{road_points}", f"{road_points} road points", "road_points"),
        (nearest_cars, f"cars-{nearest_cars}", f"the {nearest_cars} nearest cars", "nearest_cars"),
        (physics, "physics", "its physics", "observe_physics"),
    ):
        if value:
            name, description = f"{name}+{suffix}", f"{description} and {words}"
            arguments += f", and {option}={value}"
    if own:
        name, description = f"{name}+added-{own}", f"{description} and {own} added entries"
        arguments += ", and its function as observe"
    counts = rangefinders, road_points, nearest_cars, physics, own
    return Layout(name, description, arguments, (*entries, *added), limits, *counts)


FIELD_LAYOUT = layout_of(0, 0, 0, False, 0)
CIRCUIT_LAYOUTS = tuple(layout_of(count, 0, 0, False, 0) for count in on_circuit.RANGEFINDERS)
ROAD_LAYOUT = layout_of(on_circuit.RANGEFINDERS[0], *CIRCUIT_SENSORS.values(), False, 0)
USUAL_LAYOUTS = (FIELD_LAYOUT, *CIRCUIT_LAYOUTS, ROAD_LAYOUT)
# What every circuit's observation begins with: all up to the rangefinder that points ahead.
ANY_CIRCUIT = Layout(
    "circuit",
    "the start of any circuit's",
    "a circuit",
    CIRCUIT_LAYOUTS[0].entries[: on_circuit.WALLS + 1],
    {},
    rangefinders=on_circuit.RANGEFINDERS[0],
)


@functools.cache
def layout_named(name: str) -> Layout:
    """Take a `Layout.name`, such as circuit-7+road-8+cars-3+physics."""
    if match := _NAME.fullmatch(name):
        rays, road, cars, added = (int(count or 0) for count in match.group(1, 2, 3, 5))
        if _is_allowed(rays, road) and cars < MOST_CARS and added <= MOST_ADDED:
            return layout_of(rays, road, cars, bool(match[4]), added)
    usual = [layout.name for layout in USUAL_LAYOUTS]
    raise unknown("readings", name, [*usual, "or a name such as circuit-7+road-8+cars-3+physics"])


def _is_allowed(rays: int, road: int) -> bool:
    most_points = on_circuit.MOST_ROAD_POINTS if rays else 0
    return rays <= on_circuit.MOST_RANGEFINDERS and 0 <= road <= most_points


def layouts_of_width(width: int) -> Iterator[Layout]:
    """Every layout with this many entries, a usual one first. Their bounds tell them apart."""
    yield from (usual for usual in USUAL_LAYOUTS if usual.shape == (width,))
    counts = range(on_circuit.MOST_RANGEFINDERS + 1), range(MOST_CARS), (False, True)
    for rays, cars, physics in itertools.product(*counts):
        own = on_circuit.WALLS + 2 * rays if rays else observation.ENTRIES
        left = width - own - cars * len(NEAR_CAR) - physics * len(_PHYSICS)
        road, rest = divmod(left, len(ROAD_POINT))
        if not rest and _is_allowed(rays, road):
            yield layout_of(rays, road, cars, physics, 0)


def layouts_of_space(width: int, low: Any, high: Any) -> tuple[Layout, ...]:
    """The layout that has these bounds, or else the usual one of this width, or else none."""
    added = min(int(np.sum(np.equal(high, ADDED_LIMIT))), MOST_ADDED)
    for layout in layouts_of_width(width - added) if low is not None else ():
        if all(map(np.array_equal, layout.with_added(added).bounds, (low, high))):
            return (layout.with_added(added),)
    return tuple(usual for usual in USUAL_LAYOUTS if usual.shape == (width,))


def described(layouts: Iterable[Layout]) -> str:
    return " or ".join(str(layout) for layout in layouts if layout is not ANY_CIRCUIT)


def checked_observations(
    observations: Any, layouts: Sequence[Layout]
) -> tuple[Observations, Layout]:
    """A float32 copy of one observation or a batch, and the first of `layouts` that it fits.

    Of the usual circuit env's observation, it takes the start that a layout wants.
    """
    array = finite_array("An observation", observations, limit=1e6)
    for layout in layouts:
        if layout.fits(array):
            return array.astype(np.float32), layout
    for layout in filter(ROAD_LAYOUT.begins_with, layouts) if ROAD_LAYOUT.fits(array) else ():
        return array[..., : len(layout.entries)].astype(np.float32, order="C"), layout
    if others := [each for each in USUAL_LAYOUTS if each.fits(array)]:
        raise ValueError(
            f"This is the observation of {described(others)}, and this was made for that of "
            f"{described(layouts)}."
        )
    if ANY_CIRCUIT in layouts and array.ndim in (1, 2) and array.shape[-1:] > ANY_CIRCUIT.shape:
        return array[..., : len(ANY_CIRCUIT.entries)].astype(np.float32, order="C"), ANY_CIRCUIT
    width = len(layouts[0].entries)
    advice = f" If options have added entries at its end, give observation[..., :{width}]."
    raise ValueError(
        f"An observation must have shape ({width},), or (n, {width}) for a batch, "
        f"not {array.shape}.{advice * (array.shape[-1:] > (width,))}"
    )
