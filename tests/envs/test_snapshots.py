import copy
import pickle

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from baselines import planning
from carrace_gym.sim.state.blocks import LANES, lane_rows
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


class Weaver:
    """An opponent whose memory is in itself."""

    clock = 0

    def __call__(self, seen):
        self.clock += 1
        return 6 + self.clock // 7 % 3

    def count(self, *views):
        self.clock += 1
        return self.clock


def weaver():
    steps = []
    return lambda seen: steps.append(0) or 6 + len(steps) // 7 % 3


RACES_TO_COPY = {
    "noisy": ("CarRaceNoisy-v0", {"opponent": ["random", "ppo"], "seat": "random"}),
    "circuits": ("CarRaceCircuit-v2", {"circuit": ["oval", "bean"], "opponent": "follower"}),
    "memory": ("CarRace-v0", {"reward": Weaver().count, "observe": Weaver().count}),
    "class": ("CarRace-v0", {"opponent": Weaver, "frame_skip": 2}),
    "object": ("CarRace-v0", {"opponent": Weaver()}),
    "closure": ("CarRace-v0", {"opponent": weaver()}),
}


@pytest.mark.parametrize("name", RACES_TO_COPY)
def test_one_race_copied_into_every_env_goes_on_as_it_would_alone(name):
    env_id, options = RACES_TO_COPY[name]
    env, envs = gym.make(env_id, **options), gym.make_vec(env_id, 35, **options)
    envs.reset(seed=9)
    env.reset(seed=1)
    last = play(env, some_actions(30))[0][-1]
    snapshot, actions = env.unwrapped.snapshot(), some_actions(25, 35, seed=1)
    assert (envs.restore(snapshot)[0] == last).all()
    together = play(envs, actions)
    for index in (0, 31, 34):
        env.unwrapped.restore(snapshot)
        assert_same(play(env, actions[:, index]), [part[:, index] for part in together])


def test_the_race_of_a_snapshot_keeps_the_options_of_its_reset():
    env, envs = gym.make("CarRace-v0"), gym.make_vec("CarRace-v0", 3)
    envs.reset(seed=0, options={"waypoints": [[50, 50], [60, 60], [70, 70]]})
    env.reset(seed=0, options={"waypoints": [[230, 180], [300, 180], [340, 190]]})
    envs.restore(env.unwrapped.snapshot())
    np.testing.assert_array_equal(play(envs, [[7] * 3] * 40)[0][:, 2], play(env, [7] * 40)[0])
    assert envs.step([7] * 3)[-1]["score"].min() >= 2


def test_what_cannot_be_copied_into_every_env_is_refused_and_changes_nothing():
    env = gym.make("CarRace-v0", opponent=Forgetful())
    envs, fewer = (gym.make_vec("CarRace-v0", count) for count in (4, 2))
    for each in (env, fewer, envs):
        each.reset(seed=0)
    env.step(7)
    cars = envs.cars
    with pytest.raises(ValueError, match="Forgetful takes all races at once and remembers"):
        envs.restore(env.unwrapped.snapshot())
    with pytest.raises(ValueError, match="num_envs=2, and this env has num_envs=4"):
        envs.restore(fewer.snapshot())
    np.testing.assert_array_equal(envs.cars, cars)


def test_every_field_of_a_block_is_saved_or_belongs_to_the_batch():
    """A new field must have an axis of lanes, or else be known here."""
    of_the_batch = {"setup", "extras", "sensors", "hooks", "rays", "first_race", "lanes", "fault"}
    worked_out = {"lanes_over", "any_duel", "beginning", "out", "reported", "interrupted"}
    for env_id in ("CarRace-v0", "CarRaceCircuit-v2"):
        dtype = gym.make(env_id).unwrapped.episodes.block_type
        block = np.zeros(1, dtype)
        for offset, size in lane_rows(dtype):
            block.view(np.uint8)[offset : offset + size * LANES] = 1
        unsaved = {name for name in dtype.names if 0 in block[name].tobytes()}
        assert unsaved - of_the_batch - worked_out - {"padding"} == {"buffers"}
        buffers = block["buffers"]
        unsaved = {name for name in buffers.dtype.names if 0 in buffers[name].tobytes()}
        assert unsaved == {"wrong_action", "padding"}


def test_the_planner_among_the_baselines_beats_the_scripted_driver(monkeypatch):
    monkeypatch.setattr(planning, "PLANS", 64)
    scores = [planning.race(seed=seed, max_episode_steps=300) for seed in range(4)]
    scripted = carrace_gym.evaluate("greedy", races=50, max_episode_steps=300)
    assert np.mean(scores) > scripted.scores.mean() + 1


@pytest.mark.parametrize("steps", [0, 12])
@pytest.mark.parametrize("opponent", [weaver, Weaver])
def test_an_opponent_that_remembers_in_itself_goes_with_a_snapshot_and_a_copy(opponent, steps):
    env = gym.make("CarRace-v0", opponent=opponent())
    env.reset(seed=0)
    play(env, [7] * steps)
    snapshot, twin = env.unwrapped.snapshot(), copy.deepcopy(env)
    expected = play(twin, [7] * 20)
    assert_same(play(env, [7] * 20), expected)
    env.unwrapped.restore(snapshot)
    assert_same(play(env, [7] * 20), expected)


def test_a_function_of_the_same_name_is_taken_only_if_it_behaves_alike():
    def paying(points):
        return lambda before, after: points

    source, like, unlike = (gym.make("CarRace-v0", reward=paying(k)) for k in (1, 1, 2))
    for env in (source, like, unlike):
        env.reset(seed=0)
    like.unwrapped.restore(source.unwrapped.snapshot())
    with pytest.raises(ValueError, match="another function of that name"):
        unlike.unwrapped.restore(source.unwrapped.snapshot())


def test_a_snapshot_rewinds_the_generator_of_a_rewards_instance():
    class Lottery:
        def __init__(self):
            self.random = np.random.default_rng(0)

        def __call__(self, before, after):
            return self.random.random()

    env = gym.make("CarRace-v0", reward=Lottery)
    env.reset(seed=0)
    snapshot = env.unwrapped.snapshot()
    for _ in range(2):
        assert_same(play(env, [7] * 5)[1], np.random.default_rng(0).random(5))
        env.unwrapped.restore(snapshot)


def test_cloudpickle_takes_a_snapshot_with_a_compiled_opponent():
    env = gym.make("CarRace-v0", opponent=carrace_gym.compiled(lambda car: 7 + (car.speed > 3)))
    env.reset(seed=0)
    stored = cloudpickle.dumps(env.unwrapped.snapshot())
    expected = play(env, [7] * 20)
    env.unwrapped.restore(pickle.loads(stored))
    assert_same(play(env, [7] * 20), expected)
