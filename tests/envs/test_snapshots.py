import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from tests.playing import Forgetful, assert_same, play, some_actions

ARGUMENTS = {"noise": [0.05] * 8, "max_episode_steps": 150, "render_mode": "rgb_array"}
OPPONENTS = ["random", "ppo", "planner", Forgetful()]


def carry_on(env, shape):
    """Through the end of the race and into the next, with a picture."""
    record = [*play(env, some_actions(90, *shape, seed=1)), np.array(env.render())]
    return [*record, env.reset()[0], *play(env, some_actions(20, *shape))]


@pytest.fixture(params=[*OPPONENTS, "vector"], ids=[*OPPONENTS[:-1], "python", "vector"])
def in_mid_race(request):
    if request.param == "vector":
        env, shape = gym.make_vec("CarRaceDuel-v0", 6, opponent=OPPONENTS, **ARGUMENTS), (6,)
    else:
        env, shape = gym.make("CarRaceDuel-v0", opponent=request.param, **ARGUMENTS), ()
    env.reset(seed=2)
    last = play(env, some_actions(60, *shape))[0][-1]
    env.render()
    return env, shape, last


def test_a_snapshot_restores_the_race_and_its_clock_again_and_again(in_mid_race):
    env, shape, last = in_mid_race
    snapshot = env.unwrapped.snapshot()
    expected = carry_on(env, shape)
    assert expected[2][-1].all()
    for stored in (snapshot, snapshot, pickle.loads(pickle.dumps(snapshot))):
        assert_same(env.unwrapped.restore(stored)[0], last)
        assert_same(carry_on(env, shape), expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alone(in_mid_race, clone):
    env, shape, _ = in_mid_race
    twin = clone(env)
    expected = carry_on(env, shape)
    snapshot = twin.unwrapped.snapshot()
    assert_same(carry_on(twin, shape), expected)
    twin.unwrapped.restore(snapshot)
    assert_same(carry_on(twin, shape), expected)


def test_a_pettingzoo_race_comes_back_after_its_end():
    env = carrace_gym.parallel_env(noise=[0.1] * 8, max_cycles=9)
    env.reset(seed=0)
    snapshot, twin = env.snapshot(), pickle.loads(pickle.dumps(env))
    expected = [env.step({"car_0": 8, "car_1": 6}) for _ in range(9)]
    env.restore(snapshot)
    for again in (env, twin):
        np.testing.assert_equal([again.step({"car_0": 8, "car_1": 6}) for _ in range(9)], expected)


def test_a_snapshot_moves_to_a_like_env_and_is_refused_by_another():
    source, like = gym.make("CarRace-v0"), gym.make("CarRace-v0", render_mode="rgb_array")
    unlike = gym.make("CarRace-v0", rules="ring")
    for env in (source, like, unlike):
        env.reset()
    play(source, [7] * 990)
    like.unwrapped.restore(source.unwrapped.snapshot())
    assert like.render().ndim == 3
    assert_same(play(like, [8] * 10), play(source, [8] * 10))
    with pytest.raises(ValueError, match="rules='ring'"):
        unlike.unwrapped.restore(source.unwrapped.snapshot())
