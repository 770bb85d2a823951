"""Driving habits: the action histograms of the thesis's section 6.3."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.rollout.recording import Recording, subjects
from carrace_gym.rollout.rollout import Progress
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.sim.car.actions import ACTIONS, KEYS, keys_of
from carrace_gym.sim.engine.behaviour import TALLY_SHAPE
from carrace_gym.sim.measures import race_measures
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import finite_array, look_up, whole_number

MOST_MEASURED_RACES = 2_000_000  # each takes about 2 KB
_SHAPES = {"score": (), "histo1": (ACTIONS,), "histo2": (ACTIONS, ACTIONS)}


@dataclass(frozen=True, eq=False)
class Habits:
    """The action histograms of one race, or of many on leading axes, scaled to 1000 steps."""

    score: Numbers
    histo1: Numbers  # [a]: the steps with action a
    histo2: Numbers  # [a, b]: the times that action b followed action a

    def mean(self, axis: int | tuple[int, ...] = 0) -> "Habits":
        return Habits(*(part.mean(axis) for part in vars(self).values()))

    def reshape(self, *races: int) -> "Habits":
        return Habits(
            *(getattr(self, name).reshape(*races, *tail) for name, tail in _SHAPES.items())
        )

    def errors(self, target: "Habits") -> tuple[Numbers, Numbers]:
        """The sums of squared differences of Histo1, and of Histo2."""
        first, second = (self.histo1 - target.histo1) ** 2, (self.histo2 - target.histo2) ** 2
        return first.sum(axis=-1), second.sum(axis=(-2, -1))

    def plain(self) -> dict[str, Any]:
        return {name: part.tolist() for name, part in vars(self).items()}


def _from_tallies(scores: ArrayLike, tallies: NDArray[np.number]) -> Habits:
    steps = tallies.sum(axis=(1, 2))
    scale = RACE_STEPS / steps
    pairs = (RACE_STEPS - 1) / np.maximum(steps - 1, 1)
    histo1, histo2 = tallies.sum(axis=1), tallies[:, :ACTIONS]
    return Habits(
        scale * np.asarray(scores), scale[:, None] * histo1, pairs[:, None, None] * histo2
    )


def habits_of_actions(scores: Sequence[float], races: Sequence[ArrayLike]) -> Habits:
    """Count the habits of some races from each one's score and actions."""
    tallies = np.zeros((len(races), *TALLY_SHAPE))
    for tally, race in zip(tallies, races, strict=True):
        actions = KEYS.checked_batch(race, np.size(race))
        np.add.at(tally, (np.r_[ACTIONS, actions[:-1]], actions), 1)
    return _from_tallies(scores, tallies)


def measure_behaviour(
    schedule: Schedule, threads: int | None, progress: Progress | None = None
) -> tuple[dict[str, Numbers], Habits]:
    """Run the races, and give each one's behaviour measures and habits."""
    whole_number("races", len(schedule.seeds), 1, MOST_MEASURED_RACES)
    measures, tallies = [], []
    for rollout in schedule.finished(threads, progress, count_behaviour=True):
        returns = {"return": rollout.returns} if schedule.config.reward else {}
        measures.append(race_measures(rollout) | returns)
        tallies.append(rollout.behaviour["actions"])
    each = {name: np.concatenate([part[name] for part in measures]) for name in measures[0]}
    return each, _from_tallies(each["score"], np.concatenate(tallies))


def _checked(fields: object) -> Habits:
    if not isinstance(fields, Mapping) or fields.keys() != _SHAPES.keys():
        raise ValueError(f"A target is a name, or a table of {', '.join(_SHAPES)}.")
    parts = {name: finite_array(f"A target's {name}", fields[name], 1e6) for name in _SHAPES}
    for name, shape in _SHAPES.items():
        if parts[name].shape != shape:
            raise ValueError(f"A target's {name} must have shape {shape}, not {parts[name].shape}.")
    return Habits(**parts)


def _published() -> dict[str, Habits]:
    tracks = json.loads(Path(__file__).with_name("human-driving.json").read_bytes())["tracks"]
    mean = {name: np.mean([track[name] for track in tracks], axis=0) for name in _SHAPES}
    each = {f"human-{number}": _checked(track) for number, track in enumerate(tracks, 1)}
    return {"human": _checked(mean), **each}


HUMAN = _published()


def target_habits(target: str | Mapping[str, ArrayLike] | Habits = "human") -> Habits:
    """Give the habits to compare a driver's with, by `Habits.errors`.

    Args:
        target: "human" for the thesis's player on average, "human-1" to "human-5" for that player
            on each track, or a table of `score`, `histo1` (9,) and `histo2` (9, 9).

    Returns:
        The habits of one race of 1000 steps.
    """
    if isinstance(target, str):
        return look_up("target", target, HUMAN)
    return _checked(vars(target) if isinstance(target, Habits) else target)


def recorded_habits(recordings: Iterable[Recording]) -> Habits:
    """An entry for each of their `subjects`."""
    taken = subjects(recordings)
    scripts = [keys_of(each.drivers[car].script or ()) for each, car in taken]
    return habits_of_actions([each.scores[car] for each, car in taken], scripts)
