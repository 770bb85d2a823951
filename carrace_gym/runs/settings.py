"""The races that a run trains on, and the learning curve that it keeps."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self, cast

from carrace_gym.agents.compatibility import check_layout
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.io.formats import as_stored
from carrace_gym.io.run_folder import Run
from carrace_gym.reports.conditions import RACE_SETTINGS, SELF, SOLO, as_options, matchups_on
from carrace_gym.runs.inputs import INPUTS, gather, located
from carrace_gym.sim.circuits.loading import as_pool
from carrace_gym.sim.config import DEFAULTS, OPTIONS, RaceConfig, plain_option, race_config
from carrace_gym.sim.presets import CIRCUIT_ENV, CIRCUIT_ENVS, CONTINUOUS_ENV, DEFAULT_ENV, ENVS
from carrace_gym.validation.checks import between, look_up, unknown
from carrace_gym.validation.settings import Settings

RunSeed = Annotated[int, between(0, 2**32 - 1)]
CurvePoint = dict[str, Any]
Report = Callable[[float, CurvePoint], object]  # the fraction done, and the curve's last point


# A run stores these, so that it does not depend on the defaults. None leaves the choice to its env.
RACE_DEFAULTS = {name: DEFAULTS.get(name) for name in RACE_SETTINGS}
RACE_DEFAULTS |= dict.fromkeys(
    ["seat", *(name for preset in ENVS.values() for name in preset if name in OPTIONS)]
)


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The settings that evolution and training share. Users give them flat: see `of`."""

    env: str = DEFAULT_ENV
    race: Mapping[str, Any] = field(default_factory=dict)  # `RACE_SETTINGS`, with files by name
    opponents: tuple[str, ...] = ()  # names, files, "solo" and "self"; by default a comparison's
    seed: RunSeed = 0
    seconds: Annotated[float, between(1e-3, 1e9)] | None = None  # of wall time, without measuring
    curve_points: Annotated[int, between(1, 10_000)] = 20
    curve_races: Annotated[int, between(1, 1_000_000)] = 100  # for each point and matchup

    @classmethod
    def names(cls) -> list[str]:
        return [
            *RACE_SETTINGS,
            *(each.name for each in dataclasses.fields(cls) if each.name != "race"),
        ]

    @classmethod
    def of(cls, settings: Mapping[str, Any], what: str) -> Self:
        """Build them from one table, in which a `RaceConfig` may stand under "config"."""
        given = plain_option(settings)
        whole = given.pop("config", None) or {}
        given = {"track" if k == "waypoints" else k: value for k, value in whole.items()} | given
        for name in given.keys() - set(cls.names()):
            raise unknown(f"{what} setting", name, cls.names())
        race = {name: given.pop(name) for name in RACE_SETTINGS if name in given}
        return cls(race=race, **given)

    def flat(self) -> dict[str, Any]:
        """The reverse of `of`: what a run's folder and its agent store."""
        settings = dataclasses.asdict(self)
        return cast(dict[str, Any], as_stored({"env": self.env} | settings.pop("race") | settings))

    def __post_init__(self) -> None:
        super().__post_init__()
        preset, race = look_up("env", self.env, ENVS), {**RACE_DEFAULTS, **self.race}
        if (
            circuit := preset.get("circuit") if race["circuit"] is None else race["circuit"]
        ) is not None:
            if self.env not in (DEFAULT_ENV, CONTINUOUS_ENV, *CIRCUIT_ENVS):
                raise ValueError(f"A run on a circuit has the env {CIRCUIT_ENV}, not {self.env}.")
            race["circuit"] = as_pool(circuit)
            self._fill_in(env=CIRCUIT_ENV if self.env == DEFAULT_ENV else self.env)
        self._fill_in(race=race)
        usual = (preset["opponent"],) if "opponent" in preset else matchups_on(self.config.ground)
        self._fill_in(opponents=self.opponents or tuple(usual))
        self.config.ground.noise_rows(self.config.noise, 1)

    @functools.cached_property
    def config(self) -> RaceConfig:
        """The races that the run trains on. By default each draws its seat."""
        seat = "random" if self.race["seat"] is None else self.race["seat"]
        return race_config(self.env, **as_options(self.race) | {"seat": seat})

    @property
    def test_config(self) -> RaceConfig:
        """The same, but with `evaluate`'s seat unless the settings name one."""
        return self.config.changed(seat=self.race["seat"] or 0)

    def fixed_opponents(self) -> dict[str, Agent | None]:
        fixed = (name for name in dict.fromkeys(self.opponents) if name != SELF)
        opponents = {name: None if name == SOLO else load_agent(name) for name in fixed}
        check_layout(opponents.values(), self.config.layout)
        return opponents

    def curve_point(
        self, agent: Agent, steps: int, seconds: float, threads: int | None
    ) -> CurvePoint:
        """Mean scores on evaluation races, which are neither trained on nor used to pick."""
        # A fixed track is what the run trains on, so the curve takes random waypoints.
        config = self.test_config.changed(waypoints=None)
        scores = {
            matchup: evaluate(
                agent, opponent, self.curve_races, threads=threads, config=config
            ).scores
            for matchup, opponent in matchups_on(config.ground).items()
        }
        means = {matchup: float(each.mean()) for matchup, each in scores.items()}
        return {"steps": steps, "seconds": round(seconds, 2), **means}

    def fraction_done(self, of_the_length: float, seconds: float) -> float:
        """A run ends with its steps or generations, or with its seconds if those run out first."""
        return min(max(of_the_length, seconds / (self.seconds or math.inf)), 1.0)

    def is_curve_point(self, before: float, after: float) -> bool:
        """Whether a point falls due between these two fractions of the run."""
        return int(min(after, 1) * self.curve_points) > int(min(before, 1) * self.curve_points)


def settings_to_run(
    run: Run, kind: str, given: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    """The settings given for a new run, or else those to resume it with. None if it has finished.

    The files that stored settings name are the run's own copies.
    """
    if given is not None:
        run.check_new()
        return given
    stored = run.settings(kind)
    return None if run.agent_file.exists() else located(stored, run.inputs(), run.folder)


def record_of(
    task: RunSettings, run: Run, resuming: bool
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """What a run's agent says of its settings and inputs, and the files that a new run keeps."""
    if resuming:
        settings, places, files = run.describe()["settings"], run.inputs(), {}
    else:
        inputs = gather(settings := task.flat())
        places = inputs.places
        files = {f"{INPUTS}/{place}": content for place, content in inputs.files.items()}
    return {"settings": settings} | ({"inputs": places} if places else {}), files
