"""The ten behaviour measures of Agapitos et al., section II-C.

Where the paper scores (steps - count) / steps, these give the count itself.
"""

from collections.abc import Mapping

import numpy as np

from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.car.actions import ACTIONS, DRIVES, STEERS
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import look_up

# In the paper's order, each with the direction that is plainly better, if there is one.
MEASURES: dict[str, str | None] = {
    "progress": "max",
    "relative_progress": "max",
    "top_speed": "max",
    "progress_variance": None,
    "steering_changes": None,
    "driving_changes": None,
    "wall_collisions": None,
    "proximity": "max",
    "car_collisions": None,
    "clean_steps": "max",
}
DIRECTIONS = {"max": 1, "min": -1}
_FAR = 500.0  # pixels: proximity is this less the mean distance to the other car

# For each pair of actions in a row, whether that control has changed.
_DRIVING_CHANGES = DRIVES[:, None] != DRIVES
_STEERING_CHANGES = STEERS[:, None] != STEERS


def race_measures(batch: RaceBatch, steps: int | None = None) -> dict[str, Numbers]:
    """A race's score so far, and nine of its measures. `steps` is its length, if it is not over."""
    behaviour = batch.behaviour
    done = batch.steps
    own, other = batch.with_best_other(batch.car_progress)
    pairs = behaviour["actions"][:, :ACTIONS]
    measures = {
        "score": batch.scores[0],
        "progress": own,
        "relative_progress": own - other,
        "top_speed": behaviour["top_speed"],
        "steering_changes": pairs[:, _STEERING_CHANGES].sum(axis=1),
        "driving_changes": pairs[:, _DRIVING_CHANGES].sum(axis=1),
        "wall_collisions": behaviour["wall_collisions"],
        "proximity": (_FAR * done * batch.duels - behaviour["gaps"]) / (steps or done),
        "car_collisions": behaviour["car_collisions"],
        "clean_steps": done - behaviour["car_collisions"],
    }
    return {name: values.astype(np.float64) for name, values in measures.items()}


def over_races(each: Mapping[str, Numbers]) -> dict[str, Numbers]:
    """All ten, over the last axis. As in the paper, the "variance" is a standard deviation."""
    means = {name: values.mean(axis=-1) for name, values in each.items()}
    means["progress_variance"] = each["progress"].std(axis=-1)
    return {name: means[name] for name in MEASURES}


def direction_and_name(
    objective: str, defaults: Mapping[str, str | None], what: str
) -> tuple[int, str]:
    """Take NAME, max:NAME or min:NAME. The direction is 1 for max and -1 for min."""
    stated, _, name = objective.rpartition(":")
    default = look_up(what, name, defaults)
    if not stated and default is None:
        raise ValueError(f"Say which way {name} is to go: min:{name} or max:{name}.")
    return look_up("direction", stated or default, DIRECTIONS), name
