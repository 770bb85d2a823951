"""The sensors that an option of the race adds to the observation.

A new one is an entry here, a field of `RaceConfig` with the same name, and the function that fills
its entries in. Layouts, spaces, `Readings`, agents and files then have it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from carrace_gym.sim.car.physics import LIMITS, USUAL_PHYSICS
from carrace_gym.sim.observation.field import DISTANCE_LIMIT, DISTANCE_UNIT, SPEED_LIMIT, SPEED_UNIT


class Entry(NamedTuple):
    least: float
    most: float
    unit: float = 1.0  # `Readings` gives the entry times this


@dataclass(frozen=True)
class Sensor:
    """The option's value says how many times its `entries` are repeated. A flag is 0 or 1.

    `functions` names a `sense(block, geometry, car)` for each ground that has it. That is called
    after each frame, and writes from the entry `block.setup.first_OPTION` on.
    """

    option: str
    prefix: str  # of its entries' names
    label: str  # in a layout's name
    words: str  # for an error, with {} for the option's value
    most: int
    entries: Mapping[str, Entry]
    functions: Mapping[str, str] = field(default_factory=dict)

    def limits_for(self, count: int) -> dict[str, tuple[float, float]]:
        """The least and the most of each entry, by its name."""
        numbers = [f"_{number}" if self.most > 1 else "" for number in range(count)]
        return {
            f"{self.prefix}{number}_{name}": entry[:2]
            for number in numbers
            for name, entry in self.entries.items()
        }


_PLACE = Entry(-DISTANCE_LIMIT, DISTANCE_LIMIT, DISTANCE_UNIT)
_SPEED = Entry(-SPEED_LIMIT, SPEED_LIMIT, SPEED_UNIT)

ROAD_POINTS = Sensor(
    option="road_points",
    prefix="road",
    label="road",
    words="{} road points",
    most=32,
    entries={"ahead": _PLACE, "left": _PLACE, "width": _PLACE._replace(least=0.0)},
    functions={"circuit": "carrace_gym.sim.circuits.sensors:sense_road_points"},
)
NEAREST_CARS = Sensor(
    option="nearest_cars",
    prefix="near",
    label="cars",
    words="the {} nearest cars",
    most=7,
    entries={
        "present": Entry(0.0, 1.0),
        "ahead": _PLACE,
        "left": _PLACE,
        "speed_ahead": _SPEED,
        "speed_left": _SPEED,
    },
    functions={
        "field": "carrace_gym.sim.field.sensors:sense_nearest_cars",
        "circuit": "carrace_gym.sim.circuits.traffic:sense_nearest_cars",
    },
)
PHYSICS = Sensor(  # it has no function, since a race's physics are written as they are drawn
    option="observe_physics",
    prefix="physics",
    label="physics",
    words="its physics",
    most=1,
    entries={
        name: Entry(least / USUAL_PHYSICS[name] - 1, most / USUAL_PHYSICS[name] - 1)
        for name, (least, most) in LIMITS.items()
    },
)
# In the order of their entries. A new one comes last, so that no other's entries move.
SENSORS = (ROAD_POINTS, NEAREST_CARS, PHYSICS)


def sensors_on(ground: str) -> list[Sensor]:
    return [sensor for sensor in SENSORS if ground in sensor.functions or not sensor.functions]
