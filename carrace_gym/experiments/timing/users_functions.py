"""What a user might write. It is run as a script, so it is compiled and checked as theirs is."""

from carrace_gym import Readings


def smooth(before: Readings, after: Readings, weight: float = 0.5) -> float:
    return float(after.score - before.score - weight * abs(after.angular_velocity))


def gaps(car: Readings) -> tuple[float, float]:
    return car.waypoint_distance - car.next_distance, car.speed**2


def spun(before: Readings, after: Readings) -> bool:
    """No car spins so fast alone, so the races on both sides of a ratio have one length."""
    return bool(abs(after.angular_velocity) > 3)


def sensible(seen: Readings) -> int:
    """The built-in driver's rule."""
    drive = 0 if seen.speed > 14 else 1 if seen.speed > 7 else 2
    return 3 * drive + (0 if seen.waypoint_angle > 0 else 2)
