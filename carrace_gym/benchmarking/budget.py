"""What a method is given: a task, whose every env step and second of CPU time is counted."""

import bisect
import math
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.evolve.measurements import Measurements, check_race_count, loaded_agents
from carrace_gym.jit.compile import CompilingClock
from carrace_gym.reports.conditions import SELF
from carrace_gym.reports.rankings import MARKS
from carrace_gym.runs.learner import Task
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.config import OPTIONS, RaceConfig, race_config
from carrace_gym.sim.functions.records import REWARD, CarFunction, FunctionLike
from carrace_gym.sim.meter import IN_ANOTHER_PROCESS, StepMeter
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.seeds import Purpose, consecutive_seeds, has_purpose
from carrace_gym.validation.checks import whole_number

if TYPE_CHECKING:
    from carrace_gym.envs.sb3 import CarRaceVecEnv

Budget: TypeAlias = Literal["steps", "seconds"]
Division: TypeAlias = Literal["raw", "open"]

_PAST_SELVES = 4
_MOST_REPORTED = 1_000_000  # numbers
HIDDEN, ACTIVATION = (32,), "relu"  # the network that the baselines share
_ENDLESS = 10**10  # steps, where only the time counts
_LOOK_EVERY = 256  # steps between two looks at the clock
_A_METHODS_OWN = ("reward", "observe", "end_when", "frame_skip", "max_episode_steps", "seat")
_FIXED = [name for name in OPTIONS if name not in (*_A_METHODS_OWN, "circuit", "rangefinders")]


class BudgetSpent(BaseException):
    """Raised by the step that would exceed a task's budget. That step is not taken."""


class RuleBroken(BaseException):
    """A method has raced what it may not. The run is lost, even if this is caught."""


def _cpu_seconds() -> float:
    """Those of this process, and of the programs that it has run to their end."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class MeteredTask(Task, StepMeter):
    """The `task` of a method. Every race in the method's process counts against it.

    Attributes:
        name: Such as solo-v0.
        division: "raw" or "open".
        budget: "steps" or "seconds".
        config: The `RaceConfig` of its training races.
        opponents: The names of those races' opponents, which may be "solo" or "self".
        seed: The run's, for the method's own random numbers.
        steps: The budget in env steps. At equal time it is very large, and `done` tells the end.
        steps_done: The env steps so far.
        done: The fraction of the budget that has been spent, from 0 to 1.
    """

    def __init__(
        self,
        spec: BenchmarkTask,
        seed: int,
        budget: Budget,
        pace: float,
        steps: int | None,
        division: Division = "open",
    ) -> None:
        """`pace` is this machine's speed, as a multiple of the reference machine's."""
        super().__init__(RunSettings.of(spec.run_settings(seed), "task"), threads=1)
        self.name = spec.name
        self.spec = spec
        self.budget = budget
        self.division = division
        self.opponents = spec.opponents
        self.past_selves: list[Agent] = []
        self.used: set[str] = set()  # what the raw division forbids
        self.reported: dict[str, Numbers] = {}
        self._pace = pace
        self._most_steps = spec.steps if budget == "steps" else _ENDLESS
        self.most_seconds = spec.seconds if budget == "seconds" else math.inf
        self.steps = steps or self._most_steps
        self.off_the_clock = CompilingClock(_cpu_seconds)  # imports are added to it too
        self.test_meter = StepMeter()
        self._percent = 0  # of the budget, when the rewards were last told
        self.broken_rule: str | None = None
        self._began: float | None = None
        self._next_look = 0
        self._process = os.getpid()
        self._circuits = set(self.config.circuits or [None])

    @property
    def seconds(self) -> float:
        """CPU time since the first step, less imports and compiling, on the reference machine."""
        return 0.0 if self._began is None else (self._clock() - self._began) * self._pace

    @property
    def marks_passed(self) -> int:
        """At each mark, the method's agent is copied for the curve and for self-play."""
        return bisect.bisect(MARKS, self.done)

    def report(self, **figures: ArrayLike) -> None:
        """Keep figures of your own with the run's outcome. A name's last value counts.

        Args:
            figures: A number, such as a QD score, is shown in a table. An array is only kept.
        """
        checked = {name: np.array(value, np.float64) for name, value in figures.items()}
        if sum(each.size for each in (self.reported | checked).values()) > _MOST_REPORTED:
            raise ValueError(f"A run may report at most {_MOST_REPORTED:,} numbers.")
        self.reported |= checked

    def meet(self, agent: Agent) -> None:
        """From their next races on, "self" in the task's envs is one of the last few such."""
        self.past_selves = [*self.past_selves, agent][-_PAST_SELVES:]
        if SELF in self.opponents:
            self.set_past_selves(self.past_selves)

    def _clock(self) -> float:
        return _cpu_seconds() - self.off_the_clock.seconds

    def set_clock_back(self, seconds: float) -> None:
        """What the benchmark itself has done since then is not the method's time."""
        if self._began is not None:
            self._began = self._clock() - seconds / self._pace

    def make_sb3_vec_env(self, n_envs: int, **options: Any) -> "CarRaceVecEnv":
        """The same as `make_vec_env`, in the form that Stable-Baselines3 takes."""
        from carrace_gym.envs.sb3 import make_sb3_vec_env  # needs the learn extra

        envs = make_sb3_vec_env(n_envs=n_envs, opponent=[None], config=self.config, **options)
        self.follow(envs.native)
        envs.seed(self.first_seed(n_envs))
        return envs

    def follow(self, env: Any) -> None:
        """An env with the method's own reward must not be given the settings of the task's."""
        if env.config.reward == self.config.reward:
            super().follow(env)
        else:
            self._set_opponents(env)

    def network(self, hidden: Sequence[int] = HIDDEN) -> Mlp:
        """The baselines' network for this task, as a family: `Controller(network, genome)`."""
        kind = ContinuousMlp if self.config.ground.actions is STICKS else Mlp
        return kind(tuple(hidden), "relu", readings=self.config.layout.name)

    def scores(
        self,
        agents: Sequence[AgentLike],
        races: int = 1,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> Numbers:
        """Each agent's mean score in new races, which are the same for all of them.

        Args:
            agents: A `Population`, or a list of anything that `load_agent` takes. Of those, only
                a `Controller` is fast.
            races: For each agent, against each of the task's opponents. "self" is the next agent.
            max_episode_steps: Makes the races shorter, and so cheaper.
            options: The others that a method may choose, such as `frame_skip`.
        """
        scores = self._new_races(agents, races, max_episode_steps, None, options).mean_scores()
        self._look()
        return scores

    def returns(
        self,
        agents: Sequence[AgentLike],
        races: int = 1,
        max_episode_steps: int | None = None,
        reward: FunctionLike = None,
        **options: Any,
    ) -> Numbers:
        """As `scores`, but the sum of the rewards that the task's envs give, or of your own."""
        measured = self._new_races(
            agents, races, max_episode_steps, reward or self._reward, options
        )
        returns = measured.mean_returns()
        self._look()
        return returns

    def measures(
        self,
        agents: Sequence[AgentLike],
        races: int = 1,
        max_episode_steps: int | None = None,
        reward: FunctionLike = None,
        **options: Any,
    ) -> dict[str, Numbers]:
        """The "score", the "return" and the ten behaviour measures, all from the same races."""
        measured = self._new_races(
            agents, races, max_episode_steps, reward or self._reward, options
        )
        measures = measured.measures
        self._look()
        return measures

    @property
    def _reward(self) -> FunctionLike:
        return self.settings.reward_at(self.done) or self.config.function(REWARD)

    def _new_races(
        self,
        agents: Sequence[AgentLike],
        races: int,
        length: int | None,
        reward: FunctionLike,
        options: dict[str, Any],
    ) -> Measurements:
        loaded = loaded_agents(agents)
        check_race_count(len(loaded), len(self.opponents), whole_number("races", races, 1))
        opponents = [
            [*loaded[1:], loaded[0]] if name == SELF else [self._fixed[name]] * len(loaded)
            for name in self.opponents
        ]
        count = len(opponents) * races
        seeds = consecutive_seeds(self.first_seed(count), count)
        config = self.config.changed(reward=reward, max_episode_steps=length)
        return Measurements(loaded, opponents, seeds, race_config(config=config, **options), 1)

    def meter_of(self, config: RaceConfig) -> StepMeter:
        is_the_test = any(config is each for each in self.spec.test_configs)
        return self.test_meter if is_the_test else self

    def admit(self, races: Any) -> None:
        config, own = races.config, self.config
        changed = [name for name in _FIXED if getattr(config, name) != getattr(own, name)]
        if config.layout.rangefinders != own.layout.rangefinders:
            changed.append("rangefinders")
        if (races.noise_rows != own.ground.noise_rows(own.noise, 1)).any():  # as by `set_noise`
            changed.append("noise")
        if not set(races.circuits) <= self._circuits:
            changed.append("circuit")
        paid = races.hooks.by_role.get(REWARD)
        has_own_reward = paid and not self._is_the_tasks(paid.function)
        if has_own_reward and not self.spec.own_reward:
            self.refuse(f"It changed the task's reward, which {self.name} allows in no division.")
        if changed:
            self.refuse(f"It changed the task's {changed[-1]}. Make races from task.config.")
        if has_purpose(races.seeds, Purpose.BENCHMARK):
            self.refuse("It began a race from a seed that is kept for the test.")
        if has_own_reward:
            self.use("own reward")
        self.use_view(config.observe, config.frame_skip)

    def _is_the_tasks(self, reward: CarFunction) -> bool:
        """At any stage of its schedule."""
        own = cast(CarFunction, self.config.function(REWARD))
        return reward.changed(training_done=0) == own.changed(training_done=0)

    def use_view(self, observe: object, frame_skip: int) -> None:
        if observe not in (None, self.config.observe):
            self.use("own observe")
        if frame_skip not in (1, self.config.frame_skip):
            self.use(f"frame skip {frame_skip}")

    def use(self, aid: str) -> None:
        """Note something that only the open division allows."""
        if self.division == "raw":
            self.refuse(f"It used what only the open division allows: {aid}.")
        self.used.add(aid)

    def spend(self, steps: int) -> None:
        if self.steps_done + steps > self._most_steps:
            self.done = 1.0
            raise BudgetSpent
        if self.steps_done >= self._next_look:
            if self._began is None:
                self._began = self._clock()
            self._look()
            if os.getpid() != self._process:
                self.refuse(IN_ANOTHER_PROCESS)
            if self.seconds >= self.most_seconds:
                raise BudgetSpent
            self._next_look = self.steps_done + _LOOK_EVERY
        self.steps_done += steps
        self.done = max(self.done, min(self.steps_done / self.steps, 1.0))

    def close(self) -> None:
        """No further step is allowed: an agent under test has no budget of its own."""
        self._most_steps = 0

    def _look(self) -> None:
        self.done = max(self.done, min(self.seconds / self.most_seconds, 1.0))
        if (percent := int(100 * self.done)) > self._percent:
            self._percent = percent
            self.set_done(self.done)  # a reward may follow the run

    def refuse(self, reason: str) -> NoReturn:
        self.broken_rule = reason
        raise RuleBroken(reason)
