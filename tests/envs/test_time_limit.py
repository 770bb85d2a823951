"""`gym.make`'s `max_episode_steps` is the length of the race, however the env is made."""

import functools
import json

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec

from carrace_gym.envs.single import CarRaceEnv
from tests.playing import play


class Watchful(CarRaceEnv):
    def __setattr__(self, name, value):
        super().__setattr__(name, value)


class ThreeKeys(CarRaceEnv):
    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Discrete(3)
        self.observation_space = gym.spaces.Box(-200, 200, (28,))


def wrapped():
    return gym.wrappers.RecordEpisodeStatistics(CarRaceEnv())


def made_inside():
    return gym.wrappers.TransformReward(gym.make("CarRace-v0", max_episode_steps=50), float)


def assert_lasts(env, steps):
    env.reset(seed=0)
    start = env.unwrapped.snapshot()
    play(env, [1] * 5)
    env.unwrapped.restore(start)
    assert play(env, [1] * steps)[2].tolist() == [False] * (steps - 1) + [True]
    assert env.spec.max_episode_steps == env.unwrapped.config.steps == steps


@pytest.mark.parametrize("entry_point", [Watchful, ThreeKeys, wrapped, made_inside])
@pytest.mark.parametrize("steps", [30, 2000])
def test_with_any_entry_point(entry_point, steps):
    assert_lasts(gym.make(EnvSpec("Mine-v0", entry_point), max_episode_steps=steps), steps)
    assert_lasts(gym.make(EnvSpec("Mine-v0", entry_point, max_episode_steps=steps)), steps)


def test_with_no_limit_of_its_own_the_entry_points_holds():
    assert_lasts(gym.make(EnvSpec("Mine-v0", made_inside)), 50)


@pytest.mark.parametrize("module", [gym, gym.envs.registration])
def test_with_a_decorated_make(module, monkeypatch):
    make = module.make
    monkeypatch.setattr(module, "make", functools.wraps(make)(lambda *a, **k: make(*a, **k)))
    assert_lasts(module.make("CarRace-v0", max_episode_steps=2000), 2000)


def test_a_subclass_keeps_its_spaces_and_ours_state_the_length():
    env = gym.make(EnvSpec("Mine-v0", ThreeKeys), max_episode_steps=500)
    assert env.action_space == gym.spaces.Discrete(3)
    assert env.observation_space == gym.spaces.Box(-200, 200, (28,))
    ours = gym.make("CarRace-v0", max_episode_steps=500)
    assert json.loads(ours.action_space.race)["length"] == 500


def test_another_env_that_holds_ours_keeps_its_own_time_limit():
    def other():
        gym.make("CarRace-v0").unwrapped.spec = gym.spec("CarRace-v0").make().spec
        return gym.make("Pendulum-v1", max_episode_steps=-1)

    env = gym.make(EnvSpec("Other-v0", other), max_episode_steps=3)
    env.reset(seed=0)
    assert [env.step(env.action_space.high)[3] for _ in range(3)] == [False, False, True]
