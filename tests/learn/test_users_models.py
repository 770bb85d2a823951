"""Models that users train in their own ways get their true scores, or advice that leads to them."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import QRDQN, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

import carrace_gym
from carrace_gym import Obs, evaluate, from_sb3, from_torch, load_agent, save_agent
from tests.entries import plain_loop

# On a circuit every difference in driving shows in the score, even that of an untrained model.
CIRCUIT = {"circuit": "oval", "max_episode_steps": 60, "wall_penalty": 0, "road_points": 0}
ENV = "CarRaceCircuit-v1"
SMALL = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "learning_rate": 0.01, "seed": 0}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)


def single(**options):
    return gym.make(ENV, **CIRCUIT | options)


def sb3_loop(model, wrap, seeds, **options):
    """The scores in Stable-Baselines3's own loop, under its own wrappers."""
    scores = []
    for seed in seeds:
        envs = wrap(DummyVecEnv([lambda: single(**options)]))
        envs.seed(int(seed))
        seen, state, done = envs.reset(), None, np.ones(1, bool)
        for _ in range(CIRCUIT["max_episode_steps"]):
            actions, state = model.predict(seen, state, done, deterministic=True)
            seen, _, done, infos = envs.step(actions)
        scores.append(infos[0]["score"])
    return scores


def frozen(model, envs):
    envs = VecNormalize(envs, training=False, clip_obs=model.get_vec_normalize_env().clip_obs)
    envs.obs_rms = model.get_vec_normalize_env().obs_rms
    return envs


@pytest.fixture(scope="module")
def normalised():
    envs = VecNormalize(carrace_gym.make_sb3_vec_env(ENV, 8, **CIRCUIT), clip_obs=3)
    return PPO("MlpPolicy", envs, **SMALL).learn(3000)


@pytest.mark.parametrize("opponent", [None, "follower"])
def test_a_normalised_model_and_its_saved_agent_score_with_its_statistics(normalised, opponent):
    """It has never seen another car, so beside one the cut at clip_obs decides what it sees."""
    save_agent(from_sb3(normalised), "agent.json")
    result = evaluate(normalised, opponent, races=6, **CIRCUIT)
    true = sb3_loop(normalised, lambda e: frozen(normalised, e), result.seeds, opponent=opponent)
    assert result.scores.tolist() == true
    assert evaluate("agent.json", opponent, races=6, **CIRCUIT).scores.tolist() == true
    assert sb3_loop(normalised, lambda envs: envs, result.seeds, opponent=opponent) != true


def test_without_its_statistics_it_is_refused_and_the_advice_works(normalised):
    normalised.save("model.zip")
    normalised.get_vec_normalize_env().save("vecnormalize.pkl")
    plain = carrace_gym.make_sb3_vec_env(ENV)
    advised = PPO.load("model.zip", env=VecNormalize.load("vecnormalize.pkl", plain))
    advised.save("again.zip")
    models = [PPO.load("model.zip"), PPO.load("again.zip"), PPO.load("model.zip", env=plain)]
    models.append(PPO.load("model.zip", env=VecNormalize(plain)))
    attempts = [(load_agent, "model.zip"), (load_agent, "again.zip")]
    for take, source in [*attempts, *((f, m) for m in models for f in (evaluate, from_sb3))]:
        with pytest.raises(ValueError, match=r"VecNormalize\.load.*PPO\.load\(.*env=venv\)"):
            take(source)
    scores = [evaluate(each, races=4, **CIRCUIT).scores for each in (advised, normalised)]
    assert np.array_equal(*scores)


def test_a_normalised_dqn_is_refused_too_and_a_normalised_reward_is_no_reason():
    envs = VecNormalize(carrace_gym.make_sb3_vec_env())
    DQN("MlpPolicy", envs, buffer_size=99).learn(9).save("dqn.zip")
    DQN.load("dqn.zip", env=envs).save("again.zip")
    for source in ("dqn.zip", "again.zip", DQN.load("dqn.zip"), DQN.load("again.zip")):
        with pytest.raises(ValueError, match=r"DQN\.load"):
            load_agent(source)
    model = A2C("MlpPolicy", VecNormalize(carrace_gym.make_sb3_vec_env(), norm_obs=False)).learn(9)
    model.save("a2c.zip")
    assert np.array_equal(load_agent("a2c.zip").genome, from_sb3(model).genome)


@pytest.mark.parametrize("order", ["stack", "normalise, stack", "stack, normalise"])
def test_a_frame_stacked_model_scores_as_it_was_trained(order):
    def wrap(envs, normalise):
        for step in order.split(", "):
            envs = VecFrameStack(envs, 3) if step == "stack" else normalise(envs)
        return envs

    envs = wrap(make_vec_env(single, 4), VecNormalize)
    model = PPO("MlpPolicy", envs, **SMALL).learn(1100)
    result = evaluate(model, races=5, **CIRCUIT)
    true = sb3_loop(model, lambda e: wrap(e, lambda inner: frozen(model, inner)), result.seeds)
    assert result.scores.tolist() == true
    with pytest.raises(ValueError, match=r"stack of frames.*pass the model itself"):
        from_sb3(model)
    if order == "stack":
        model.save("model.zip")
        for source in ("model.zip", PPO.load("model.zip")):
            assert evaluate(source, races=5, **CIRCUIT).scores.tolist() == true


@pytest.mark.parametrize("padding", ["reset", "zero"])
@pytest.mark.parametrize("flat", [False, True])
def test_so_does_one_under_gymnasiums_frame_stack(padding, flat):
    def wrap(env):
        env = wrappers.FrameStackObservation(env, 4, padding_type=padding)
        return wrappers.FlattenObservation(env) if flat else env

    model = PPO("MlpPolicy", wrap(single()), **SMALL).learn(200)
    model.save("model.zip")
    with pytest.raises(ValueError, match=r"stacked.*PPO.load\(path, env=env\)"):
        load_agent("model.zip")
    result = evaluate(PPO.load("model.zip", env=wrap(single())), races=4, **CIRCUIT)
    policy = lambda: lambda seen: model.predict(seen, deterministic=True)[0]  # noqa: E731
    assert result.scores.tolist() == plain_loop(policy, result.seeds, wrap, ENV, **CIRCUIT)


@pytest.mark.parametrize(
    "make",
    [
        lambda env: RecurrentPPO(
            "MlpLstmPolicy",
            env,
            policy_kwargs={"lstm_hidden_size": 12, "n_lstm_layers": 2},
            **SMALL,
        ),
        lambda env: QRDQN("MlpPolicy", env, 0.01, 5000, policy_kwargs={"n_quantiles": 5}, seed=0),
        lambda env: TRPO("MlpPolicy", env, n_steps=128, seed=0),
        lambda env: PPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.ELU}, **SMALL),
    ],
    ids=["RecurrentPPO", "QRDQN", "TRPO", "ELU"],
)
def test_sb3_contribs_models_train_and_their_zips_race_without_unpickling(make, monkeypatch):
    model = make(carrace_gym.make_sb3_vec_env(ENV, 8, **CIRCUIT)).learn(2000)
    model.save("model.zip")
    result = evaluate(model, races=5, **CIRCUIT)
    assert result.scores.tolist() == sb3_loop(model, lambda envs: envs, result.seeds)
    with monkeypatch.context() as patched:
        patched.setattr("cloudpickle.loads", None)
        patched.setattr(pickle, "load", None)
        agent = load_agent("model.zip")
    assert evaluate(agent, races=5, **CIRCUIT).scores.tolist() == result.scores.tolist()
    duels = [evaluate("follower", [each, None], 6, **CIRCUIT) for each in (model, agent)]
    assert np.array_equal(duels[0].opponent_scores, duels[1].opponent_scores)
    assert duels[0].opponent_scores.any()


class Blinkered(gym.Wrapper):
    def step(self, action):
        seen, *rest = self.env.step(action)
        seen[Obs.SPEED] = 0
        return seen, *rest


class VecBlinkered(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        seen, *rest = self.venv.step_wait()
        seen[:, Obs.SPEED] = 0
        return seen, *rest


class Bonus(gym.Wrapper):
    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, reward + 1, *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: Blinkered(single()),
        lambda: VecBlinkered(carrace_gym.make_sb3_vec_env(ENV)),
        lambda: wrappers.NormalizeObservation(single()),
        lambda: wrappers.MaxAndSkipObservation(single(), 4),
        lambda: wrappers.TransformAction(single(), lambda action: 8 - action, None),
        lambda: wrappers.TimeAwareObservation(single()),
    ],
)
def test_a_model_trained_through_another_wrapper_is_refused(make):
    with pytest.raises(ValueError, match=r"trained through.*Give a class in its place"):
        evaluate(A2C("MlpPolicy", make()).learn(10), **CIRCUIT)


def test_so_is_one_whose_wrappers_are_in_other_processes():
    envs = SubprocVecEnv([lambda: wrappers.MaxAndSkipObservation(single(), 4)], "fork")
    try:
        with pytest.raises(ValueError, match="through MaxAndSkipObservation"):
            load_agent(A2C("MlpPolicy", envs))
    finally:
        envs.close()


def test_the_advice_on_wrappers_works_and_one_that_only_rewards_needs_none():
    def halved(env):
        return wrappers.TransformObservation(env, lambda seen: seen / 2, None)

    PPO("MlpPolicy", halved(single()), **SMALL).learn(200).save("model.zip")
    model = PPO.load("model.zip")
    for source in ("model.zip", model):
        with pytest.raises(ValueError, match="Give a class in its place"):
            load_agent(source)

    class Advised:
        def predict(self, observation):
            return model.predict(observation / 2, deterministic=True)

    result = evaluate(Advised, races=3, **CIRCUIT)
    policy = lambda: lambda seen: model.predict(seen, deterministic=True)[0]  # noqa: E731
    assert result.scores.tolist() == plain_loop(policy, result.seeds, halved, ENV, **CIRCUIT)
    rewarded = A2C("MlpPolicy", Bonus(single(reaction_delay=2))).learn(10)
    assert "A2C (reaction delay 2)" in " ".join(str(evaluate(rewarded, races=2, **CIRCUIT)).split())


class Handwritten(torch.nn.Module):
    def __init__(self, activation=torch.relu):
        super().__init__()
        self.head, self.body = torch.nn.Linear(20, 9, bias=False), torch.nn.Linear(32, 20)
        self.activation = activation

    def forward(self, seen):
        return self.head(self.activation(self.body(seen))).softmax(-1)


def sequential():
    nn = torch.nn
    return nn.Sequential(nn.Linear(32, 16), nn.Tanh(), nn.Dropout(), nn.Linear(16, 9))


@pytest.mark.parametrize("make", [Handwritten, sequential])
def test_a_torch_module_scores_as_in_a_plain_loop(make):
    torch.manual_seed(3)
    module = make()
    result = evaluate(from_torch(module), races=5, **CIRCUIT)
    assert module.training
    policy = lambda: lambda seen: module.eval()(torch.tensor(seen)).argmax()  # noqa: E731
    assert result.scores.tolist() == plain_loop(policy, result.seeds, env_id=ENV, **CIRCUIT)
    assert np.array_equal(evaluate(module, races=5, **CIRCUIT).scores, result.scores)


def test_the_mlp_genome_has_the_documented_layout_and_other_modules_are_refused():
    module = sequential()
    rows = [torch.vstack([each.weight.T, each.bias]) for each in (module[0], module[3])]
    assert from_torch(module).genome.tolist() == torch.cat([r.ravel() for r in rows]).tolist()
    for other in (Handwritten(torch.sigmoid), torch.nn.Linear(32, 4), torch.nn.Linear(5, 9)):
        with pytest.raises(ValueError, match="give a function that calls it"):
            from_torch(other)
