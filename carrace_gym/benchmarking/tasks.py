"""A task of the benchmark is data: a race, opponents, budgets and a test."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from carrace_gym.agents.compatibility import check_layout, uses_sticks
from carrace_gym.agents.interface import Agent
from carrace_gym.reports.clips import Clip, clip_of
from carrace_gym.reports.conditions import SELF, SOLO
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.config import RaceConfig, plain_options
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.validation.checks import Count, between, look_up
from carrace_gym.validation.settings import Settings

_CLIP_FRAMES = 300


@dataclass(frozen=True, kw_only=True)
class BenchmarkTask(Settings):
    """What a method trains on, for how long, and how its agent is tested.

    Args:
        name: With a version, such as solo-v0.
        claim: What people say of evolution and learning, which the task puts to the test.
        race: The options of the race, or an id as `env`.
        opponents: Built-in agents, or "solo". The test has as many races against each.
        own_reward: Whether a method may train on a reward of its own.
        steps: The budget of the ranking at equal env steps.
        seconds: The budget of the ranking at equal CPU time, on the reference machine.
        tests: Changes to the race. The test has as many races with each.
        races: How many the test has in all.
        test_seed: Picks them, from a range that no method may race.
        low: The score that is normalised to 0.
        high: The score that is normalised to 1.
    """

    name: str
    claim: str = ""
    race: Mapping[str, Any] = field(default_factory=dict)
    opponents: Annotated[tuple[str, ...], Meta(min_length=1)] = (SOLO,)
    own_reward: bool = True
    steps: Count = 1_024_000
    seconds: Annotated[float, between(1e-3, 1e6)] = 5.0
    tests: Annotated[tuple[Mapping[str, Any], ...], Meta(min_length=1)] = ({},)
    races: Annotated[int, between(1, 1_000_000)] = 600
    test_seed: Annotated[int, between(0, 2**32 - 1)] = 0
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fill_in(race=plain_options(self.race))
        if SELF in self.opponents:
            raise ValueError(
                f"A task's opponents are those of its test too, so {SELF!r} cannot be one of them."
            )
        if not self.low < self.high:
            raise ValueError(f"high must be above low, and {self.high} is not above {self.low}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(BenchmarkTask, **dataclasses.asdict(self)), ()

    def run_settings(self, seed: int) -> dict[str, Any]:
        return {**self.race, "opponents": self.opponents, "seed": seed}

    @functools.cached_property
    def training(self) -> RunSettings:
        return RunSettings.of(self.run_settings(0), "task")

    @functools.cached_property
    def test_configs(self) -> list[RaceConfig]:
        return [self.training.test_config.changed(**changes) for changes in self.tests]

    @functools.cached_property
    def _opponents(self) -> list[Agent | None]:
        return list(self.training.fixed_opponents().values())

    def normalised(self, score: Any) -> Any:
        return (score - self.low) / (self.high - self.low)

    def score(self, agent: Agent, races: int | None = None) -> float:
        """The agent's mean score in the test, or in the first `races` of it."""
        config = self.training.config
        check_layout([agent], config.layout)
        if uses_sticks(agent) and config.ground.actions is not STICKS:
            raise ValueError(f"{self.name} has discrete actions, and this agent continuous ones.")
        parts = list(itertools.product(self.test_configs, self._opponents))
        count = math.ceil((races or self.races) / len(parts))
        means = []
        for part, (test, opponent) in enumerate(parts):
            seeds = race_seeds(self.test_seed, count, Purpose.BENCHMARK, part * self.races)
            means.append(
                Schedule([agent] * count, [opponent] * count, seeds, test).run(1)[0].mean()
            )
        return float(np.mean(means))

    def clip(self, agent: Agent, name: str) -> Clip:
        """The start of a race of the test, against the last of the opponents."""
        drivers = [Driver(name, agent), Driver(self.opponents[-1], self._opponents[-1])]
        (seed,) = race_seeds(self.test_seed, 1, Purpose.BENCHMARK)
        race = LiveRace(self.test_configs[0], int(seed), [each for each in drivers if each.agent])
        return clip_of(itertools.islice(race.scenes(), _CLIP_FRAMES))


TASKS = {
    name: BenchmarkTask(name=name, **table)
    for name, table in read_recipe(Path(__file__).with_suffix(".toml")).items()
}


def load_task(task: str | BenchmarkTask) -> BenchmarkTask:
    """A name with no version stands for the newest."""
    if isinstance(task, BenchmarkTask):
        return task
    newest = {name.rpartition("-")[0]: each for name, each in TASKS.items()}
    return TASKS[task] if task in TASKS else look_up("task", task, newest)
