"""The rewards in the open field. A user's own is written in just the same way."""

import math

from carrace_gym.sim.observation.field import DIAGONAL
from carrace_gym.sim.observation.readings import Readings

_BRISK = 3.0  # pixels a step: from this speed on, coasting costs nothing


def score(before: Readings, after: Readings) -> float:
    """What the step adds to the score."""
    return float(after.score - before.score)


def margin(before: Readings, after: Readings, opponent_point_cost: float = 1.0) -> float:
    """The same, less what the best other car's score gained."""
    conceded = after.opponent_score - before.opponent_score
    return float(score(before, after) - opponent_point_cost * conceded)


def _closing_speed(car: Readings) -> float:
    return float(car.speed * car.waypoint_cos + car.speed_left * car.waypoint_sin)


def dense(before: Readings, after: Readings, parking_cost: float = 0.05) -> float:
    """The points, and shaping: for each pixel gained on the waypoint, and for the speed toward it.

    Args:
        parking_cost: For a step at rest with no pedal, and less as the car moves.
    """
    # When another car takes the waypoint, the step pays for being near the next one.
    nearer = 0.0 if after.just_scored else before.waypoint_distance - after.waypoint_distance
    faster = _closing_speed(after) - _closing_speed(before)
    parked = (1 - abs(after.drive)) * max(1 - abs(after.speed) * (1 / _BRISK), 0.0)
    return float(
        after.just_scored + nearer * (DIAGONAL / 100) + 0.3 * faster - parking_cost * parked
    )


def _pixels_gained(before: Readings, after: Readings) -> float:
    """On the waypoint that was current before the step, so that a closed loop gains nothing."""
    if not after.waypoint_changed:
        return float((before.waypoint_distance - after.waypoint_distance) * DIAGONAL)
    x, y = before.waypoint_position
    return math.hypot(x - before.x, y - before.y) - math.hypot(x - after.x, y - after.y)


def shaped(before: Readings, after: Readings) -> float:
    """The points, and 1 for every 200 pixels gained on the waypoint."""
    return score(before, after) + _pixels_gained(before, after) / 200


def champion(
    before: Readings,
    after: Readings,
    points_from: float = 0.2,
    opponent_point_cost: float = 0.15,
    per_pixel: float = 1 / 200,
    training_done: float = 0.0,
) -> float:
    """`shaped`, which turns into plain points during a run. It trained `champion`.

    Args:
        points_from: The fraction of the run by which the shaping has gone.
        opponent_point_cost: What a point of the other car costs by then.
    """
    gone = min(training_done / points_from, 1.0) if points_from else 0.0
    shaping = (1 - gone) * per_pixel * _pixels_gained(before, after)
    return margin(before, after, gone * opponent_point_cost) + shaping


FIELD_REWARDS = {each.__name__: each for each in (dense, score, margin, shaped, champion)}
