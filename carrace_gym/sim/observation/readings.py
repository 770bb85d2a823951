"""The one view of a car, by name, for rewards, endings, added entries and drivers.

Each name is defined here once. `compiled_view` makes the kernels' form from the same definitions.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.jit.compile import inline
from carrace_gym.jit.functions import Frozen, pair
from carrace_gym.jit.views import Attribute, ViewType
from carrace_gym.sim.car.physics import USUAL_PHYSICS
from carrace_gym.sim.observation.field import DIAGONAL, DISTANCE_UNIT, SPEED_UNIT
from carrace_gym.sim.observation.layouts import (
    CIRCUIT_LAYOUTS,
    FIELD_LAYOUT,
    USUAL_LAYOUTS,
    Layout,
    checked_observations,
    ground_name,
)
from carrace_gym.sim.observation.optional import SENSORS, sensors_on
from carrace_gym.sim.rules import FIELD_SIZE
from carrace_gym.validation.checks import unknown

# In the order of a ground's `standing`. An env's info has those that its ground gives a meaning.
STANDING = (
    *("score", "opponent_score", "progress", "laps", "place", "last_lap_steps", "best_lap_steps"),
    *("wall_contacts", "wall_contact", "car_contact"),
)
ALWAYS_IN_INFO = ("score", "opponent_score", "place", "car_contact")
INFO = (*STANDING, "steps", "drive", "steer", "waypoint_changed")
# On a circuit these follow. The open field observes the first five, in the same units.
POSE = ("x", "y", "heading", "heading_cos", "heading_sin", "lap_distance", "lap_length")
_DIAGONALS = DISTANCE_UNIT / DIAGONAL
_PIXELS = DISTANCE_UNIT
Values: TypeAlias = list[float] | NDArray[np.float64]  # of one car, or a row for each of many


def info_of(layout: Layout) -> tuple[str, ...]:
    """What rewards, endings and added entries can read beyond the observation."""
    return INFO + POSE if layout.rangefinders else INFO


class Vector(np.ndarray[Any, np.dtype[np.float64]]):
    """An array whose items are Python's own numbers, so that True + True is 2, as when compiled."""

    def __getitem__(self, index: Any) -> Any:
        return _as_python(super().__getitem__(index))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _as_python(array[()] if return_scalar else array)


def _as_python(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.view(Vector) if isinstance(value, np.ndarray) else value


class _derived(property):
    """A reading that is worked out from others, in Python and in kernels alike."""

    def __get__(self, car: Any, owner: type | None = None) -> Any:
        value = super().__get__(car, owner)
        return value if car is None or type(car._values) is not list else _as_python(value)


class _Reading:
    """One entry of the observation or of `INFO`. A `source` that ends in * is a run of entries."""

    def __init__(
        self, scale: Any = 1.0, source: str = "", shift: float = 0.0, kind: type = float
    ) -> None:
        self.source, self.scale, self.shift, self.kind = source, scale, shift, kind
        self._is_only_scaled = kind is float and not shift

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name
        self.source = self.source or name

    def rows(self, layout: Layout, has_info: bool) -> Any:
        """Where it stands among the layout's entries and then `INFO`, or None."""
        if not self.source.endswith("*"):
            names = layout.entries + info_of(layout) if has_info else layout.entries
            return names.index(self.source) if self.source in names else None
        rows = np.arange(len(layout.entries))[layout.span(self.source[:-1])]
        return rows.reshape(-1, len(self.scale)) if np.ndim(self.scale) else rows

    def __get__(self, car: Any, _owner: type) -> Any:
        if car is None:
            return self
        rows = car._rows.get(self.name)
        values = car._values
        if type(rows) is int and type(values) is list:
            value = values[rows] * self.scale
            return value if self._is_only_scaled else self.kind(value + self.shift)
        if rows is None:
            raise AttributeError(_why_not(car._layout, self.name))
        if type(values) is list:
            return self._of(np.array(values)[rows]).view(Vector)
        return self._of(values[:, rows]).astype(self.kind, copy=False)

    def _of(self, entry: Any) -> Any:
        return entry * self.scale + self.shift if self.shift else entry * self.scale


def _physics(name: str) -> Any:
    return _Reading(USUAL_PHYSICS[name], f"physics_{name}", USUAL_PHYSICS[name])


def _in_the_world(car: Any, ahead: Any, left: Any) -> tuple[Any, Any]:
    cos, sin = car.orientation_cos, car.orientation_sin
    return ahead * cos + left * sin, ahead * sin - left * cos


def _direction(car: Any, ahead: Any, left: Any) -> Any:
    x, y = _in_the_world(car, ahead, left)
    return np.arctan2(y + 0.0, x + 0.0)  # adding zero turns -0.0 into 0.0, whose direction is 0


def _position(car: Any, distance: Any, cos: Any, sin: Any) -> Any:
    x, y = _in_the_world(car, cos, sin)
    pixels = distance * DIAGONAL
    is_seen = (cos != 0) | (sin != 0)
    return pair((car.x + x * pixels) * is_seen, (car.y + y * pixels) * is_seen)


class Readings:
    """One car by name, made from an observation of shape (entries,), or (n, entries) for a batch.

    Angles are radians in [-pi, pi], and bearings are positive to the left. As in the thesis, each
    `_distance` and each rangefinder is in diagonals of 565 pixels. Other lengths are pixels, and
    speeds are pixels a step. What cannot be seen has distance 1, and its other readings are 0.

    Args:
        observation: The env's.
        layout: The env's `config.layout`, if options have changed the observation.
    """

    __slots__ = ("_layout", "_rows", "_values")

    nearest_cars: Any  # these are made from the table of optional sensors
    road_points: Any

    # On any ground.
    speed, speed_left = _Reading(SPEED_UNIT), _Reading(SPEED_UNIT)
    angular_velocity = _Reading(source="spin")
    waypoint_distance, waypoint_angle = _Reading(_DIAGONALS), _Reading(math.pi)
    waypoint_cos, waypoint_sin = _Reading(), _Reading()
    next_distance, next_angle = _Reading(_DIAGONALS), _Reading(math.pi)
    next_cos, next_sin = _Reading(), _Reading()
    other_distance, other_angle = _Reading(_DIAGONALS), _Reading(math.pi)
    other_cos, other_sin, other_present = _Reading(), _Reading(), _Reading(kind=bool)
    mass, drag, engine, brakes, grip, turning_radius = map(_physics, USUAL_PHYSICS)
    added, observation = _Reading(source="added_*"), _Reading(source="*")

    # On a circuit, these are not for drivers.
    x, y = _Reading(_PIXELS, shift=FIELD_SIZE / 2), _Reading(_PIXELS, shift=FIELD_SIZE / 2)
    orientation = _Reading(math.pi, "heading")
    orientation_cos = _Reading(source="heading_cos")
    orientation_sin = _Reading(source="heading_sin")

    # In the open field.
    just_scored = _Reading(source="scored", kind=bool)
    other_just_passed_waypoint = _Reading(source="other_scored", kind=bool)
    other_speed_ahead, other_speed_left = _Reading(SPEED_UNIT), _Reading(SPEED_UNIT)
    other_heading_cos, other_heading_sin = _Reading(), _Reading()
    other_to_waypoint = _Reading(_DIAGONALS)

    # On a circuit.
    offset, track_angle = _Reading(), _Reading(math.pi)
    track_cos, track_sin = _Reading(), _Reading()
    mean_width, mean_bend = _Reading(_PIXELS), _Reading(1 / _PIXELS)
    walls, cars = _Reading(_DIAGONALS, "wall_*"), _Reading(_DIAGONALS, "car_*")

    # Not in the observation, so not for drivers.
    score, opponent_score, progress = _Reading(), _Reading(), _Reading()
    place, laps, steps = _Reading(kind=int), _Reading(kind=int), _Reading(kind=int)
    last_lap_steps, best_lap_steps = _Reading(kind=int), _Reading(kind=int)
    wall_contacts, wall_contact, car_contact = (
        _Reading(kind=int),
        _Reading(kind=bool),
        _Reading(kind=bool),
    )
    drive, steer, waypoint_changed = _Reading(), _Reading(), _Reading(kind=bool)
    lap_distance, lap_length = _Reading(), _Reading()  # on a circuit, from its start line

    def __init__(self, observation: ArrayLike, layout: Layout | None = None) -> None:
        obs, self._layout = checked_observations(observation, [layout] if layout else USUAL_LAYOUTS)
        self._values: Values = obs.astype(np.float64) if obs.ndim > 1 else obs.tolist()
        self._rows = _rows_of(self._layout, False)

    @staticmethod
    def maker(layout: Layout, has_info: bool) -> Callable[[Values], "Readings"]:
        """For the simulator's own values, unchecked, since checks would take most of the time."""
        return functools.partial(_readings, layout, _rows_of(layout, has_info))

    @_derived
    def just_passed_waypoint(self) -> Any:
        """Whether this car or the other did, in the last step."""
        return self.just_scored | self.other_just_passed_waypoint

    @_derived
    def position(self) -> Any:
        """(x, y), with y pointing down."""
        return pair(self.x, self.y)

    @_derived
    def velocity(self) -> Any:
        return pair(*_in_the_world(self, self.speed, self.speed_left))

    @_derived
    def direction_of_movement(self) -> Any:
        """Measured like `orientation`, which is 0 along +x and rises to the right; 0 at rest."""
        return _direction(self, self.speed, self.speed_left)

    @_derived
    def other_position(self) -> Any:
        return _position(self, self.other_distance, self.other_cos, self.other_sin)

    @_derived
    def other_velocity(self) -> Any:
        return pair(*_in_the_world(self, self.other_speed_ahead, self.other_speed_left))

    @_derived
    def other_orientation(self) -> Any:
        return _direction(self, self.other_heading_cos, self.other_heading_sin)

    @_derived
    def waypoint_position(self) -> Any:
        return _position(self, self.waypoint_distance, self.waypoint_cos, self.waypoint_sin)

    @_derived
    def next_position(self) -> Any:
        return _position(self, self.next_distance, self.next_cos, self.next_sin)

    @property
    def physics(self) -> dict[str, Any]:
        """`mass` and the other five as a dict, which is empty unless they are observed."""
        return {name: getattr(self, name) for name in USUAL_PHYSICS if name in self._rows}


def _readings(layout: Layout, rows: dict[str, Any], values: Values) -> Readings:
    car = object.__new__(Readings)
    car._layout, car._rows, car._values = layout, rows, values
    return car


def _add_sensors_readings() -> None:
    """Each has a row for each repeat of its entries."""
    for sensor in SENSORS:
        if sensor.functions:
            units = tuple(entry.unit for entry in sensor.entries.values())
            setattr(Readings, sensor.option, reading := _Reading(units, f"{sensor.prefix}_*"))
            reading.__set_name__(Readings, sensor.option)


_add_sensors_readings()
CircuitReadings = Readings
_READINGS = {name: each for name, each in vars(Readings).items() if isinstance(each, _Reading)}
_DERIVED = {name: each.fget for name, each in vars(Readings).items() if isinstance(each, _derived)}


@functools.cache
def _rows_of(layout: Layout, has_info: bool) -> dict[str, Any]:
    found = {name: each.rows(layout, has_info) for name, each in _READINGS.items()}
    sensors = sensors_on(ground_name(layout.rangefinders))
    hidden = [sensor.option for sensor in SENSORS if sensor not in sensors]
    hidden += [] if layout.rangefinders else ["walls", "cars"]
    return {name: rows for name, rows in found.items() if rows is not None and name not in hidden}


def _why_not(layout: Layout, name: str) -> str:
    if name in _READINGS and _READINGS[name].source in info_of(layout):
        return f"A driver sees only its observation, and {name} is not in it. Add it with observe=."
    if name in USUAL_PHYSICS:
        return f"{name} is observed only with observe_physics=True."
    if name in _READINGS:
        return f"The observation of {layout.description} has no {name}."
    return str(unknown("reading", name, [*_READINGS, *_DERIVED])).partition(" Allowed")[0]


@functools.cache
def _derivation(name: str) -> tuple[Frozen, Any]:
    frozen = Frozen(_DERIVED[name])
    return frozen, frozen.compilable(inline)


def names_read_by(function: Frozen) -> set[str]:
    """The names that a function may read of a view, with those that they are derived from."""
    derived = function.names & _DERIVED.keys()
    return function.names.union(*(names_read_by(_derivation(name)[0]) for name in derived))


@functools.cache
def plainest_layout(function: Frozen, layout: Layout) -> Layout:
    """The ground's usual one, unless the function reads something that options add or move."""
    read = (_READINGS[name].source for name in names_read_by(function) & _READINGS.keys())
    if any(source.endswith("*") or source.startswith("physics_") for source in read):
        return layout
    return CIRCUIT_LAYOUTS[0] if layout.rangefinders else FIELD_LAYOUT


def compiled_view(names: set[str] | None, layout: Layout, has_info: bool) -> ViewType:
    """The type of a view that holds only these names; or, for None, every entry."""
    attributes = {
        name: Attribute(rows, _READINGS[name].kind, _READINGS[name].scale, _READINGS[name].shift)
        for name, rows in _rows_of(layout, has_info).items()
        if names is None or name in names
    }
    derived = {name: _derivation(name)[1] for name in _DERIVED if name in (names or ())}
    return ViewType(attributes, derived, functools.partial(_why_not, layout))
