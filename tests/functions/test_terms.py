"""A reward that names its terms is their sum, and each is reported."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import carrace_gym
from carrace_gym.io.run_folder import Run
from tests.playing import some_actions


class Terms(NamedTuple):
    pace: float
    turning: float


def pace(before, after):
    return after.speed


def turning(before, after):
    return -abs(after.steer)


def tidy(before, after):
    return {"pace": pace(before, after), "turning": turning(before, after)}


def as_a_tuple(before, after):
    return Terms(pace(before, after), turning(before, after))


def spun(before, after):
    return abs(after.angular_velocity) > 0.2


RACE = {"frame_skip": 3, "end_when": spun, "max_episode_steps": 12}
FORMS = {"dict": tidy, "compiled": carrace_gym.compiled(as_a_tuple)}


def steps_of(make, reward, shape):
    env = make(reward=reward, **RACE)
    env.reset(seed=0)
    return [env.step(actions) for actions in some_actions(30 if shape else 4, *shape)]


APIS = {
    "single": (lambda **race: gym.make("CarRace-v0", **race), ()),
    "next step": (lambda **race: gym.make_vec("CarRace-v0", 35, **race), (35,)),
    "same step": (
        lambda **race: gym.make_vec("CarRace-v0", 35, autoreset_mode="SameStep", **race),
        (35,),
    ),
    "all cars": (lambda **race: carrace_gym.parallel_vec_env(35, **race), (35, 2)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("api", APIS)
def test_each_term_is_what_it_would_pay_as_the_whole_reward(api, form):
    make, shape = APIS[api]
    named, *alone = (steps_of(make, each, shape) for each in (FORMS[form], pace, turning))
    for whole, one, other in zip(named, *alone, strict=True):
        terms = whole[4]["reward_terms"]
        np.testing.assert_array_equal([terms["pace"], terms["turning"]], [one[1], other[1]])
        np.testing.assert_allclose(whole[1], one[1] + other[1], atol=1e-12)


def test_pettingzoo_and_stable_baselines3_get_the_terms_of_each_car():
    for skip in (1, 2):
        env = carrace_gym.parallel_env(reward=tidy, frame_skip=skip)
        env.reset(seed=0)
        infos = env.step({"car_0": 7, "car_1": 8})[4]
        assert [infos[car]["reward_terms"]["turning"] for car in env.agents] == [0, -skip]
    envs = carrace_gym.make_sb3_vec_env(n_envs=2, reward=tidy, max_episode_steps=2)
    envs.reset()
    for _ in range(3):
        infos = envs.step(np.array([8, 7]))[3]
        assert [each["reward_terms"]["turning"] for each in infos] == [-1, 0]


def test_evaluate_sums_each_term_over_a_race():
    result, alone = (carrace_gym.evaluate("sensible", races=3, reward=f) for f in (tidy, pace))
    np.testing.assert_array_equal(result.reward_terms["pace"], alone.returns)
    assert result.summary()["reward_terms"]["turning"] == [-1000] * 3  # it never goes straight
    assert alone.reward_terms is None


@pytest.mark.parametrize("algorithm", ["fast-ppo", "ppo"])
def test_a_runs_history_and_tensorboard_have_the_terms(algorithm, tmp_path):
    short = {"steps": 1, "curve_points": 1, "curve_races": 2, "max_episode_steps": 20, "n_envs": 32}
    settings = {"algorithm": algorithm, "reward": FORMS["compiled"], "tensorboard": True}
    agent = carrace_gym.run_training(tmp_path, settings | short | {"opponents": ["solo"]})
    results = (
        carrace_gym.evaluate(agent, opponent, 2, reward=turning, max_episode_steps=20)
        for opponent in (None, "sensible", "combined")
    )
    expected = np.mean([each.returns for each in results])
    assert Run(tmp_path).history()[-1]["reward_terms/turning"] == pytest.approx(expected)
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()
    assert "curve/reward_terms/turning" in tags["scalars"] + tags["tensors"]


def test_terms_that_change_or_have_no_names_are_refused():
    def changing(before, after):
        return {"far": 1} if after.x > 5000 else {"near": 1, "pace": 2}

    env = gym.make("CarRace-v0", reward=changing)
    env.reset(options={"cars": [[6000, 200, 0, 0, 0, 0]]})
    with pytest.raises(ValueError, match="must always return a number for each of near, pace"):
        env.step(7)
    with pytest.raises(ValueError, match="need names"):
        gym.make("CarRace-v0", reward=lambda before, after: {0: 1.0})
    with pytest.raises(ValueError, match="NamedTuple"):
        gym.make("CarRace-v0", reward=carrace_gym.compiled(tidy))


def with_no_turning(before, after):
    return Terms(after.speed, np.nan if after.steps == 2 else 0.0)


@pytest.mark.parametrize("form", [with_no_turning, carrace_gym.compiled(with_no_turning)])
@pytest.mark.parametrize("api", APIS)
def test_a_term_that_is_not_finite_is_named(api, form):
    make, shape = APIS[api]
    with pytest.raises(ValueError, match=r"gave NaN.*among its terms: turning\."):
        steps_of(make, form, shape)
