"""A model is scored as it was trained, or refused, or the result says what was assumed."""

import threading

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

import carrace_gym
from carrace_gym import evaluate, load_agent
from carrace_gym.rollout.entrants import must_race_in_turn
from tests.playing import drive

QUICK = {"n_steps": 128, "n_epochs": 1, "seed": 0}


class Repeat(gym.Wrapper):
    def step(self, action):
        return [self.env.step(action) for _ in range(4)][-1]


def short(env_id="CarRace-v0"):
    return gym.make(env_id, max_episode_steps=80, reward="shaped")


@pytest.mark.parametrize("monitored", [short, lambda: Monitor(short())], ids=["outside", "inside"])
def test_a_zip_from_under_an_action_repeat_is_refused_with_advice_that_works(monitored, tmp_path):
    model = PPO("MlpPolicy", Repeat(monitored()), **QUICK).learn(128)
    model.save(path := tmp_path / "model.zip")
    for source in (path, PPO.load(path), PPO.load(path, env=short())):
        with pytest.raises(ValueError, match=r"load_agent\(model, frame_skip=4\)"):
            evaluate(source, races=1)
        result = evaluate(
            load_agent(source, frame_skip=4), races=1, max_episode_steps=80, reward="shaped"
        )
        env = gym.make("CarRace-v0", max_episode_steps=20, frame_skip=4, reward="shaped")
        best = load_agent(lambda seen: int(model.predict(seen.observation, deterministic=True)[0]))
        assert drive(env, best, int(result.seeds[0]))[1].sum() == pytest.approx(result.returns[0])


def test_a_remap_is_refused_where_it_shows_and_else_the_result_says_what_was_assumed(tmp_path):
    def remapped(space):
        env = gym.wrappers.TransformAction(short(), lambda action: 8 - action, space)
        PPO("MlpPolicy", env, **QUICK).learn(128).save(tmp_path / "model.zip")
        return evaluate(tmp_path / "model.zip", races=1)

    with pytest.raises(ValueError, match="actions went through a wrapper"):
        remapped(gym.spaces.Discrete(9))
    assert "(no wrapper changed or repeated its actions" in str(remapped(None).provenance)


class Uncopyable(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.lock = threading.Lock()


def test_so_it_does_for_a_live_model_whose_wrapper_cannot_be_tried():
    model = PPO("MlpPolicy", Uncopyable(short()), **QUICK).learn(128)
    assert "or changed its observations" in str(evaluate(model, races=1).provenance)


@pytest.mark.parametrize(
    "space", [gym.spaces.MultiDiscrete([3, 3, 3]), gym.spaces.Discrete(9, start=1)]
)
def test_nine_outputs_are_not_enough_to_be_our_actions(space, tmp_path):
    env = gym.wrappers.TransformAction(short(), lambda action: 4, space)
    PPO("MlpPolicy", env).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="has other actions"):
        load_agent(tmp_path / "model.zip")


@pytest.mark.parametrize("algorithm", [DQN, SAC, TD3])
def test_an_off_policy_model_is_refused_without_its_normaliser(algorithm, tmp_path):
    env_id, path = (
        "CarRace-v0" if algorithm is DQN else "CarRaceContinuous-v0",
        tmp_path / "model.zip",
    )
    small = {"buffer_size": 99, "policy_kwargs": {"net_arch": [8]}}
    algorithm("MlpPolicy", VecNormalize(carrace_gym.make_sb3_vec_env(env_id)), **small).learn(
        50
    ).save(path)
    for options in ({}, {"force_reset": False}):
        with pytest.raises(ValueError, match="trained on changed observations"):
            load_agent(algorithm.load(path, env=gym.make(env_id), **options))
    algorithm("MlpPolicy", gym.make(env_id), **small).learn(50).save(path)
    assert evaluate(
        algorithm.load(path, env=gym.make(env_id), force_reset=False), races=1
    ).seeds.size


def test_a_zip_samples_as_its_algorithm_does(tmp_path):
    seen = np.tile(gym.make("CarRace-v0").reset(seed=0)[0], (4000, 1))
    dqn = DQN("MlpPolicy", "CarRace-v0", buffer_size=9, exploration_final_eps=0.3).learn(20)
    dqn.save(tmp_path / "dqn.zip")
    actions = load_agent(tmp_path / "dqn.zip").predict(seen, deterministic=False)[0]
    best = dqn.predict(seen[0], deterministic=True)[0]
    assert (actions != best).mean() == pytest.approx(0.3 * 8 / 9, abs=0.03)

    ppo = PPO("MlpPolicy", "CarRaceContinuous-v0", policy_kwargs={"log_std_init": -1.5}, seed=0)
    ppo.save(tmp_path / "ppo.zip")
    ours, theirs = (
        each.predict(seen, deterministic=False)[0]
        for each in (load_agent(tmp_path / "ppo.zip"), ppo)
    )
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), rel=0.1)

    SAC("MlpPolicy", "CarRaceContinuous-v0", buffer_size=9).save(tmp_path / "sac.zip")
    with pytest.raises(ValueError, match="use the Stable-Baselines3 model itself"):
        load_agent(tmp_path / "sac.zip").predict(seen, deterministic=False)


ADAPTER = """
import numpy as np
from stable_baselines3 import PPO

model = PPO("MlpPolicy", "carrace_gym:CarRace-v0")

class Skipping:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        clock, held = state or (0, None)
        held = held if clock % 4 else model.predict(observation, deterministic=True)[0]
        return held, (clock + 1, held)

agent = Skipping()
"""


def test_a_files_adapter_around_a_model_gets_all_races_in_one_batch(tmp_path):
    (tmp_path / "agent.py").write_text(ADAPTER)
    assert not must_race_in_turn(
        [load_agent(tmp_path / "agent.py")], carrace_gym.RaceConfig().layout
    )
