"""The libraries' own checkers. Any warning fails a test."""

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import carrace_gym
from carrace_gym.sim.presets import ENVS as ENV_IDS


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_gymnasium(env_id):
    check_env(gym.make(env_id).unwrapped)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_stable_baselines3(env_id):
    sb3_check_env(gym.make(env_id, render_mode="rgb_array"), skip_render_check=False)


def test_pettingzoo():
    parallel_api_test(carrace_gym.parallel_env(), num_cycles=1100)
    parallel_seed_test(carrace_gym.parallel_env)
    api_test(parallel_to_aec(carrace_gym.parallel_env()), num_cycles=1100)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_specs_are_plain_json(env_id):
    spec = gym.envs.registration.EnvSpec.from_json(gym.make(env_id).spec.to_json())
    assert gym.make(spec).spec.max_episode_steps == (700 if "Circuit" in env_id else 1000)
