"""What a training run is to do."""

import inspect
from collections import ChainMap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.continuous import ContinuousMlp
from carrace_gym.agents.families.networks.mlp import Activation, Mlp, Widths
from carrace_gym.agents.loading import load_agent
from carrace_gym.runs.learner import Learner
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runs.settings import RunSettings, spelled_out
from carrace_gym.runtime.plugins import find, register
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.observation.optional import SENSORS
from carrace_gym.sim.presets import DEFAULT_ENV, ENVS
from carrace_gym.validation.checks import Count, Fraction, between, look_up
from carrace_gym.validation.settings import SettingsTable, merged

TUNED = read_variants("train")
_CONTINUOUS = read_variants("train-continuous")
_FURTHER = read_variants("train-further")
MOST_ENVS = 65_536
MOST_STORED_STEPS = 10_000_000  # each takes up to 500 bytes
FAST_PPO = "fast-ppo"
_CONTINUOUS_ONLY = ("sac", "td3")  # whose policies end in tanh
# The options that add entries, which the symmetric view lacks.
_SENSORS = ("circuit", "observe", *(sensor.option for sensor in SENSORS))
_ENDLESS = 2**53
SHAPE = ("hidden", "activation", "symmetric")  # the settings that say what the network is like
LEARNERS: dict[str, type[Learner]] = {}  # users' own


@dataclass(frozen=True, kw_only=True)
class Training(RunSettings):
    """Make it with `training_from`, which fills in the algorithm's tuned settings."""

    algorithm: str = FAST_PPO
    steps: Count = 5_000_000
    model: SettingsTable = field(default_factory=dict)
    self_play_interval: Count = 1_000_000  # steps between the copies that "self" stands for
    past_selves: Annotated[int, between(1, 100)] = 4  # how many of the latest copies "self" is
    start_from: str | None = None  # a finished run's folder, or any agent that is a network


@dataclass(frozen=True, kw_only=True)
class NetworkTraining(Training):
    """What the built-in algorithms have besides."""

    n_envs: Annotated[int, between(1, MOST_ENVS)]
    hidden: Widths
    activation: Activation
    symmetric: bool = False
    learning_rate: Fraction  # at the start; it falls in a straight line
    final_learning_rate: Fraction = 0.0
    tensorboard: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_pixels()
        is_continuous = self.config.ground.actions is STICKS
        if self.algorithm in (("dqn",) if is_continuous else _CONTINUOUS_ONLY):
            raise ValueError(f"{self.algorithm} cannot learn {self.config.actions} actions.")
        if self.family.symmetric and self.algorithm not in (FAST_PPO, "ppo", "a2c"):
            raise ValueError("symmetric works with fast-ppo, ppo and a2c.")

    @property
    def family(self) -> Mlp:
        """The family of the agent that it makes."""
        shape = (self.hidden, self.activation, self.symmetric)
        readings = self.config.layout.name
        if self.config.ground.actions is STICKS:
            return ContinuousMlp(*shape, self.algorithm in _CONTINUOUS_ONLY, readings=readings)
        return Mlp(*shape, readings=readings)

    def learning_rate_at(self, done: float) -> float:
        return self.learning_rate + done * (self.final_learning_rate - self.learning_rate)


def check_rollout_size(steps: int, envs: int) -> None:
    if steps * envs > MOST_STORED_STEPS:
        raise ValueError(
            f"A rollout of {steps:,} steps in each of {envs:,} envs is too large: "
            f"their product may be at most {MOST_STORED_STEPS:,}."
        )


def add_learner(learner: type[Learner]) -> None:
    """Make a learner of your own known by its `name`, as an `algorithm` of runs and sweeps.

    Args:
        learner: A subclass of `Learner`.
    """
    if not issubclass(learner, Learner) or inspect.isabstract(learner):
        raise TypeError(
            f"{learner.__name__} must subclass carrace_gym.Learner, and have the methods advance, "
            "agent, state and restore."
        )
    if getattr(learner, "name", None) in TUNED:
        raise ValueError(f"Another learner is called {learner.name!r} already.")
    register("learner", learner, LEARNERS)


def starting_network(start_from: str) -> Controller:
    """The plain network within an agent, without any rule or script that helps it."""
    agent = load_agent(start_from)
    try:
        if not (isinstance(agent, Controller) and isinstance(agent.family, Mlp)):
            raise ValueError("it is no plain network from the observation to the actions")
        network = agent.family.network
    except ValueError as reason:
        raise ValueError(f"Training cannot start from {start_from}: {reason}.") from None
    return Controller(network, agent.genome[: network.genes])


def training_from(given: SettingsTable) -> Training:
    settings = spelled_out(given)
    algorithm = given.get("algorithm", FAST_PPO)
    if isinstance(algorithm, type):
        add_learner(algorithm)
        settings["algorithm"] = algorithm = algorithm.name  # type: ignore[attr-defined]
    budget = {"steps": _ENDLESS} if settings.get("seconds") is not None else {}
    find("algorithm", algorithm, ChainMap[str, Any](LEARNERS, TUNED))  # it may be a plugin's
    if algorithm in LEARNERS:
        training = Training.of(budget | settings, "training")
        learner = LEARNERS[algorithm]
        try:
            inspect.signature(learner).bind(None, **training.model)
        except TypeError as error:
            raise ValueError(f"The table model does not fit {learner.__name__}: {error}.") from None
        return training
    preset = look_up("env", settings.get("env", DEFAULT_ENV), ENVS)
    race = preset | {name: value for name, value in settings.items() if value}
    tuned = dict(TUNED[algorithm])
    if race.get("actions") == STICKS.name:
        tuned = merged(tuned, _CONTINUOUS.get(algorithm, {}))
    start = settings.get("start_from")
    if start and not Path(start).is_dir():
        tuned = merged(tuned, _FURTHER.get(algorithm, {}))
    # A resumed run has stored its network's shape, and what it started from may be gone.
    if start and not all(name in settings for name in SHAPE):
        network = starting_network(start).family
        tuned |= {name: getattr(network, name) for name in SHAPE}
    if any(race.get(name) for name in _SENSORS):
        tuned["symmetric"] = False
    return NetworkTraining.of(merged(tuned | budget, settings), "training")
