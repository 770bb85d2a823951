"""The physics of a race's cars. Each parameter is a value, or a range to draw from."""

import dataclasses
import reprlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.validation.checks import real_number
from carrace_gym.validation.settings import build

Parameter: TypeAlias = float | tuple[float, float]

LIMITS = {
    "mass": (4.0, 40.0),
    "drag": (0.05, 1.0),
    "engine": (1.0, 12.0),
    "brakes": (0.5, 12.0),
    "grip": (0.2, 6.0),
    "turning_radius": (10.0, 100.0),
}
TOP_SPEED = 40.0  # pixels a step: the most that an observation can show


@dataclasses.dataclass(frozen=True)
class Physics:
    """What all the cars of a race are like. A pair is a range, from which each race draws evenly.

    Lengths are pixels and time is steps. The defaults are the competition's car.

    Args:
        mass: From 4 to 40. Every force is divided by it.
        drag: From 0.05 to 1: the force against the car for each unit of its speed.
        engine: From 1 to 12: the forward force. The top speed is engine / drag, and at most 40.
        brakes: From 0.5 to 12: the backward force, which also drives the car in reverse.
        grip: From 0.2 to 6: the largest sideways force of the tyres.
        turning_radius: From 10 to 100, at full lock.
    """

    mass: Parameter = 10.0
    drag: Parameter = 0.2
    engine: Parameter = 4.0
    brakes: Parameter = 2.0
    grip: Parameter = 2.0
    turning_radius: Parameter = 25.0

    def __post_init__(self) -> None:
        vars(self).update({name: _checked(name, value) for name, value in vars(self).items()})
        for force in ("engine", "brakes"):
            speed = np.max(getattr(self, force)) / np.min(self.drag)
            if speed > TOP_SPEED:
                raise ValueError(
                    f"These physics allow {speed:g} pixels a step, which is {force} / drag; "
                    f"the most is {TOP_SPEED:g}."
                )

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """The least and the most of each parameter."""
        return [each if isinstance(each, tuple) else (each, each) for each in vars(self).values()]


def _checked(name: str, value: object) -> Parameter:
    if not isinstance(value, list | tuple | np.ndarray):
        return real_number(name, value, *LIMITS[name])
    ends = [real_number(name, end, *LIMITS[name]) for end in value]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"A range for {name} is (least, most), not {reprlib.repr(value)}.")
    least, most = ends
    return least if least == most else (least, most)


PhysicsLike: TypeAlias = Physics | Mapping[str, Any] | None
_USUAL = Physics()
USUAL_PHYSICS: dict[str, float] = vars(_USUAL)


def checked_physics(physics: PhysicsLike) -> Physics | None:
    """Take a `Physics` or a dict of some of its fields. None stands for the competition's car."""
    if not isinstance(physics, Physics | None):
        physics = build(Physics, physics, "physics")
    return None if physics == _USUAL else physics
