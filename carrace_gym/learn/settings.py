"""What a training run is to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from carrace_gym.agents.families.continuous import ContinuousMlp
from carrace_gym.agents.families.mlp import Activation, Mlp, Widths
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.actions import STICKS
from carrace_gym.sim.config import race_config
from carrace_gym.sim.rules import RewardName
from carrace_gym.validation.checks import Count, Fraction, between, look_up
from carrace_gym.validation.settings import merged

TUNED = read_variants("train")
_CONTINUOUS = read_variants("train-continuous")
MOST_ENVS = 65_536
MOST_STORED_STEPS = 10_000_000  # each takes up to 500 bytes
FAST_PPO = "fast-ppo"
_CONTINUOUS_ONLY = ("sac", "td3")  # whose policies end in tanh
_SENSORS = ("circuit", "nearest_cars", "observe_physics")  # which the symmetric view lacks
_ENDLESS = 2**53


@dataclass(frozen=True, kw_only=True)
class Training(RunSettings):
    """Make it with `training_from`, which fills in the algorithm's tuned settings."""

    algorithm: str = "ppo"
    steps: Count = 5_000_000
    reward: RewardName = "shaped"
    n_envs: Annotated[int, between(1, MOST_ENVS)]
    hidden: Widths
    activation: Activation
    symmetric: bool = False
    learning_rate: Fraction  # at the start; it falls in a straight line
    final_learning_rate: Fraction = 0.0
    model: Mapping[str, Any]
    self_play_interval: Count = 1_000_000  # steps between the copies that "self" stands for
    past_selves: Annotated[int, between(1, 100)] = 4  # how many of the latest copies "self" is
    start_from: str | None = None  # a finished run's folder, whose networks are taken over
    tensorboard: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        is_continuous = self.config.ground.actions is STICKS
        if self.algorithm in (("dqn",) if is_continuous else _CONTINUOUS_ONLY):
            raise ValueError(f"{self.algorithm} cannot learn {self.config.actions} actions.")
        if (
            self.family.symmetric
            and self.algorithm != FAST_PPO
            and (is_continuous or self.algorithm == "dqn")
        ):
            raise ValueError(
                "symmetric works with fast-ppo, and with ppo and a2c on discrete actions."
            )

    @property
    def family(self) -> Mlp:
        """The family of the agent that it makes."""
        shape, readings = (self.hidden, self.activation, self.symmetric), self.config.layout.name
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


def training_from(settings: Mapping[str, Any]) -> Training:
    tuned = look_up("algorithm", settings.get("algorithm", "ppo"), TUNED)
    race = race_config(settings.get("env"), settings.get("config")).options() | dict(settings)
    if any(race[name] for name in _SENSORS):
        tuned = tuned | {"symmetric": False}
    if race["actions"] == STICKS.name:
        tuned = merged(tuned, _CONTINUOUS.get(settings.get("algorithm", ""), {}))
    if settings.get("seconds") is not None:
        tuned = tuned | {"steps": _ENDLESS}
    return Training.of(merged(tuned, settings), "training")
