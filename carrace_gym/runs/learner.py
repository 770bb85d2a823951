"""What a learning method is, and what a run gives it."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import gymnasium as gym

from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.envs.base import RaceEnvBase
from carrace_gym.reports.conditions import SELF
from carrace_gym.rollout.episodes import Episodes
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.state.seeds import Purpose, race_seeds


class Followed(Protocol):
    """An env, or any other group of races that a run keeps up to date."""

    @property
    def episodes(self) -> Episodes: ...


class Task:
    """A run's races and budget. Its envs have the run's options, reward and opponents.

    Attributes:
        config: The `RaceConfig` of its races.
        seed: The run's, for the learner's own random numbers.
        done: The fraction of the budget that has been spent, for schedules.
        steps_done: The env steps so far.
        threads: How many it may use.
    """

    def __init__(self, settings: RunSettings, threads: int) -> None:
        self.settings = settings
        self.threads = threads
        self.config = settings.config
        self.seed = settings.seed
        self.done = 0.0
        self.steps_done = 0
        self._seeds_given = 0
        self._fixed = settings.fixed_opponents()
        self._pool = [self._fixed.get(name) for name in settings.opponents]
        self._envs: weakref.WeakSet[Followed] = weakref.WeakSet()
        # Evolution has no such settings: its "self" is one of the generation.
        self.past_selves_kept = (
            getattr(settings, "past_selves", 0) if SELF in settings.opponents else 0
        )

    def make_env(self, **options: Any) -> gym.Env[Any, Any]:
        """A Gymnasium env. It has been seeded, so reset it with no seed.

        Args:
            options: In the benchmark, those that a method may choose, such as `frame_skip`.
        """
        env = gym.make(DEFAULT_ENV, config=self.config, opponent=[None], **options)
        assert isinstance(env.unwrapped, RaceEnvBase)
        self.follow(env.unwrapped)
        env.reset(seed=self.first_seed(1))
        return env

    def make_vec_env(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        """The same as a native vector env, which also takes `autoreset_mode`."""
        options |= {"config": self.config, "opponent": [None], "threads": self.threads}
        envs = gym.make_vec(DEFAULT_ENV, num_envs, **options)
        assert isinstance(envs, RaceEnvBase)
        self.follow(envs)
        envs.reset(seed=self.first_seed(num_envs))
        return envs

    def first_seed(self, races: int) -> int:
        """For so many envs, whose races no evaluation has. A resumed run meets new ones."""
        skipped = self.steps_done + self._seeds_given
        self._seeds_given += races
        return int(race_seeds(self.seed, 1, Purpose.TRAINING, skipped)[0])

    def follow(self, env: Followed) -> None:
        """Keep the opponents and the reward of an env's `episodes` up to date."""
        self._envs.add(env)
        self._set_opponents(env)
        self.set_done(self.done)

    def _set_opponents(self, env: Followed) -> None:
        if env.episodes.learners == 1:
            env.episodes.set_opponent(self._pool, env.episodes.every_race)

    def set_done(self, done: float) -> None:
        self.done = done
        if reward := self.settings.reward_at(done):
            for env in self._envs:
                env.episodes.set_reward_settings(reward)

    def is_new_self_due(self, steps_before: int) -> bool:
        interval: int = getattr(self.settings, "self_play_interval", 1)
        return self.steps_done // interval > steps_before // interval

    def set_past_selves(self, agents: Sequence[Agent]) -> None:
        names = self.settings.opponents
        self._pool = [own if k == SELF else self._fixed[k] for own in agents for k in names]
        for env in self._envs:
            self._set_opponents(env)


class Learner(ABC):
    """A learning method. Subclass it with a `name`, and give it to a run as its `algorithm`.

    It is made as `Mine(task, **settings)`, where the settings are the run's table `model`. The run
    then calls `advance` until its budget is spent, and keeps the learning curve and checkpoints.
    """

    name: str
    libraries: tuple[str, ...] = ()  # whose versions a run records
    begins_with_an_agent: ClassVar[bool] = True  # so that its curve has a point at step 0
    task: Task  # the run sets it too
    made: Mapping[str, object] = {}  # what its agent is to say besides
    files: Mapping[str, bytes] = {}  # that a new run is to keep

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def advance(self) -> int:
        """Learn a little, such as from one rollout. Returns how many env steps that took."""

    @abstractmethod
    def agent(self) -> AgentLike:
        """The best that it has now. A `Controller` or a plain torch network can be saved."""

    @abstractmethod
    def state(self) -> object:
        """All that it has learned, as numbers, lists, dicts, arrays, tensors and generators."""

    @abstractmethod
    def restore(self, state: Any) -> None:
        """Take back what `state` gave, on a new instance."""

    def share_of_budget(self) -> float:
        return self.task.steps_done / getattr(self.task.settings, "steps")  # type: ignore[no-any-return] # noqa: B009

    def curve_metrics(self) -> dict[str, float]:
        """What it adds to each point of the learning curve."""
        return {}

    def log_scalars(self, scalars: Mapping[str, float]) -> None:  # noqa: B027
        """It is shown each point of the learning curve, for any log that it keeps."""

    def finish(self, folder: Path, made: Mapping[str, object]) -> AgentLike:
        """The run's result. It may write other files into the run's folder."""
        return self.agent()
