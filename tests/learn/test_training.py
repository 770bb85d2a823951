import pickle
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN, PPO

import carrace_gym
from carrace_gym import Obs, evaluate, from_sb3, load_agent, run_training
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.acceleration import QuickTanh
from carrace_gym.rollout.episodes import Episodes
from carrace_gym.runs import loop
from tests.evolve.test_evolution import stop_at
from tests.playing import play, some_actions

ALGORITHMS = {"ppo": PPO, "a2c": A2C, "dqn": DQN}
SMALL = {"algorithm": "ppo", "steps": 8192, "n_envs": 32, "curve_points": 2, "curve_races": 2}
QUICK_START = {"dqn": {"model": {"learning_starts": 500, "buffer_size": 5000}}}


@pytest.fixture(scope="module")
def observations():
    envs = gym.make_vec("CarRaceDuel-v0", 40)
    envs.reset(seed=0)
    return np.concatenate(play(envs, some_actions(50, 40))[0])


def assert_same_choices(agent, model, observations):
    expected = model.predict(observations, deterministic=True)[0]
    assert (agent.predict(observations)[0] != expected).sum() <= 1  # rounding may break a tie


def test_plain_ppo_learns_from_the_default_observation_and_reward():
    torch.set_num_threads(1)
    envs = carrace_gym.make_sb3_vec_env("CarRace-v0", 64, seed=0)
    model = PPO("MlpPolicy", envs, 2e-3, n_steps=128, batch_size=1024, n_epochs=4, seed=0)
    assert evaluate(from_sb3(model), races=100).scores.mean() < 1
    assert evaluate(model.learn(300_000), races=100).scores.mean() > 5


@pytest.mark.parametrize(
    ("algorithm", "more"),
    [*((name, {}) for name in ALGORITHMS), ("ppo", {"symmetric": False, "hidden": [40, 8, 9]})],
)
def test_a_run_resumes_and_its_zip_and_agent_choose_alike(
    tmp_path, monkeypatch, observations, algorithm, more
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = SMALL | QUICK_START.get(algorithm, {}) | more | {"algorithm": algorithm}
    settings |= {"opponents": ["solo", "self"], "self_play_interval": 2000}
    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path, settings, report=stop_at(0.5))
    fractions = []
    run_training(tmp_path, report=lambda done, _: fractions.append(done))
    assert 0.5 < min(fractions) <= 0.75 < max(fractions) == 1
    assert [point["steps"] for point in Run(tmp_path).history()] == [0, 4096, 8192]
    model = ALGORITHMS[algorithm].load(tmp_path / "model.zip")
    for source in ("agent.json", "model.zip"):
        assert_same_choices(load_agent(tmp_path / source), model, observations)


def test_a_seed_repeats_and_a_run_can_start_from_another(tmp_path):
    first, again, other = (
        run_training(tmp_path / name, SMALL | {"seed": seed}).genome
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    frozen = SMALL | {
        "start_from": str(tmp_path / "first"),
        "learning_rate": 0,
        "tensorboard": True,
    }
    assert np.array_equal(run_training(tmp_path / "next", frozen).genome, first)
    with pytest.raises(ValueError, match="leave activation out or set it to 'relu'"):
        run_training(tmp_path / "other-net", frozen | {"activation": "tanh"})
    assert list((tmp_path / "next/tensorboard").glob("events.*"))


def test_self_play_meets_newer_and_newer_copies(tmp_path, monkeypatch):
    pools, set_opponent = [], Episodes.set_opponent
    monkeypatch.setattr(
        Episodes, "set_opponent", lambda e, p, i: pools.append(p) or set_opponent(e, p, i)
    )
    agent = run_training(tmp_path, SMALL | {"opponents": ["self"], "self_play_interval": 1024})
    assert [len(pool) for pool in pools[2:]] == [1, 2, 3, 4, 4, 4, 4, 4, 4]
    assert np.array_equal(pools[-1][-1].genome, agent.genome)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algorithm": "ddpg"}, "Allowed: fast-ppo, ppo, a2c, dqn"),
        ({"step": 5}, "Did you mean 'steps'"),
        ({"model": {"gama": 0.9}}, "Did you mean 'gamma'"),
        ({"model": {"gamma": 9}}, "gamma must be a number from 0 to 1"),
        ({"model": {"n_steps": 0}}, "n_steps must be a whole number"),
        ({"algorithm": "dqn", "symmetric": True}, "symmetric works with"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        run_training(tmp_path / "run", SMALL | change)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("algorithm", ALGORITHMS.values())
@pytest.mark.parametrize("policy", [{}, {"net_arch": [33], "activation_fn": torch.nn.Tanh}])
def test_a_users_zip_is_read_without_unpickling(
    tmp_path, monkeypatch, observations, algorithm, policy
):
    model = algorithm("MlpPolicy", "CarRace-v0", policy_kwargs=dict(policy), seed=0)
    model.learn(10).save(tmp_path / "mine.zip")
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, None)
        monkeypatch.setattr(f"cloudpickle.{name}", None)
    assert_same_choices(load_agent(tmp_path / "mine.zip"), model, observations)


def test_a_loaded_model_is_an_agent_and_an_opponent_as_it_is():
    model = PPO("MlpPolicy", "CarRace-v0", seed=0)
    seen = []
    for opponent in (model, from_sb3(model)):
        env = gym.make("CarRaceDuel-v0", opponent=opponent)
        env.reset(seed=0)
        seen.append(play(env, [8] * 100)[0])
    assert np.array_equal(*seen)
    assert np.ptp(seen[0][:, Obs.OTHER_SPEED_AHEAD]) > 0


def test_a_zip_that_cannot_be_read_safely_says_how_to_pass_the_model(tmp_path, observations):
    policy = {"activation_fn": torch.nn.Softsign}
    model = DQN("MlpPolicy", "CarRace-v0", policy_kwargs=policy, buffer_size=9)
    model.save(tmp_path / "mine.zip")
    with pytest.raises(ValueError, match=r"Softsign.*evaluate\(DQN.load"):
        load_agent(tmp_path / "mine.zip")
    assert_same_choices(load_agent(DQN.load(tmp_path / "mine.zip")), model, observations)
    A2C("MlpPolicy", "CartPole-v1").learn(5).save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match="is for another env"):
        load_agent(tmp_path / "pole.zip")


def test_code_in_a_zip_does_not_run_and_damage_is_named(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    PPO("MlpPolicy", "CarRace-v0").save(tmp_path / "mine.zip")
    torch.save({"action_net.weight": Trap()}, tmp_path / "policy.pth")
    with (
        zipfile.ZipFile(tmp_path / "mine.zip") as good,
        zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad,
    ):
        bad.writestr("data", good.read("data"))
        bad.write(tmp_path / "policy.pth", "policy.pth")
    with pytest.raises(ValueError, match="more than weights"):
        load_agent(tmp_path / "bad.zip")
    assert not (tmp_path / "ran").exists()
    (tmp_path / "cut.zip").write_bytes((tmp_path / "mine.zip").read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        load_agent(tmp_path / "cut.zip")


def test_the_quick_tanh_has_the_values_and_gradients_of_torchs():
    values = torch.linspace(-12, 12, 6000).reshape(60, 100).T.requires_grad_()
    weights = torch.linspace(-1, 2, 60)
    ours, theirs = QuickTanh()(values), torch.tanh(values)
    torch.testing.assert_close(ours, theirs, atol=5e-7, rtol=0)
    gradients = [torch.autograd.grad((each * weights).sum(), values)[0] for each in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=3e-6, rtol=0)
