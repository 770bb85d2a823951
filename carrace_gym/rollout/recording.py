"""Recordings: the settings, the seed and the actions, from which a race replays exactly."""

import datetime
import math
import os
import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.loading import agent_names
from carrace_gym.io import migrations
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format
from carrace_gym.io.paths import BUILT_IN, built_in_name
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.sim.car.actions import STICKS, Action
from carrace_gym.sim.circuits.loading import is_built_in
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.functions.records import ROLES
from carrace_gym.sim.observation.field import OBSERVATION_VERSION
from carrace_gym.sim.state.arrays import Numbers, Observations
from carrace_gym.validation.checks import checked, finite_array, whole_number
from carrace_gym.validation.settings import build

RECORDING = Format("recording", 2, ("env_version", "settings", "seed", "drivers", "scores", "end"))
SUFFIX = ".race"
_NOT_RECORDED = (*ROLES, "frame_skip")  # the action of each frame is, so a replay needs no code

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, eq=False)
class Episode:
    """A race as one car met it."""

    observations: Observations  # one more than there are steps
    actions: NDArray[np.number]  # keys, or in a continuous race a row of (drive, steer) a step
    rewards: Numbers  # what each step added to its score
    terminated: bool  # by the flag or a crash


@dataclass(frozen=True)
class Recording:
    config: RaceConfig
    seed: int
    drivers: tuple[Driver, ...]  # each with its actions as its script
    scores: tuple[float, ...]
    progress: tuple[float, ...]  # the scores without any penalties

    def replay(self) -> LiveRace:
        """The race at its start."""
        return LiveRace(self.config, self.seed, self.drivers)

    def episode(self, car: int = 0) -> Episode:
        car = whole_number("car", car, 0, len(self.drivers) - 1)
        race = self.replay()
        observations = [race.rollout.observe(car)[0]]
        scores = [0.0]
        while not race.finished:
            race.step()
            observations.append(race.rollout.observe(car)[0])
            scores.append(race.scores[car])
        return Episode(
            observations=np.array(observations),
            actions=np.array(race.actions[car]),
            rewards=np.diff(scores),
            terminated=bool(race.rollout.over[0]),
        )


def save_recording(race: LiveRace, folder: Path) -> Path:
    """Write a finished race into the folder, under a name that no other has."""
    stamp = datetime.datetime.now().strftime("%Y%m%d-%H%M%S-%f")
    path = folder / f"{stamp}-{secrets.token_hex(2)}{SUFFIX}"
    frames = race.steps if race.config.end_when else race.config.steps
    settings = race.config.plain() | {"max_episode_steps": frames}
    content = {
        "env_version": OBSERVATION_VERSION,
        "settings": {name: each for name, each in settings.items() if name not in _NOT_RECORDED},
        "seed": race.seed,
        "drivers": [
            {"name": driver.name, "human": driver.human, "actions": _stored(actions)}
            for driver, actions in zip(race.drivers, race.actions, strict=True)
        ],
        "scores": race.scores,
        "end": _end_of(race),
    }
    write_text(path, RECORDING.text(content))
    return path


def _stored(actions: Sequence[Action]) -> str | list[list[float]]:
    if isinstance(actions[0], int):
        return "".join(map(str, actions))
    # Each in the fewest digits that give its float32 back.
    return [[float(str(stick)) for stick in action] for action in actions]


def _end_of(race: LiveRace) -> list[list[float]]:
    return [car for car in race.rollout.cars()[0].tolist() if not math.isnan(car[0])]


def load_recording(path: str | os.PathLike[str]) -> Recording:
    """Read a recorded race, and replay it to make sure that it ends as it states.

    Args:
        path: A .race file.

    Returns:
        Its `config`, `seed`, `drivers` and `scores`. `episode(car)` gives that car's arrays.
    """
    content = RECORDING.read(Path(path))
    try:
        return _replayed(content)
    except ValueError as error:
        raise RECORDING.refusal(Path(path), error) from None


def _replayed(content: Mapping[str, Any]) -> Recording:
    if content["env_version"] != OBSERVATION_VERSION:
        raise ValueError(
            f"it is of env version {content['env_version']!r}, not {OBSERVATION_VERSION!r}."
        )
    config = _config(content["settings"])
    listed = content["drivers"]
    if not isinstance(listed, list) or not 1 <= len(listed) <= config.num_cars:
        raise ValueError(f"it must list 1 to {config.num_cars} drivers.")
    drivers = tuple(_driver(each, config) for each in listed)
    race = LiveRace(config, content["seed"], drivers)
    lengths = {len(each.script or ()) for each in drivers}
    while not race.finished and race.steps < min(lengths):
        race.step()
    ends_in_time = race.finished and lengths == {race.steps}
    if not ends_in_time or race.scores != content["scores"] or _end_of(race) != content["end"]:
        raise ValueError("it has been changed: its actions do not lead to the end that it states.")
    progress = race.rollout.car_progress[: len(drivers), 0].tolist()
    return Recording(config, race.seed, drivers, tuple(race.scores), tuple(progress))


def _config(settings: object) -> RaceConfig:
    """A recording leads to no other file."""
    if isinstance(settings, dict):
        if isinstance(settings.get("waypoints"), str):
            raise ValueError("waypoints must be rows of numbers.")
        if foreign := settings.keys() & _NOT_RECORDED:
            raise ValueError(f"{min(foreign)} is no setting of a recording.")
        pool = settings.get("circuit")
        circuit = list(map(_not_a_file, pool)) if isinstance(pool, list) else _not_a_file(pool)
        settings = migrations.recording_settings(settings) | {"circuit": circuit}
    return build(RaceConfig, settings, "race")


def _not_a_file(circuit: object) -> object:
    if not isinstance(circuit, str):
        return circuit
    if not is_built_in(circuit):
        raise ValueError("circuit must be a built-in one's name, or rows of numbers.")
    return BUILT_IN + circuit


def _driver(fields: object, config: RaceConfig) -> Driver:
    if not isinstance(fields, dict) or not isinstance(fields.get("name"), str):
        raise ValueError("each driver needs a name.")
    actions = fields.get("actions")
    fewest = 1 if config.can_end_early else config.steps
    if config.ground.actions is STICKS:
        sticks = finite_array("A driver's actions", actions, 1.0)
        script = tuple(STICKS.checked_batch(sticks, len(np.atleast_1d(sticks))))
    elif isinstance(actions, str) and re.fullmatch(f"[0-8]{{{fewest},{config.steps}}}", actions):
        script = tuple(map(int, actions))
    else:
        count = f"up to {config.steps}" if config.can_end_early else config.steps
        raise ValueError(f"each driver's actions must be {count} digits from 0 to 8.")
    return Driver(fields["name"], script=script, human=checked("human", fields.get("human"), bool))


def holds_recordings(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX or (path.is_dir() and any(path.glob(f"*{SUFFIX}")))


def names_recordings(source: str, built_in: Collection[str] = ()) -> bool:
    """Whether a driver is given as recordings, and not as an agent or another built-in name."""
    known = {*agent_names(), *built_in}
    name = built_in_name("driver", source, known.__contains__, holds_recordings)
    return name is None and holds_recordings(Path(source))


def subjects(recordings: Iterable[Recording]) -> list[tuple[Recording, int]]:
    """Each person's car; in a race between agents, the first car."""
    found = []
    for recording in recordings:
        people = [car for car, driver in enumerate(recording.drivers) if driver.human]
        found += [(recording, car) for car in people or [0]]
    return found


def load_recordings(paths: Paths) -> list[Recording]:
    """Read several recorded races, as `load_recording` does.

    Args:
        paths: One or more .race files, or folders of them.

    Returns:
        The recordings, those of a folder in the order of their names.
    """
    return [load_recording(file) for file in recording_files(paths)]


def recording_files(paths: Paths) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        found = sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise FileNotFoundError(f"There are no recordings ({SUFFIX} files) in {path}.")
        files += found
    if not files:
        raise ValueError("Give at least one recording, or a folder of them.")
    return list({file.resolve(): file for file in files}.values())
