"""A task of the benchmark is data: a race, opponents, budgets and a test."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, cast

import numpy as np
from msgspec import Meta

from carrace_gym.agents.compatibility import check_layout, uses_sticks
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.io.formats import as_stored
from carrace_gym.reports.clips import Clip, clip_of
from carrace_gym.reports.conditions import SELF, SOLO
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.config import RaceConfig, plain_options
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.validation.checks import Count, between, checked, look_up
from carrace_gym.validation.settings import Settings

Suite: TypeAlias = Literal["quick", "standard"]

VALIDATION = "-validation"  # ends the name of a task that tests on those races
_CLIP_FRAMES = 300
_OF_THE_REPORT = ("claim", "validation", "low", "high")  # no run depends on these


def suite_of(task: str) -> str:
    return task.rpartition("/")[0] or "quick"


@dataclass(frozen=True, kw_only=True)
class BenchmarkTask(Settings):
    """What a method trains on, for how long, and how its agent is tested.

    Args:
        name: With a version, such as solo-v0 or standard/duel-v0.
        claim: What people say of evolution and learning, which the task puts to the test.
        race: The options of the race, or an id as `env`.
        opponents: Built-in agents, "solo", or "self" for the method's own agents.
        own_reward: Whether a method in the open division may train on a reward of its own.
        steps: The budget of the ranking at equal env steps.
        seconds: The budget of the ranking at equal CPU time, on the reference machine.
        tests: Changes to the race. The test has as many races with each.
        test_opponents: The test has as many races against each. By default the `opponents`.
        by_lead: Whether the test counts the lead over the other car, and not the agent's points.
        races: How many the test has in all.
        test_seed: Picks them, from a range that no method may race.
        validation: Other values of the fields above, for the races on which methods are tuned.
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
    test_opponents: tuple[str, ...] = ()
    by_lead: bool = False
    races: Annotated[int, between(1, 1_000_000)] = 600
    test_seed: Annotated[int, between(0, 2**32 - 1)] = 0
    validation: Mapping[str, Any] = field(default_factory=dict)
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fill_in(race=plain_options(self.race), tests=tuple(map(plain_options, self.tests)))
        if SELF in (self.test_opponents or self.opponents):
            raise ValueError(f"An agent cannot be tested against {SELF!r}. Give test_opponents.")
        if not self.low < self.high:
            raise ValueError(f"high must be above low, and {self.high} is not above {self.low}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(BenchmarkTask, **dataclasses.asdict(self)), ()

    @property
    def suite(self) -> str:
        return suite_of(self.name)

    def plain(self) -> dict[str, Any]:
        """Its fields in JSON's types."""
        return as_stored(dataclasses.asdict(self))  # type: ignore[no-any-return]

    def differences(self, other: "BenchmarkTask") -> list[str]:
        """The fields in which the two differ, of those that a run depends on."""
        own, theirs = self.plain(), other.plain()
        return [name for name in own if own[name] != theirs[name] and name not in _OF_THE_REPORT]

    def for_validation(self) -> "BenchmarkTask":
        """The same training, with a test that shares no race with this one."""
        other: dict[str, Any] = {"name": self.name + VALIDATION}
        other["test_seed"] = self.test_seed ^ 100
        return dataclasses.replace(self, **other | dict(self.validation))

    def run_settings(self, seed: int) -> dict[str, Any]:
        return {**self.race, "opponents": self.opponents, "seed": seed}

    @functools.cached_property
    def training(self) -> RunSettings:
        return RunSettings.of(self.run_settings(0), "task")

    @functools.cached_property
    def test_configs(self) -> list[RaceConfig]:
        return [self.training.test_config.changed(**changes) for changes in self.tests]

    @functools.cached_property
    def test_drivers(self) -> dict[str, Agent | None]:
        names = self.test_opponents or self.opponents
        return {name: None if name == SOLO else load_agent(name) for name in names}

    def normalised(self, score: Any) -> Any:
        return (score - self.low) / (self.high - self.low)

    def score(self, agent: Agent, races: int | None = None) -> float:
        """The agent's mean score or lead in the test, or in the first `races` of it."""
        config = self.training.config
        check_layout([agent], config.layout)
        if uses_sticks(agent) and config.ground.actions is not STICKS:
            raise ValueError(f"{self.name} has discrete actions, and this agent continuous ones.")
        parts = list(itertools.product(self.test_configs, self.test_drivers.values()))
        count = math.ceil((races or self.races) / len(parts))
        means = []
        for part, (test, opponent) in enumerate(parts):
            seeds = race_seeds(self.test_seed, count, Purpose.BENCHMARK, part * self.races)
            own, other = Schedule([agent] * count, [opponent] * count, seeds, test).run(1)
            means.append(np.mean(own - other if self.by_lead else own))
        return float(np.mean(means))

    def clip(self, agent: Agent, name: str) -> Clip:
        """The start of a race of the test, against the last of its opponents."""
        drivers = [Driver(name, agent), Driver(*list(self.test_drivers.items())[-1])]
        (seed,) = race_seeds(self.test_seed, 1, Purpose.BENCHMARK)
        race = LiveRace(self.test_configs[0], int(seed), [each for each in drivers if each.agent])
        return clip_of(itertools.islice(race.scenes(), _CLIP_FRAMES))


TASKS = {
    name: BenchmarkTask(name=name, **table)
    for name, table in read_recipe(Path(__file__).with_suffix(".toml")).items()
}


def suite_tasks(suite: Suite) -> list[BenchmarkTask]:
    checked("suite", suite, Suite)
    return [task for task in TASKS.values() if task.suite == suite]


def load_task(task: str | BenchmarkTask, suite: Suite = "quick") -> BenchmarkTask:
    """A name with no suite is of this one, and a name with no version stands for the newest."""
    if isinstance(task, BenchmarkTask):
        return task
    prefix, _, name = checked("task", task, str).rpartition("/")
    tasks = suite_tasks(cast(Suite, prefix or suite))
    versioned = {each.name.rpartition("/")[2]: each for each in tasks}
    newest = {own.rpartition("-")[0]: each for own, each in versioned.items()}
    return (
        versioned[name] if name in versioned else look_up(f"{prefix or suite} task", name, newest)
    )
