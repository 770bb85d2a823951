"""A model that sees pixels gets the score that it gets in a plain loop over its own env."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import carrace_gym
from baselines import RESULTS
from carrace_gym import evaluate, load_agent
from carrace_gym.learn.views import are_own_frames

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
    "gSDE": (PPO, lambda: DummyVecEnv([lambda: env_of(40, actions="continuous")])),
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
    settings |= {"use_sde": True} if case == "gSDE" else {}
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


def seen_through(change):
    return DummyVecEnv([lambda: wrappers.TransformObservation(env_of(40), change, None)])


def three_grey_frames():
    grey = DummyVecEnv([lambda: wrappers.GrayscaleObservation(env_of(40), keep_dim=True)])
    return VecFrameStack(grey, 3)


def with_normalised_sensors():
    envs = DummyVecEnv([lambda: env_of({"size": 40, "sensors": True})])
    return VecNormalize(envs, norm_obs_keys=["sensors"])


def trained_on(envs, path):
    policy = "CnnPolicy" if envs.observation_space.shape else "MultiInputPolicy"
    model = PPO(policy, envs, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    model.save(path)
    return model


@pytest.mark.parametrize(
    "make",
    [three_grey_frames, lambda: seen_through(lambda seen: 255 - seen), with_normalised_sensors],
    ids=["grey", "inverted", "normalised"],
)
def test_a_zip_whose_last_observation_is_not_the_envs_is_refused(make, tmp_path):
    trained_on(make(), path := tmp_path / "model.zip")
    for source in (path, PPO.load(path)):
        with pytest.raises(ValueError, match="trained on changed observations"):
            load_agent(source)


def test_the_advice_on_normalised_sensors_works_beside_frames(tmp_path):
    envs = with_normalised_sensors()
    model = trained_on(envs, tmp_path / "model.zip")
    with torch.no_grad():  # so that its choice hangs on the sensors
        model.policy.action_net.weight.normal_()
    model.save(tmp_path / "model.zip")
    envs.save(tmp_path / "statistics.pkl")
    envs = VecNormalize.load(tmp_path / "statistics.pkl", with_normalised_sensors().venv)
    envs.training = False
    agent = load_agent(PPO.load(tmp_path / "model.zip", env=envs))
    seen, true, ours, unnormalised = envs.reset(), [], [], []
    for _ in range(20):
        true.append(model.predict(seen, deterministic=True)[0])
        ours.append(agent.predict(envs.get_original_obs())[0])
        unnormalised.append(model.predict(envs.get_original_obs(), deterministic=True)[0])
        seen = envs.step([8])[0]
    assert ours == true != unnormalised


def test_where_nothing_can_tell_the_result_says_that_unchanged_observations_were_assumed(tmp_path):
    mirrored = seen_through(lambda seen: seen[:, ::-1])
    trained_on(mirrored, path := tmp_path / "model.zip")
    for source in (path, PPO.load(path), PPO.load(path, env=env_of(40), force_reset=False)):
        assert "or changed its observations" in str(evaluate(source, races=1, **RACE).provenance)
    plain = trained_on(DummyVecEnv([lambda: env_of(40)]), path)
    assert not evaluate(plain, races=1, **RACE).provenance.assumed


@pytest.mark.parametrize("pixels", [16, {"size": 37, "grey": True, "view": 40}])
@pytest.mark.parametrize("race", [{"circuit": "eight"}, {"noise": {"spin_std": 1}}])
def test_every_frame_that_an_env_gives_passes_for_its_own(pixels, race):
    envs = gym.make_vec("CarRace-v0", 8, pixels=pixels, opponent="random", **race)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    frames = np.concatenate([envs.step(envs.action_space.sample())[0] for _ in range(200)])
    assert are_own_frames(np.moveaxis(frames, -1, 1), envs.unwrapped.config.frames)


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
