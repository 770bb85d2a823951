"""What a training run is to do."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.agents.families.mlp import Mlp
from carrace_gym.runs.settings import RunSettings
from carrace_gym.sim.rules import REWARDS
from carrace_gym.validation.checks import look_up, real_number, true_or_false, whole_number
from carrace_gym.validation.settings import build, merged

TUNED = tomllib.loads(Path(__file__).with_name("tuned.toml").read_text(encoding="utf-8"))
MOST_ENVS = 65_536


@dataclass(frozen=True, kw_only=True)
class Training(RunSettings):
    """Make it with `training_from`, which fills in the algorithm's tuned settings."""

    algorithm: str = "ppo"
    steps: int = 5_000_000
    reward: str = "shaped"
    n_envs: int
    hidden: tuple[int, ...]
    activation: str
    symmetric: bool = False
    learning_rate: float  # at the start; it falls in a straight line
    final_learning_rate: float = 0.0
    model: Mapping[str, Any]
    self_play_interval: int = 1_000_000  # steps between the copies that "self" stands for
    start_from: str | None = None  # a finished run's folder, whose networks are taken over
    tensorboard: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        look_up("reward", self.reward, REWARDS)
        Mlp(self.hidden, self.activation, self.symmetric, readings=self.config.layout.name)
        for name in ("steps", "self_play_interval"):
            whole_number(name, getattr(self, name), least=1)
        whole_number("n_envs", self.n_envs, 1, MOST_ENVS)
        for name in ("learning_rate", "final_learning_rate"):
            real_number(name, getattr(self, name), 0, 1)
        true_or_false("tensorboard", self.tensorboard)
        if self.symmetric and self.algorithm == "dqn":
            raise ValueError("symmetric works with ppo and a2c, not with dqn.")
        if not isinstance(self.model, Mapping):
            raise ValueError(
                f"model must be a table of the algorithm's settings, not {self.model!r}."
            )
        if not isinstance(self.start_from, str | None):
            raise ValueError(f"start_from must be a run's folder, not {self.start_from!r}.")


def training_from(settings: Mapping[str, Any]) -> Training:
    tuned = look_up("algorithm", settings.get("algorithm", "ppo"), TUNED)
    return build(Training, merged(tuned, settings), "training")
