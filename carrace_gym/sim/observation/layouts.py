"""The observation specs: the open field's or a circuit's, and what options add at its end."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.observation import circuit as on_circuit
from carrace_gym.sim.observation.field import (
    DISTANCE_LIMIT,
    DISTANCE_UNIT,
    SPEED_LIMIT,
    SPIN_LIMIT,
    Obs,
)
from carrace_gym.sim.observation.optional import SENSORS, sensors_on
from carrace_gym.sim.presets import CIRCUIT_SENSORS
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.sim.state.blocks import buffers_type
from carrace_gym.validation.checks import finite_array, unknown

_NAME = re.compile(r"(?:field|circuit-(\d\d?))((?:\+[a-z]+(?:-\d\d?)?)*)")
MOST_ADDED, ADDED_LIMIT = 32, 1e6  # the entries of `observe`: how many, and how large

# The least and the most of the entries, on either ground, that do not lie from -1 to 1.
_LIMITS = {
    ("waypoint_distance", "next_distance", "other_distance"): (0.0, DISTANCE_LIMIT),
    ("other_to_waypoint", "mean_width"): (0.0, DISTANCE_LIMIT),
    ("x", "y"): (-DISTANCE_LIMIT, DISTANCE_LIMIT),
    ("speed", "speed_left", "other_speed_ahead", "other_speed_left"): (-SPEED_LIMIT, SPEED_LIMIT),
    ("spin",): (-SPIN_LIMIT, SPIN_LIMIT),
    ("mean_bend",): (0.0, on_circuit.MOST_BEND),
    ("scored", "other_scored", "other_present"): (0.0, 1.0),
}


@dataclass(frozen=True)
class Layout:
    """What each entry of an observation is, and its bounds. Two are equal if their names are."""

    name: str
    description: str = field(compare=False)
    arguments: str = field(compare=False)  # how a user asks for it
    entries: tuple[str, ...] = field(compare=False)
    limits: tuple[tuple[float, float], ...] = field(compare=False)  # each entry's least and most
    rangefinders: int = 0
    counts: Mapping[str, int] = field(default_factory=dict, compare=False)  # by sensor's option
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
        return layout_of(self.rangefinders, count, **self.counts)

    def fits(self, array: NDArray[Any]) -> bool:
        """Whether the array has the shape of one observation, or of a batch."""
        return self.shape in (array.shape, array.shape[1:])

    def begins_with(self, other: "Layout") -> bool:
        """Whether an agent that was made for `other` finds its observation at the start of this."""
        return self is other or self.entries[: len(other.entries)] == other.entries

    def options(self) -> dict[str, Any]:
        """The fields of `RaceConfig` that give it, besides a circuit."""
        options: dict[str, Any] = {"rangefinders": self.rangefinders or None}
        for sensor in SENSORS:
            count = self.counts.get(sensor.option, 0)
            options[sensor.option] = count if sensor.most > 1 else bool(count)
        return options

    def span(self, prefix: str) -> slice:
        """Where the entries stand whose names begin so."""
        found = [index for index, name in enumerate(self.entries) if name.startswith(prefix)]
        return slice(found[0], found[-1] + 1) if found else slice(0, 0)

    @property
    def bounds(self) -> tuple[Observations, Observations]:
        low, high = np.array(self.limits, np.float32).T.copy()
        return low, high

    @property
    def buffers(self) -> np.dtype[np.void]:
        """The type of the record through which a compiled driver reads it."""
        return buffers_type(len(self.entries))


def ground_name(rangefinders: int) -> str:
    return "circuit" if rangefinders else "field"


def layout_of(rangefinders: int, added: int = 0, **counts: int) -> Layout:
    """The open field's has no rangefinders. `counts` are the options of `SENSORS`."""
    return _layout(rangefinders, added, *(int(counts.get(each.option, 0)) for each in SENSORS))


def longest_layout(rangefinders: int, added: int) -> Layout:
    """With all that the optional sensors can add."""
    sensors = sensors_on(ground_name(rangefinders))
    return layout_of(rangefinders, added, **{each.option: each.most for each in sensors})


def _entries_of_ground(rangefinders: int) -> dict[str, tuple[float, float]]:
    """Those that no option adds, each with its least and its most."""
    members = list(on_circuit.CircuitObs)[: on_circuit.WALLS] if rangefinders else list(Obs)
    entries = {}
    for name in (member.name.lower() for member in members):
        fitting = (limits for names, limits in _LIMITS.items() if name in names)
        entries[name] = next(fitting, (-1.0, 1.0))
    for kind, ray in itertools.product(("wall", "car"), range(rangefinders)):
        entries[f"{kind}_{ray}"] = 0.0, on_circuit.RANGE / DISTANCE_UNIT
    return entries


@functools.cache
def _layout(rangefinders: int, added: int, *counts: int) -> Layout:
    if rangefinders:
        name = f"circuit-{rangefinders}"
        description = f"a circuit with {rangefinders} rangefinders"
        arguments = f"a circuit, and rangefinders={rangefinders}"
    else:
        name, description, arguments = "field", "the open field", "no circuit"
    entries = _entries_of_ground(rangefinders)
    by_option = {}
    for sensor, count in zip(SENSORS, counts, strict=True):
        by_option[sensor.option] = count
        if count:
            entries |= sensor.limits_for(count)
            name += f"+{sensor.label}-{count}" if sensor.most > 1 else f"+{sensor.label}"
            description += f" and {sensor.words.format(count)}"
            arguments += f", and {sensor.option}={count if sensor.most > 1 else True}"
    if added:
        entries |= {f"added_{index}": (-ADDED_LIMIT, ADDED_LIMIT) for index in range(added)}
        name += f"+added-{added}"
        description += f" and {added} added entries"
        arguments += ", and its function as observe"
    names, limits = zip(*entries.items(), strict=True)
    return Layout(name, description, arguments, names, limits, rangefinders, by_option, added)


FIELD_LAYOUT = layout_of(0)
CIRCUIT_LAYOUTS = tuple(layout_of(count) for count in on_circuit.RANGEFINDERS)
ROAD_LAYOUT = layout_of(on_circuit.RANGEFINDERS[0], 0, **CIRCUIT_SENSORS)
USUAL_LAYOUTS = (FIELD_LAYOUT, *CIRCUIT_LAYOUTS, ROAD_LAYOUT)
# What every circuit's observation begins with: all up to the rangefinder that points ahead.
ANY_CIRCUIT = Layout(
    "circuit",
    "the start of any circuit's",
    "a circuit",
    CIRCUIT_LAYOUTS[0].entries[: on_circuit.WALLS + 1],
    CIRCUIT_LAYOUTS[0].limits[: on_circuit.WALLS + 1],
    rangefinders=on_circuit.RANGEFINDERS[0],
)


@functools.cache
def layout_named(name: str) -> Layout:
    """Take a `Layout.name`, such as circuit-7+road-8+cars-3+physics."""
    if (match := _NAME.fullmatch(name)) and int(match[1] or 0) <= on_circuit.MOST_RANGEFINDERS:
        rays = int(match[1] or 0)
        given = {k: int(count or 1) for k, count in re.findall(r"([a-z]+)-?(\d*)", match[2])}
        counts = {
            sensor.option: min(given.get(sensor.label, 0), sensor.most)
            for sensor in sensors_on(ground_name(rays))
        }
        layout = layout_of(rays, min(given.get("added", 0), MOST_ADDED), **counts)
        if layout.name == name:  # so nothing in it was unknown, or too large
            return layout
    usual = [layout.name for layout in USUAL_LAYOUTS]
    raise unknown("readings", name, [*usual, "or a name such as circuit-7+road-8+cars-3+physics"])


def layouts_of_width(width: int) -> Iterator[Layout]:
    """Every layout with this many entries, a usual one first. Their bounds tell them apart."""
    yield from (usual for usual in USUAL_LAYOUTS if usual.shape == (width,))
    for rays in range(on_circuit.MOST_RANGEFINDERS + 1):
        first, *others = sensors_on(ground_name(rays))
        for counts in itertools.product(*(range(sensor.most + 1) for sensor in others)):
            chosen = list(zip(others, counts, strict=True))
            left = width - len(layout_of(rays).entries)
            left -= sum(len(sensor.entries) * count for sensor, count in chosen)
            count, rest = divmod(left, len(first.entries))
            if not rest and 0 <= count <= first.most:
                yield layout_of(rays, 0, **{s.option: n for s, n in [(first, count), *chosen]})


def layouts_of_space(width: int, low: Any, high: Any) -> tuple[Layout, ...]:
    """The layout that has these bounds, or else the usual one of this width, or else none."""
    added = min(int(np.sum(np.equal(high, ADDED_LIMIT))), MOST_ADDED)
    if low is not None:
        for layout in layouts_of_width(width - added):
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
    for layout in layouts:
        if ROAD_LAYOUT.fits(array) and ROAD_LAYOUT.begins_with(layout):
            return array[..., : len(layout.entries)].astype(np.float32, order="C"), layout
    if others := [each for each in USUAL_LAYOUTS if each.fits(array)]:
        raise ValueError(
            f"This is the observation of {described(others)}, and this was made for that of "
            f"{described(layouts)}."
        )
    if ANY_CIRCUIT in layouts and array.ndim in (1, 2) and array.shape[-1:] > ANY_CIRCUIT.shape:
        return array[..., : len(ANY_CIRCUIT.entries)].astype(np.float32, order="C"), ANY_CIRCUIT
    width = len(layouts[0].entries)
    advice = ""
    if array.shape[-1:] > (width,):
        advice = f" If options have added entries at its end, give observation[..., :{width}]."
    raise ValueError(
        f"An observation must have shape ({width},), or (n, {width}) for a batch, "
        f"not {array.shape}.{advice}"
    )
