"""What `play`, `watch` and `record` share."""

import functools
import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from carrace_gym.agents.fitting import check_readings, rangefinders_for
from carrace_gym.agents.loading import load_agent
from carrace_gym.checks import look_up, whole_number
from carrace_gym.cli.output import Rules, Steps, Track
from carrace_gym.human.course import Course
from carrace_gym.human.live import Driver, LiveRace
from carrace_gym.human.recording import save_recording
from carrace_gym.registration import ENVS
from carrace_gym.render.scene import shown_score
from carrace_gym.sim.circuits.catalogue import load_circuit
from carrace_gym.storage import check_writable


@Parameter(name="*")
@dataclass(kw_only=True)
class CourseOptions:
    """
    Parameters
    ----------
    env
        The env id whose opponent, noise and view apply.
    seed
        Of the first race, as for env.reset; each next race adds one. By default a random one.
    circuit
        Race on a circuit: a name, a CSV file, or generated-7.
    """

    env: str = "CarRace-v0"
    rules: Rules = "cec2007"
    track: Track = None
    circuit: str | None = None
    seed: int | None = None
    max_episode_steps: Steps = None

    def against(self, opponent: str | None) -> list[Driver]:
        name = opponent or look_up("env", self.env, ENVS).get("opponent")
        return [Driver(name, load_agent(name))] if name else []

    def races(self, drivers: Sequence[Driver]) -> Iterator[Callable[[], LiveRace]]:
        agents = [driver.agent for driver in drivers]
        own = {k: v for k, v in look_up("env", self.env, ENVS).items() if k != "opponent"}
        if circuit := self.circuit or own.get("circuit"):
            own |= {"circuit": load_circuit(circuit), "rangefinders": rangefinders_for(agents)}
        course = Course(
            self.rules, waypoints=self.track, max_episode_steps=self.max_episode_steps, **own
        )
        check_readings(agents, course.game().layout)
        first = (
            secrets.randbelow(10**9) if self.seed is None else whole_number("seed", self.seed, 0)
        )
        return (
            functools.partial(LiveRace, course, seed, drivers) for seed in itertools.count(first)
        )


class Logbook:
    """Saves each race as it ends, if there is a folder for that."""

    def __init__(self, folder: Path | None, as_json: bool) -> None:
        if folder is not None:
            check_writable(folder)
        self._folder, self._as_json = folder, as_json
        self.entries: list[dict[str, Any]] = []

    def enter(self, race: LiveRace) -> None:
        file = None if self._folder is None else str(save_recording(race, self._folder))
        names = [driver.name for driver in race.drivers]
        self.entries.append(
            {"seed": race.seed, "drivers": names, "scores": race.scores, "file": file}
        )
        if not self._as_json:
            scores = ", ".join(
                f"{name} {shown_score(score)}"
                for name, score in zip(names, race.scores, strict=True)
            )
            print(f"Seed {race.seed}: {scores}." + (f" Saved {file}" if file else ""), flush=True)
