"""A model that sees pixels gets the score that it gets in a plain loop over its own env."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

import carrace_gym
from baselines.publish import RESULTS
from carrace_gym import evaluate, load_agent

RACE = {"circuit": "oval", "max_episode_steps": 25}
SMALL = {"features_extractor_kwargs": {"features_dim": 16}}


def env_of(pixels, **options):
    return gym.make("CarRace-v0", pixels=pixels, **RACE, **options)


def stacked_as_for_car_racing():
    env = wrappers.ReshapeObservation(env_of({"size": 40, "grey": True}), (40, 40))
    return wrappers.FrameStackObservation(env, 3)


CASES = {
    "plain": (PPO, lambda: DummyVecEnv([lambda: env_of(40)])),
    "stacked": (DQN, lambda: VecFrameStack(DummyVecEnv([lambda: env_of(40)]), 2)),
    "gymnasium's stack": (PPO, lambda: DummyVecEnv([stacked_as_for_car_racing])),
    "continuous": (SAC, lambda: DummyVecEnv([lambda: env_of(40, actions="continuous")])),
    "dict": (
        PPO,
        lambda: VecFrameStack(DummyVecEnv([lambda: env_of({"size": 40, "sensors": True})]), 2),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_model_and_its_zip_drive_as_in_their_own_env(case, tmp_path):
    algorithm, make = CASES[case]
    settings = {"n_steps": 8, "batch_size": 8} if algorithm is PPO else {"buffer_size": 10}
    settings |= {} if case == "dict" else {"policy_kwargs": dict(SMALL)}
    model = algorithm(
        "MultiInputPolicy" if case == "dict" else "CnnPolicy", make(), seed=0, **settings
    )
    model.learn(8)
    with torch.no_grad():  # so that its choice hangs on what it sees
        for name, weights in model.policy.named_parameters():
            weights.normal_(0, weights[0].numel() ** -0.5 * 2).mul_("bias" not in name)
            weights -= weights.mean() * ("cnn" in name)
            if weights.shape == (9,):
                weights[:6] = -100  # it always drives forward
    model.save(tmp_path / "model.zip")
    result, env, ends = evaluate(model, races=2, **RACE), make(), []
    for seed in result.seeds:
        env.seed(int(seed) % 2**63)
        seen = env.reset()
        for _ in range(25):
            seen, _, _, infos = env.step(model.predict(seen, deterministic=True)[0])
        ends.append(infos[0]["score"])
    assert result.scores == pytest.approx(ends, abs=1e-3)
    assert len(set(ends)) == 2
    if case != "gymnasium's stack":  # a zip does not say how its stack begins
        from_zip = evaluate(tmp_path / "model.zip", races=2, **RACE)
        assert from_zip.scores == pytest.approx(ends, abs=1e-3)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformObservation(env, lambda seen: 255 - seen, None),
        wrappers.GrayscaleObservation,
    ],
)
def test_a_model_whose_frames_were_changed_is_refused(wrap):
    model = PPO("MlpPolicy", wrap(env_of(16)))
    with pytest.raises(ValueError, match="Give a class in its place"):
        load_agent(model)


def test_a_class_is_shown_the_races_pixels_and_others_their_sensors():
    shapes = set()

    class Watcher:
        def predict(self, observation):
            shapes.add(observation.shape)
            return 7

    short = {"races": 2, "max_episode_steps": 3}
    evaluate(Watcher, lambda seen: 7 + 0 * int(seen.speed), env="CarRacePixels-v0", **short)
    evaluate("greedy", load_agent(Watcher, pixels={"size": 20, "grey": True}), **short)
    assert shapes == {(64, 64, 3), (20, 20, 1)}
    assert evaluate("greedy", pixels=64, races=9).score == evaluate("greedy", races=9).score
    with pytest.raises(ValueError, match="learns from the sensors"):
        carrace_gym.run_training("unused", {"env": "CarRacePixels-v0"})


def test_the_published_cnns_beat_greedy_and_lap_and_race_like_any_agent():
    field, oval = (RESULTS / f"pixels-{name}.zip" for name in ("field", "oval"))
    assert evaluate(field, races=4).score.mean > 14
    assert evaluate(oval, races=2, circuit="oval").laps.min() >= 1
    short = {"races": 2, "max_episode_steps": 60}
    assert (
        len(carrace_gym.compare({"cnn": field, "greedy": "greedy"}, tournament=True, **short)) == 2
    )
    assert np.sum(carrace_gym.replay("random", field, max_episode_steps=150).scores) > 0
    env = gym.make("CarRace-v0", opponent=field)
    env.reset(seed=0)
    assert [env.step(4)[4] for _ in range(150)][-1]["opponent_score"] > 0
