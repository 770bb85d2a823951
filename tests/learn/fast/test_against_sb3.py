"""fast-ppo's arithmetic beside that of Stable-Baselines3 and torch, on the same numbers."""

import numpy as np
import pytest
import scipy.stats
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import carrace_gym
from carrace_gym.learn.fast.categorical import categorical, choose_actions
from carrace_gym.learn.fast.gaussian import gaussian
from carrace_gym.learn.fast.losses import LOSSES, Experience, LossWeights
from carrace_gym.learn.fast.network import Network, new_units
from carrace_gym.learn.fast.ppo import Ppo, PpoSettings
from carrace_gym.learn.fast.races import Races
from tests.playing import CROWDED_FIELD, some_actions

ENVS, STEPS, INPUTS, HIDDEN, EPISODE = 24, 12, 28, (20, 7), 5
SETTINGS = {
    "n_steps": STEPS,
    "batch_size": ENVS * STEPS,
    "n_epochs": 1,
    "gamma": 0.9,
    "gae_lambda": 0.8,
    "clip_range": 0.1,
    "ent_coef": 0.05,
    "vf_coef": 0.7,
    "max_grad_norm": 0.3,
}
CONFIG = carrace_gym.RaceConfig(max_episode_steps=EPISODE, seat="random", reward="shaped")


class Trunk(BaseFeaturesExtractor):
    def __init__(self, space, activation):
        super().__init__(space, HIDDEN[-1])
        first, second = torch.nn.Linear(INPUTS, HIDDEN[0]), torch.nn.Linear(*HIDDEN)
        self.layers = torch.nn.Sequential(first, activation(), second, activation())

    def forward(self, observations):
        return self.layers(observations)


def flat(model, part=lambda tensor: tensor):
    """The model's parameters, or their gradients, in fast-ppo's order."""
    policy = model.policy
    first, _, second, _ = policy.features_extractor.layers
    layers = [
        np.vstack([part(layer.weight).detach().T, part(layer.bias).detach()])
        for layer in (first, second, policy.action_net, policy.value_net)
    ]
    return np.concatenate([each.ravel() for each in (*layers[:2], np.hstack(layers[2:]))])


def twins(is_relu, **changes):
    """Both have collected one rollout, with the same network and actions in the same races."""
    trunk = {"activation": torch.nn.ReLU if is_relu else torch.nn.Tanh}
    policy = {"features_extractor_class": Trunk, "features_extractor_kwargs": trunk, "net_arch": []}
    envs = carrace_gym.make_sb3_vec_env(n_envs=ENVS, config=CONFIG)
    model = PPO("MlpPolicy", envs, 0.02, policy_kwargs=policy, seed=3, **SETTINGS | changes)
    model.policy.action_net.weight.data *= 100  # so that the actions' chances differ
    races = Races(CONFIG, ENVS, symmetric=False)
    races.reset(3)
    network = Network(flat(model), np.array([INPUTS, *HIDDEN, 10]), is_relu)
    ours = Ppo(network, categorical(9), [races], ENVS, PpoSettings(**SETTINGS | changes), threads=1)
    losses = ours.update(np.random.default_rng(0), 0.02, 0.0)

    chosen = iter(torch.tensor(ours.experience.actions))

    def with_our_actions(observations):
        actions = next(chosen)
        values, log_probabilities, _ = model.policy.evaluate_actions(observations, actions)
        return actions, values, log_probabilities

    model.policy.forward = with_our_actions
    model.set_logger(Logger(None, []))
    _, callback = model._setup_learn(ENVS * STEPS)
    model.collect_rollouts(envs, callback, model.rollout_buffer, STEPS)
    return ours, losses, model


@pytest.mark.parametrize("is_relu", [True, False])
def test_a_rollout_and_its_advantages_agree_where_races_are_cut_off(is_relu):
    ours, _, model = twins(is_relu)
    experience, buffer = ours.experience, model.rollout_buffer
    assert experience.ends[:, 0].tolist() == [
        step % EPISODE == EPISODE - 1 for step in range(STEPS)
    ]
    assert np.array_equal(experience.inputs.swapaxes(1, 2), buffer.observations)
    for name, theirs in (
        ("values", "values"),
        ("log_probabilities", "log_probs"),
        ("rewards", "rewards"),
        ("advantages", "advantages"),
    ):
        assert getattr(experience, name) == pytest.approx(getattr(buffer, theirs), abs=2e-5)


@pytest.mark.parametrize("is_relu", [True, False])
@pytest.mark.parametrize("max_grad_norm", [0.3, 1000])
@pytest.mark.parametrize("n_epochs", [1, 4])
def test_the_losses_the_gradient_and_adams_steps_agree(is_relu, max_grad_norm, n_epochs):
    ours, losses, model = twins(is_relu, n_epochs=n_epochs, max_grad_norm=max_grad_norm)
    before = flat(model)
    model.train()
    gradient = ours._gradients[0]  # the last step's, before it was cut
    assert (np.linalg.norm(gradient) > max_grad_norm) == (max_grad_norm < 1)
    cut = gradient * min(1, max_grad_norm / np.linalg.norm(gradient))
    assert cut == pytest.approx(flat(model, lambda tensor: tensor.grad), abs=2e-5)
    assert ours.network.parameters == pytest.approx(flat(model), abs=2e-4)
    assert np.abs(flat(model) - before).max() > 0.019
    if n_epochs == 1:
        logged = {name: model.logger.name_to_value[f"train/{name}"] for name in LOSSES}
        assert losses == pytest.approx(logged, abs=1e-5)
    else:  # later epochs reach the clipped part of the loss
        assert losses["clip_fraction"] > 0.2
        assert losses["approx_kl"] == pytest.approx(
            model.logger.name_to_value["train/approx_kl"], rel=1e-2
        )


def test_actions_are_drawn_with_the_softmaxs_chances():
    preferences, envs = np.linspace(-2, 1, 9, dtype=np.float32), 20_000
    network = Network(
        np.r_[np.zeros(10), preferences, 0].astype(np.float32), np.array([1, 10]), True
    )
    experience = Experience(
        np.zeros((1, 1, envs), np.float32),
        np.zeros((1, envs), int),
        *np.zeros((5, 1, envs), np.float32),
    )
    draws = np.random.default_rng(0).random(envs, np.float32)
    choose_actions(network, experience, 0, draws, new_units(network, envs))
    chances = scipy.special.softmax(preferences.astype(float))
    assert scipy.stats.chisquare(np.bincount(experience.actions[0]), envs * chances).pvalue > 0.01


def test_the_gaussian_policy_agrees_with_torchs_distribution_and_autograd():
    config = CONFIG.changed(actions="continuous")
    races, settings = Races(config, ENVS, False), PpoSettings(**SETTINGS)
    races.reset(0)
    random = np.random.default_rng(0)
    network = Network(
        random.normal(0, 0.2, (INPUTS + 1) * 5).astype(np.float32), np.array([INPUTS, 5]), True
    )
    ours = Ppo(network, gaussian(2), [races], ENVS, settings, threads=1)
    ours.update(random, 0.004, 0.0)  # one step, after which some ratios are clipped
    experience, gradients = ours.experience, np.empty((STEPS, len(network.parameters)), np.float32)
    weights, losses = LossWeights(0.1, 0.7, 0.05), np.empty((STEPS, 5), np.float32)
    gaussian(2).loss_gradients(
        network, experience, np.arange(STEPS), 0, STEPS, weights, gradients, losses
    )

    inputs, actions, before, values, _, _, advantages = map(torch.tensor, experience)
    layer = torch.tensor(network.parameters.reshape(-1, 5), requires_grad=True)
    heads = inputs.mT @ layer[:-1] + layer[-1]
    normal = torch.distributions.Normal(
        heads[..., :2], (1.5 * ((heads[..., 2:4] + 0.8).tanh() - 1)).exp()
    )
    ratio = (normal.log_prob(actions.mT).sum(-1) - before).exp()
    gain = (advantages - advantages.mean()) / advantages.std()
    loss = -torch.min(gain * ratio, gain * ratio.clip(0.9, 1.1)).mean()
    loss += (
        0.7 * (heads[..., 4] - values - advantages).square().mean()
        - 0.05 * normal.entropy().sum(-1).mean()
    )
    loss.backward()
    assert 0.05 < losses[:, 4].sum() < 0.95
    assert gradients.sum(axis=0) == pytest.approx(layer.grad.numpy().ravel(), abs=2e-5)
    assert ours.update(random, 0.0, 0.0)["approx_kl"] == pytest.approx(0, abs=1e-6)


def test_a_crash_is_an_end_with_no_future_and_only_time_cuts_a_race_off():
    config = carrace_gym.RaceConfig(circuit="serpent", end_on_crash=True, max_episode_steps=30)
    races = Races(config, ENVS, False)
    twin = carrace_gym.make_sb3_vec_env(n_envs=ENVS, seed=5, config=config)
    races.reset(5)
    twin.reset()
    kinds = set()
    for actions in some_actions(100, ENVS):
        (rewards, endings), (_, expected, ended, infos) = races.step(actions), twin.step(actions)
        assert np.array_equal(np.float32(rewards), expected)
        assert (endings is not None) == ended.any()
        for env in np.flatnonzero(endings.ended if endings else ended):
            assert endings.cut_off[env] == infos[env]["TimeLimit.truncated"]
            assert np.array_equal(endings.last_inputs[:, env], infos[env]["terminal_observation"])
            kinds.add(bool(endings.cut_off[env]))
    assert kinds == {True, False}


def test_with_all_seats_the_learner_has_each_car_of_the_pettingzoo_env():
    config = carrace_gym.RaceConfig(**CROWDED_FIELD)
    races, zoo = (
        Races(config, 8, False, all_seats=True),
        carrace_gym.parallel_env(config=config),
    )
    races.reset(5)
    zoo.reset(seed=5)
    inputs = np.empty((len(config.layout.entries), 8), np.float32)
    for actions in some_actions(60, 8):
        seen, rewards, *_ = zoo.step(dict(zip(zoo.agents, actions, strict=True)))
        assert races.step(actions)[0] == pytest.approx(list(rewards.values()))
    races.observe(inputs)
    assert np.array_equal(inputs.T, list(seen.values()))
