"""The races that a run trains on, and the learning curve that it keeps."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from carrace_gym.agents.compatibility import check_layout
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.envs.registration import CIRCUIT_ENV, DEFAULT_ENV, ENVS
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.io.paths import as_path
from carrace_gym.io.run_folder import Run, plain
from carrace_gym.reports.conditions import SELF, SOLO, race_config, settings_on
from carrace_gym.runs.inputs import INPUTS, gather, located
from carrace_gym.sim.config import OPTIONS, RaceConfig, Seat
from carrace_gym.validation.checks import look_up, names, whole_number

Point = dict[str, Any]
Report = Callable[[float, Point], object]  # the fraction done, and the curve's last point


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The settings that evolution and training share. Those of the race are `RaceConfig`'s."""

    env: str = DEFAULT_ENV
    rules: str = "cec2007"
    opponents: tuple[str, ...] = ()  # names, files, "solo" and "self"; by default a comparison's
    track: str | None = None  # a track's name or file, in place of random waypoints
    circuit: str | tuple[str, ...] | None = None  # names or files; each race draws one
    rangefinders: int | None = None
    noise: Mapping[str, Any] | float | None = None  # by default the env's own
    next_waypoint_visible: bool | None = None  # likewise
    seat: Seat | None = None  # by default drawn for each race
    max_episode_steps: int | None = None
    reaction_delay: int = 0
    key_hold: int = 1
    seed: int = 0
    curve_points: int = 20
    curve_races: int = 100  # for each point and setting

    def __post_init__(self) -> None:
        own = look_up("env", self.env, ENVS)
        if self.circuit is not None and self.env not in (DEFAULT_ENV, CIRCUIT_ENV):
            raise ValueError(f"A run on a circuit has the env {CIRCUIT_ENV}, not {self.env}.")
        if (circuit := own.get("circuit") if self.circuit is None else self.circuit) is not None:
            listed = circuit if isinstance(circuit, list | tuple) else [circuit]
            object.__setattr__(self, "circuit", names("circuit", _spelled(listed)))
            object.__setattr__(self, "env", CIRCUIT_ENV)
        usual = (own["opponent"],) if "opponent" in own else tuple(settings_on(self.circuit))
        object.__setattr__(self, "opponents", names("opponents", _spelled(self.opponents)) or usual)
        object.__setattr__(self, "track", _spelled(self.track))
        self.config.game.noise_rows(self.config.noise, 1)
        whole_number("seed", self.seed, 0, 2**32 - 1)
        whole_number("curve_points", self.curve_points, 1, 10_000)
        whole_number("curve_races", self.curve_races, 1, 1_000_000)

    @functools.cached_property
    def config(self) -> RaceConfig:
        options = {name: getattr(self, name) for name in OPTIONS if name != "waypoints"}
        seat = "random" if self.seat is None else self.seat
        return race_config(self.env, **options | {"waypoints": self.track, "seat": seat})

    def fixed_opponents(self) -> dict[str, Agent | None]:
        fixed = (name for name in dict.fromkeys(self.opponents) if name != SELF)
        opponents = {name: None if name == SOLO else load_agent(name) for name in fixed}
        check_layout(opponents.values(), self.config.layout)
        return opponents

    def curve_point(self, agent: Agent, steps: int, seconds: float, threads: int | None) -> Point:
        """Mean scores on evaluation races, which are neither trained on nor used to pick."""
        # A fixed track is what the run trains on, so the curve takes random waypoints.
        options: dict[str, Any] = self.config.options() | {"waypoints": None, "seat": self.seat}
        scores = {
            setting: evaluate(agent, opponent, self.curve_races, threads=threads, **options).scores
            for setting, opponent in settings_on(self.circuit).items()
        }
        means = {setting: float(each.mean()) for setting, each in scores.items()}
        return {"steps": steps, "seconds": round(seconds, 2), **means}

    def is_curve_point(self, before: float, after: float) -> bool:
        """Whether a point falls due between these two fractions of the run."""
        return int(min(after, 1) * self.curve_points) > int(min(before, 1) * self.curve_points)


def _spelled(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_spelled(each) for each in value]
    return as_path(value) if isinstance(value, os.PathLike) else value


def stored_settings(run: Run, kind: str) -> dict[str, Any]:
    """Those to resume the run with. The files that they name are the run's own copies."""
    return located(run.settings(kind), run.inputs(), run.folder)


def record_of(
    task: RunSettings, run: Run, resuming: bool
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """What a run's agent says of its settings and inputs, and the files that a new run keeps."""
    if resuming:
        settings, places, files = run.describe()["settings"], run.inputs(), {}
    else:
        inputs = gather(settings := plain(dataclasses.asdict(task)))
        places = inputs.places
        files = {f"{INPUTS}/{place}": content for place, content in inputs.files.items()}
    return {"settings": settings} | ({"inputs": places} if places else {}), files
