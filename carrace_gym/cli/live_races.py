"""What `play`, `watch` and `record` share."""

import functools
import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.agents.loading import load_agent
from carrace_gym.cli.options import RaceFlags
from carrace_gym.evaluation.scores import agent_name
from carrace_gym.io.files import check_writable
from carrace_gym.reports.conditions import conditions_of, in_words
from carrace_gym.rollout.live import Driver, LiveRace, lined_up
from carrace_gym.rollout.recording import save_recording
from carrace_gym.rollout.scene import shown_score
from carrace_gym.validation.checks import whole_number

FirstSeed = Annotated[
    int | None,
    Parameter(help="Of the first race, as for env.reset; each next one adds 1. By default random."),
]


def drivers_of(*agents: str | None) -> list[Driver]:
    return [Driver(agent_name(agent), load_agent(agent)) for agent in agents if agent]


def live_races(
    drivers: Sequence[Driver], race: RaceFlags, seed: int | None
) -> Iterator[Callable[[], LiveRace]]:
    config, drivers = lined_up(drivers, race.settings())
    first = secrets.randbelow(10**9) if seed is None else whole_number("seed", seed, 0)
    return (functools.partial(LiveRace, config, each, drivers) for each in itertools.count(first))


class RaceLog:
    """Saves each race as it ends, if there is a folder for that."""

    def __init__(self, folder: Path | None, as_json: bool) -> None:
        if folder is not None:
            check_writable(folder)
        self._folder, self._as_json = folder, as_json
        self.entries: list[dict[str, Any]] = []

    def enter(self, race: LiveRace) -> None:
        file = None if self._folder is None else str(save_recording(race, self._folder))
        names = [driver.name for driver in race.drivers]
        entry = {"seed": race.seed, "drivers": names, "scores": race.scores, "file": file}
        self.entries.append(entry | {"conditions": (conditions := conditions_of(race.config))})
        if not self._as_json:
            scores = ", ".join(
                f"{name} {shown_score(score)}"
                for name, score in zip(names, race.scores, strict=True)
            )
            saved = f" Saved {file}" if file else ""
            print(f"Seed {race.seed}, {in_words(conditions)}: {scores}.{saved}", flush=True)
