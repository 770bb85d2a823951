"""What a training run is to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from carrace_gym.agents.families.mlp import Activation, Mlp, Widths
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.rules import RewardName
from carrace_gym.validation.checks import Count, Fraction, between, look_up
from carrace_gym.validation.settings import merged

TUNED = read_variants("train")
MOST_ENVS = 65_536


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
    start_from: str | None = None  # a finished run's folder, whose networks are taken over
    tensorboard: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        Mlp(self.hidden, self.activation, self.symmetric, readings=self.config.layout.name)
        if self.symmetric and self.algorithm == "dqn":
            raise ValueError("symmetric works with ppo and a2c, not with dqn.")


def training_from(settings: Mapping[str, Any]) -> Training:
    tuned = look_up("algorithm", settings.get("algorithm", "ppo"), TUNED)
    return Training.of(merged(tuned, settings), "training")
