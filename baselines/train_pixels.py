"""A CNN that drives by pixels alone: python baselines/train_pixels.py field | oval [FOLDER]

It takes a few minutes on a GPU, and some hours on a CPU. It writes a zip and a learning curve.
"""

import json
import sys
import time
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import carrace_gym

STEPS = 3_000_000
RACES = {
    "field": {"env_id": "CarRacePixels-v0"},
    "oval": {"env_id": "CarRaceCircuit-v2", "circuit": "oval", "pixels": 64},
}


class Curve(BaseCallback):
    """The mean score of the training races that end together."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[dict[str, float]] = []
        self.began = time.perf_counter()

    def _on_step(self) -> bool:
        if scores := [info["score"] for info in self.locals["infos"] if "episode" in info]:
            seconds, score = time.perf_counter() - self.began, sum(scores) / len(scores)
            self.points.append({"steps": self.num_timesteps, "seconds": seconds, "score": score})
            print(self.points[-1], flush=True)
        return True


def train(name: str, folder: Path) -> None:
    model = PPO(
        "CnnPolicy",
        carrace_gym.make_sb3_vec_env(n_envs=128, seed=0, **RACES[name]),
        learning_rate=LinearSchedule(1e-3, 0, 1),
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        gamma=0.98,
        gae_lambda=0.85,
        ent_coef=0.01,
        policy_kwargs={"features_extractor_kwargs": {"features_dim": 64}},
        seed=0,
    )
    curve = Curve()
    model.learn(STEPS, curve)
    model.policy.optimizer.state.clear()  # with its last frames, most of the zip's size
    model.save(folder / f"pixels-{name}.zip", exclude=["_last_obs"])
    facts = {"steps": model.num_timesteps, "seconds": time.perf_counter() - curve.began}
    facts |= {"device": model.device.type, "curve": curve.points}
    (folder / f"pixels-{name}.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    if sys.argv[1:2] not in [[name] for name in RACES]:
        sys.exit(__doc__)
    train(sys.argv[1], Path(sys.argv[2] if sys.argv[2:] else "runs"))
