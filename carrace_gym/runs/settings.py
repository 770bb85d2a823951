"""The races that a run trains on, and the learning curve that it keeps."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self, cast

import gymnasium as gym
import numpy as np

from carrace_gym.agents.compatibility import check_layout
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.envs.base import RaceEnvBase
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.io import migrations
from carrace_gym.io.formats import as_stored
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.conditions import SELF, SOLO, matchups_on
from carrace_gym.rollout.episodes import TERMS
from carrace_gym.sim.circuits.loading import as_pool, load_circuits
from carrace_gym.sim.config import (
    DEFAULTS,
    OPTIONS,
    RaceConfig,
    plain_options,
    race_config,
)
from carrace_gym.sim.functions.records import REWARD, ROLES, CarFunction, as_function
from carrace_gym.sim.functions.trials import terms_of
from carrace_gym.sim.presets import (
    CIRCUIT_ENV,
    CIRCUIT_ENVS,
    CONTINUOUS_ENV,
    DEFAULT_ENV,
    ENVS,
    PLAIN_CIRCUIT_ENV,
)
from carrace_gym.validation.checks import between, look_up, unknown
from carrace_gym.validation.settings import Settings, SettingsTable, merged

RunSeed = Annotated[int, between(0, 2**32 - 1)]
CurvePoint = dict[str, float]
Report = Callable[[float, CurvePoint], object]  # the fraction done, and the curve's last point
_ADDED_BY_MAKE = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
# A run on fewer circuits is also tested on these, of which at least one is then new to it.
_MANY_CIRCUITS, _UNSEEN_CIRCUITS = 20, f"{BUILT_IN}generated-1000..1019"

# A run stores these, so that it does not depend on the defaults. None leaves the choice to its env.
RACE_DEFAULTS = DEFAULTS | dict.fromkeys(
    ["seat", *(name for preset in ENVS.values() for name in preset if name in OPTIONS)]
)


def spelled_out(settings: SettingsTable) -> dict[str, Any]:
    """Plain settings, from those with a whole `config`, or with an env or a user's id as `env`."""
    given, env = dict(settings), settings.get("env")
    if isinstance(env, str) and env not in ENVS and env in gym.registry:
        env = gym.make(env)
    if isinstance(env, gym.Env | gym.vector.VectorEnv):
        layer: object = env
        while isinstance(layer, _ADDED_BY_MAKE):
            layer = layer.env
        if not isinstance(layer, RaceEnvBase):
            raise ValueError(
                f"A run cannot step {type(layer).__name__}. In place of a wrapper, give the race "
                "the functions reward, observe or end_when, or a frame_skip."
            )
        pool = layer.opponent if isinstance(layer.opponent, list | tuple) else [layer.opponent]
        own = {"config": layer.config, "opponents": [each or SOLO for each in pool]}
        given = own | {name: value for name, value in given.items() if name != "env"}
    given = plain_options(given)
    whole = given.pop("config", None) or {}
    if whole.get("circuit") and not whole.get("reward"):  # it does not take the newest id's
        given = {"env": PLAIN_CIRCUIT_ENV} | given
    return {**whole, **given}


def with_changes(settings: SettingsTable, changes: SettingsTable) -> dict[str, Any]:
    """As `merged`, but a table of settings changes a function, and another function replaces it."""
    functions = {}
    for role in changes.keys() & set(ROLES):
        change, function = changes[role], as_function(settings.get(role), role)
        is_settings = function and isinstance(change, Mapping) and "function" not in change
        functions[role] = function.changed(**change) if function and is_settings else change
    return merged(settings, changes) | functions


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The settings that evolution and training share. Users give them flat: see `of`."""

    env: str = DEFAULT_ENV
    # `RaceConfig`'s options, with files by name.
    race: SettingsTable = field(default_factory=dict)
    opponents: tuple[str, ...] = ()  # names, files, "solo" and "self"; by default a comparison's
    seed: RunSeed = 0
    seconds: Annotated[float, between(1e-3, 1e9)] | None = None  # of wall time, without measuring
    curve_points: Annotated[int, between(1, 10_000)] = 20
    curve_races: Annotated[int, between(1, 1_000_000)] = 100  # for each point and matchup

    @classmethod
    def names(cls) -> list[str]:
        return [
            *OPTIONS,
            *(each.name for each in dataclasses.fields(cls) if each.name != "race"),
        ]

    @classmethod
    def of(cls, settings: SettingsTable, what: str) -> Self:
        """Build them from one table."""
        given = spelled_out(settings)
        if strangers := given.keys() - set(cls.names()):
            name = min(strangers, key=str)
            raise ValueError(
                f"{unknown(f'{what} setting', name, cls.names())}{migrations.advice_on(name)}"
            )
        race = {name: given.pop(name) for name in OPTIONS if name in given}
        return cls(race=race, **given)

    def flat(self) -> dict[str, Any]:
        """The reverse of `of`: what a run's folder and its agent store."""
        settings = dataclasses.asdict(self)
        stored: dict[str, Any] = as_stored({"env": self.env} | settings.pop("race") | settings)
        return stored | self.config.records()

    def __post_init__(self) -> None:
        super().__post_init__()
        preset = look_up("env", self.env, ENVS)
        race = {**RACE_DEFAULTS, **self.race}
        circuit = preset.get("circuit") if race["circuit"] is None else race["circuit"]
        if circuit is not None:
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
        given = {name: value for name, value in self.race.items() if value is not None}
        return race_config(self.env, **given | {"seat": seat})

    @property
    def test_config(self) -> RaceConfig:
        """The same, but with `evaluate`'s seat unless the settings name one."""
        return self.config.changed(seat=self.race["seat"] or 0, reward=None)

    def reward_at(self, done: float) -> CarFunction | None:
        """The reward at this fraction of the run, if it has the setting `training_done`."""
        return self._scheduled_reward and self._scheduled_reward.changed(training_done=done)

    @functools.cached_property
    def _scheduled_reward(self) -> CarFunction | None:
        reward = cast(CarFunction, self.config.function(REWARD))
        return reward if reward.follows_a_schedule(REWARD) else None

    def refuse_pixels(self) -> None:
        if self.config.pixels:
            raise ValueError(
                "This method learns from the sensors. For pixels, train Stable-Baselines3's "
                "CnnPolicy on make_sb3_vec_env, as baselines/train_pixels.py does."
            )

    def fixed_opponents(self) -> dict[str, Agent | None]:
        fixed = (name for name in dict.fromkeys(self.opponents) if name != SELF)
        opponents = {name: None if name == SOLO else load_agent(name) for name in fixed}
        check_layout(opponents.values(), self.config.layout)
        return opponents

    def curve_point(
        self, agent: Agent, steps: int, seconds: float, done: float, threads: int | None
    ) -> CurvePoint:
        """Mean scores on evaluation races, which are neither trained on nor used to pick."""
        # A fixed track is what the run trains on, so the curve takes random waypoints.
        reward = self.reward_at(done) or cast(CarFunction, self.config.function(REWARD))
        terms = terms_of(reward, self.config.layout)
        config = self.test_config.changed(waypoints=None, reward=reward if terms else None)
        results = {
            matchup: evaluate(agent, opponent, self.curve_races, threads=threads, config=config)
            for matchup, opponent in matchups_on(config.ground).items()
        }
        means = {matchup: float(each.scores.mean()) for matchup, each in results.items()}
        for name in terms:
            sums = [each.reward_terms[name] for each in results.values() if each.reward_terms]
            means[f"{TERMS}/{name}"] = float(np.mean(sums))
        return {"steps": steps, "seconds": round(seconds, 2), **means}

    def generalisation(self, agent: Agent, threads: int | None) -> dict[str, dict[str, float]]:
        """If it trains on few circuits: its mean score alone on those, and on others.

        Some circuits allow higher scores than others, so `follower` drives the same races.
        """
        own = self.config.circuits
        if not 0 < len(own) < _MANY_CIRCUITS:
            return {}
        others = [each for each in load_circuits(_UNSEEN_CIRCUITS) if each not in own]
        scores = {}
        for name, pool in (("trained_on", own), ("unseen", others)):
            config = self.test_config.changed(circuit=pool)
            for key, driver in ((name, agent), (f"follower_{name}", f"{BUILT_IN}follower")):
                result = evaluate(driver, None, self.curve_races, threads=threads, config=config)
                scores[key] = result.score.mean
        return {"generalisation": scores}

    def fraction_done(self, of_the_length: float, seconds: float) -> float:
        """A run ends with its steps or generations, or with its seconds if those run out first."""
        return min(max(of_the_length, seconds / (self.seconds or math.inf)), 1.0)

    def is_curve_point(self, before: float, after: float) -> bool:
        """Whether a point falls due between these two fractions of the run."""
        return int(after * self.curve_points) > int(before * self.curve_points)
