"""A CNN that drives by pixels alone: python baselines/train_pixels.py field | oval [FOLDER]

It takes minutes, and needs no GPU. It writes a zip, and its learning curve by CPU time.
"""

import json
import sys
import time
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import carrace_gym

STEPS, FRAME_SKIP = 200_000, 4
RACES = {
    "field": {"env_id": "CarRacePixels-v0"},
    "oval": {"env_id": "CarRaceCircuit-v2", "circuit": "oval", "pixels": 64},
}


class Curve(BaseCallback):
    """The mean score of the training races that end together."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[dict[str, float]] = []
        self.began = time.process_time()

    def _on_step(self) -> bool:
        if scores := [info["score"] for info in self.locals["infos"] if "episode" in info]:
            seconds, score = time.process_time() - self.began, sum(scores) / len(scores)
            self.points.append({"steps": self.num_timesteps, "seconds": seconds, "score": score})
            print(self.points[-1], flush=True)
        return True


def tested(name: str, agent: Path) -> dict[str, str]:
    """On fresh races, beside a script that has the sensors."""
    race = {"races": 200, "seed": 1000, "circuit": RACES[name].get("circuit")}
    own = carrace_gym.evaluate(agent, **race)
    script = carrace_gym.evaluate("follower" if race["circuit"] else "greedy", **race)
    laps = "" if own.laps is None else str(own.laps.min())
    return {"score": str(own.score), "script": f"{script.names[0]}: {script.score}", "laps": laps}


def train(name: str, folder: Path) -> None:
    model = PPO(
        "CnnPolicy",
        carrace_gym.make_sb3_vec_env(n_envs=32, seed=0, frame_skip=FRAME_SKIP, **RACES[name]),
        learning_rate=LinearSchedule(8e-4, 0, 1),
        n_steps=32,
        batch_size=128,
        n_epochs=2,
        gamma=0.93,
        gae_lambda=0.8,
        ent_coef=0.01,
        policy_kwargs={"features_extractor_kwargs": {"features_dim": 64}},
        seed=0,
    )
    curve = Curve()
    model.learn(STEPS, curve)
    model.policy.optimizer.state.clear()  # with its last frames, most of the zip's size
    model.save(folder / f"pixels-{name}.zip", exclude=["_last_obs"])
    facts = {"steps": model.num_timesteps, "seconds": time.process_time() - curve.began}
    facts |= {"curve": curve.points, "tested": tested(name, folder / f"pixels-{name}.zip")}
    (folder / f"pixels-{name}.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    if sys.argv[1:2] not in [[name] for name in RACES]:
        sys.exit(__doc__)
    train(sys.argv[1], Path(sys.argv[2] if sys.argv[2:] else "runs"))
