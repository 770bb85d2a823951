"""What a user might write. It is run as a script, so it is compiled and checked as theirs is."""

import numpy as np
from numpy.typing import NDArray

from carrace_gym import Readings


def smooth(before: Readings, after: Readings, weight: float = 0.5) -> float:
    nearer = 0 if after.just_scored else before.waypoint_distance - after.waypoint_distance
    return float(after.score - before.score + 3 * nearer - weight * after.angular_velocity**2)


def gaps(car: Readings) -> tuple[float, float]:
    return car.waypoint_distance - car.next_distance, car.speed**2


def spun(before: Readings, after: Readings) -> bool:
    """No car spins so fast alone, so the races on both sides of a ratio have one length."""
    return bool(abs(after.angular_velocity) > 3)


def by_chance(before: Readings, after: Readings) -> bool:
    """It ends a race in one step of 32, since a distance's last digits are as good as random."""
    return int(after.waypoint_distance * 2**20) % 32 == 0


def networks(weights: list[NDArray[np.float32]], seen: NDArray[np.float32]) -> NDArray[np.intp]:
    actions: NDArray[np.intp] = (np.tanh(seen @ weights[0]) @ weights[1]).argmax(axis=-1)
    return actions


def sensible(seen: Readings) -> int:
    """The built-in driver's rule."""
    drive = 0 if seen.speed > 14 else 1 if seen.speed > 7 else 2
    return 3 * drive + (0 if seen.waypoint_angle > 0 else 2)
