"""The rewards on a circuit. A user's own is written in just the same way."""

from carrace_gym.sim.field.rewards import margin, score
from carrace_gym.sim.observation.readings import Readings

_BRISK = 2.5  # pixels a step: from this speed on, a car is not crawling
_RACING_SPEED = 8.0  # from this speed on, `lapping` pays in full for walls
_LEAST_SHARE = 0.03  # and it always pays this share


def _slowness(car: Readings) -> float:
    return float(max(1 - abs(car.speed) / _BRISK, 0.0))


def _potential(car: Readings) -> float:
    """It rises with the speed along the road, and with the nose pointing that way."""
    along = car.speed * car.track_cos + car.speed_left * car.track_sin
    return float(0.1 * along - 0.5 * abs(car.track_angle))


def lapping(
    before: Readings,
    after: Readings,
    crawl_cost: float = 0.05,
    car_contact_cost: float = 0.05,
    place_bonus: float = 0.0,
    penalties_from: float = 0.7,
    training_done: float = 0.0,
) -> float:
    """The progress, with shaping, less a share of the score's penalties. It trained `racer`.

    The share grows with the square of the speed. At full price from the first step, the walls teach
    a learner to stand still.

    Args:
        crawl_cost: For a step at rest, and less as the car moves.
        car_contact_cost: For a step against another car.
        place_bonus: For each place gained, and as much less for each place lost.
        penalties_from: The fraction of a run by which the penalties count in full at any speed.
    """
    progress = after.progress - before.progress
    phased_in = training_done / penalties_from if penalties_from else 1.0
    share = min(max((before.speed / _RACING_SPEED) ** 2, phased_in, _LEAST_SHARE), 1.0)
    return float(
        progress
        - share * (progress - score(before, after))
        + (_potential(after) - _potential(before))
        + place_bonus * (before.place - after.place)
        - crawl_cost * _slowness(after)
        - car_contact_cost * after.car_contact
    )


def overtaking(
    before: Readings,
    after: Readings,
    crawl_cost: float = 0.8,
    car_contact_cost: float = 0.05,
    place_bonus: float = 10.0,
    wall_step_cost: float = 0.0,
    opponent_point_cost: float = 0.0,
    penalties_from: float = 0.0,
    training_done: float = 1.0,
) -> float:
    """The score, with incentives to keep moving and to gain places.

    Args:
        crawl_cost: For a step at rest. Where walls cost much, standing still is a safe habit.
        car_contact_cost, wall_step_cost: For a step against another car, or against a wall.
        place_bonus: For each place gained, and as much less for each place lost.
        opponent_point_cost: The share of the best other car's gain that counts against it.
        penalties_from: The fraction of a run by which the score's penalties count in full.
    """
    forgiven = max(1 - training_done / penalties_from, 0.0) if penalties_from else 0.0
    gained = score(before, after)
    return float(
        gained
        + forgiven * (after.progress - before.progress - gained)
        + place_bonus * (before.place - after.place)
        - crawl_cost * _slowness(after)
        - (1 - forgiven) * car_contact_cost * after.car_contact
        - wall_step_cost * after.wall_contact
        - opponent_point_cost * (after.opponent_score - before.opponent_score)
    )


def dense(
    before: Readings, after: Readings, penalties_from: float = 0.5, training_done: float = 1.0
) -> float:
    """The gain in score. A run phases the penalties in, so that the car first learns to move."""
    return overtaking(before, after, 0.0, 0.0, 0.0, 0.0, 0.0, penalties_from, training_done)


def shaped(before: Readings, after: Readings) -> float:
    """The score, less 0.1 for each step against a wall."""
    return float(score(before, after) - 0.1 * after.wall_contact)


CIRCUIT_REWARDS = {
    each.__name__: each for each in (lapping, dense, score, margin, shaped, overtaking)
}
