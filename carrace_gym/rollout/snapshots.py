"""Saving an env's races, and putting them back into that env or into one like it."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from carrace_gym.rollout.episodes import Episodes, OpponentLike
from carrace_gym.sim.batch import SavedRaces
from carrace_gym.sim.functions.behaviour import behaves_as_recorded, recorded
from carrace_gym.sim.functions.records import CarFunction, Record
from carrace_gym.sim.observation.layouts import Layout

if TYPE_CHECKING:
    from carrace_gym.rollout.entrants import Entrant


@dataclass(slots=True, eq=False, repr=False)
class Snapshot:
    """An env's state at one moment. It can be restored any number of times."""

    settings: dict[str, Any]  # that an env must share with it
    races: SavedRaces
    noise: Any  # as the config has it
    opponent: OpponentLike
    entrants: "dict[int, Entrant]"
    trails: NDArray[np.float32] | None
    seeded: bool
    earlier_progress: list[float]


def snapshot_of(episodes: Episodes) -> Snapshot:
    return Snapshot(
        episodes.fixed_settings,
        episodes.saved(),
        episodes.config.noise,
        episodes.opponent,
        {row: each.copy() for row, each in episodes.opponents.entrants.items()},
        None if episodes.trails is None else episodes.trails.copy(),
        episodes.seeded,
        episodes.earlier_progress,
    )


def restore(episodes: Episodes, snapshot: Snapshot) -> None:
    """The snapshot of a single race is copied into every race. The env keeps its own length."""
    _check_fit(episodes, snapshot)
    copies = episodes.count // snapshot.races.count
    entrants = {row: each.copy(copies) for row, each in snapshot.entrants.items()}
    episodes.load(snapshot.races)
    episodes.take_opponents(snapshot.opponent, entrants)
    if episodes.config.noise != snapshot.noise:
        episodes.config = episodes.config.changed(noise=snapshot.noise)
    episodes.seeded, episodes.earlier_progress = snapshot.seeded, snapshot.earlier_progress
    if episodes.autoreset:
        episodes.note_ended((episodes.steps >= episodes.last_step) | episodes.over)
    if episodes.trails is not None:
        episodes.trails[:] = np.nan if snapshot.trails is None else snapshot.trails
        episodes.record_trails()


def _check_fit(episodes: Episodes, snapshot: Snapshot) -> None:
    if not isinstance(snapshot, Snapshot):
        raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot)}.")
    theirs, ours = snapshot.settings, episodes.fixed_settings
    if snapshot.races.count not in (1, episodes.count):
        theirs, ours = {"num_envs": snapshot.races.count}, {"num_envs": episodes.count}
    if ours == theirs:
        return
    for name, own in ours.items():
        other = theirs[name]
        if own == other:
            continue
        are_functions = isinstance(own, CarFunction) and isinstance(other, CarFunction)
        if are_functions and _behave_alike(own, other, name, episodes.config.layout):
            continue
        there, here = (
            f"{name}={(str(each) if isinstance(each, CarFunction) else each)!r}"
            for each in (other, own)
        )
        if here == there:
            here = "another function of that name"
        raise ValueError(f"This snapshot is of an env with {there}, and this env has {here}.")


@functools.lru_cache(64)
def _behave_alike(one: CarFunction, other: CarFunction, role: str, layout: Layout) -> bool:
    """A user's function that has been pickled, or defined again, is known by its behaviour."""
    if not (one.is_users and other.is_users and str(one) == str(other)):
        return False
    behaviour = cast(Record, recorded(other, role, layout))["behaviour"]
    return behaves_as_recorded(dataclasses.replace(one, behaviour=behaviour), role)
