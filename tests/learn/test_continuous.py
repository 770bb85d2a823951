"""Learners on continuous actions, and their models as agents."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DDPG, PPO, SAC, TD3
from stable_baselines3.common.vec_env import VecNormalize

import carrace_gym
from carrace_gym import Controller, evaluate, load_agent
from tests.playing import CROWDED_FIELD, drive

ENV = "CarRaceContinuous-v0"
SHORT = {"curve_points": 1, "curve_races": 2, "max_episode_steps": 50, "hidden": [8]}


def assert_drives_as(model, agent, **options):
    race = {"max_episode_steps": 40, **options}
    observations = drive(gym.make(ENV, **race), agent, 0)[2]
    observations += np.random.default_rng(0).normal(size=observations.shape)
    expected = model.predict(observations, deterministic=True)[0]
    assert np.ptp(expected, axis=0).min() > 1e-3
    assert agent.predict(observations)[0] == pytest.approx(expected, abs=1e-5)
    assert evaluate(agent, races=2, **race).provenance.conditions["actions"] == "continuous"


@pytest.mark.parametrize("algorithm", [SAC, TD3, DDPG, PPO])
@pytest.mark.parametrize("activation", [torch.nn.ReLU, torch.nn.ELU])
def test_a_model_its_zip_and_its_agent_file_drive_alike(algorithm, activation, tmp_path):
    network = {"net_arch": [16, 9], "activation_fn": activation}
    small = {"n_steps": 64} if algorithm is PPO else {"buffer_size": 200}
    model = algorithm("MlpPolicy", gym.make(ENV), policy_kwargs=network, seed=0, **small).learn(110)
    model.save(tmp_path / "model.zip")
    for agent in map(load_agent, (model, tmp_path / "model.zip")):
        assert_drives_as(model, agent)
    assert isinstance(agent, Controller) == (activation is torch.nn.ReLU)
    if isinstance(agent, Controller):
        carrace_gym.save_agent(carrace_gym.from_sb3(model), tmp_path / "agent.json")
        assert_drives_as(model, load_agent(tmp_path / "agent.json"))


def test_a_zip_tells_its_longer_observation_by_its_bounds(tmp_path):
    options = CROWDED_FIELD | {"opponent": "greedy"}
    model = SAC("MlpPolicy", gym.make(ENV, **options), buffer_size=200, seed=0).learn(20)
    model.save(tmp_path / "model.zip")
    agent = load_agent(tmp_path / "model.zip")
    assert_drives_as(model, agent, **options)
    conditions = evaluate(agent, "sensible", 1, num_cars=8).provenance.conditions
    assert conditions.items() >= CROWDED_FIELD.items()
    with pytest.raises(ValueError, match="nearest_cars=3, and observe_physics=True"):
        gym.make(ENV).unwrapped.set_opponent(agent)


def test_a_normalised_model_gets_its_statistics():
    envs = VecNormalize(carrace_gym.make_sb3_vec_env(ENV, 4, seed=0))
    model = PPO("MlpPolicy", envs, n_steps=32, seed=0).learn(128)
    seen = gym.make_vec(ENV, 5).reset(seed=0)[0]
    expected = model.predict(envs.normalize_obs(seen), deterministic=True)[0]
    assert load_agent(model).predict(seen)[0] == pytest.approx(expected)


def test_a_model_whose_actions_a_wrapper_changed_is_refused(tmp_path):
    model = SAC(
        "MlpPolicy",
        gym.wrappers.RescaleAction(gym.make(ENV), np.float32(0), np.float32(1)),
        buffer_size=9,
    )
    model.save(tmp_path / "model.zip")
    for source in (model, tmp_path / "model.zip"):
        with pytest.raises(ValueError, match="what the wrapper did"):
            load_agent(source)


@pytest.mark.parametrize("last", [torch.nn.Tanh(), torch.nn.Identity()])
def test_a_torch_module_with_two_outputs_gives_the_sticks(last):
    torch.manual_seed(0)
    module = torch.nn.Sequential(
        torch.nn.Linear(28, 7), torch.nn.ReLU(), torch.nn.Linear(7, 2), last
    )
    seen = torch.randn(9, 28) * 9
    expected = module(seen).clip(-1, 1).detach().numpy()
    assert carrace_gym.from_torch(module).predict(seen.numpy())[0] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("algorithm", [SAC, TD3, PPO])
def test_a_run_leaves_the_agent_of_its_model_and_a_checkpoint_to_start_from(algorithm, tmp_path):
    model = (
        {"n_steps": 16, "batch_size": 64}
        if algorithm is PPO
        else {"learning_starts": 64, "buffer_size": 999}
    )
    settings = SHORT | {
        "algorithm": algorithm.__name__.lower(),
        "env": ENV,
        "steps": 128,
        "n_envs": 4,
        "model": model,
    }
    agent = carrace_gym.run_training(tmp_path / "first", settings)
    assert_drives_as(algorithm.load(tmp_path / "first" / "model.zip"), agent)
    frozen = settings | {"start_from": str(tmp_path / "first"), "learning_rate": 0, "seed": 1}
    assert np.array_equal(
        carrace_gym.run_training(tmp_path / "second", frozen).genome, agent.genome
    )


def test_an_algorithm_refuses_actions_that_it_cannot_learn(tmp_path):
    for algorithm, actions in (("dqn", "continuous"), ("sac", "discrete")):
        with pytest.raises(ValueError, match=f"{algorithm} cannot learn {actions}"):
            carrace_gym.run_training(tmp_path, {"algorithm": algorithm, "actions": actions})


def test_fast_ppo_and_evolution_learn_to_use_the_sticks(tmp_path):
    common = {"env": ENV, "opponents": ["solo"], "curve_points": 1, "curve_races": 2}
    learned = carrace_gym.run_training(
        tmp_path / "ppo", common | {"algorithm": "fast-ppo", "steps": 1_000_000, "hidden": [16]}
    )
    evolved = carrace_gym.run_evolution(
        tmp_path / "es",
        common | {"optimiser": "es", "generations": 40, "races": 1, "selection_races": 4},
    )
    assert learned.family.name == evolved.family.name == "continuous-mlp"
    assert evaluate(learned, races=50).score.mean > 10
    assert evaluate(evolved, races=50).score.mean > 3
