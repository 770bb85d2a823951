import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

from carrace_gym import Obs
from carrace_gym.experiments.timing.startup_and_memory import memory_an_env
from tests.playing import ENV_IDS, Forgetful, assert_same, play, some_actions

MIXED = {
    "opponent": [None, "random", "combined", Forgetful()],
    "seat": "random",
    "reward": "shaped",
    "noise": [0.1] * 8,
}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("env_id", "arguments", "count"),
    [*((env_id, {}, 3) for env_id in ENV_IDS), ("CarRace-v0", MIXED, 1), ("CarRace-v0", MIXED, 37)],
)
def test_it_equals_gymnasiums_own_vector_of_single_envs(env_id, arguments, count, mode):
    arguments = arguments | {"max_episode_steps": 45}
    ours = gym.make_vec(env_id, count, autoreset_mode=mode, **arguments)
    theirs = gym.make_vec(env_id, count, "sync", {"autoreset_mode": mode}, **arguments)

    def reset_both(mask=None, seed=None, **options):
        options |= {} if mask is None else {"reset_mask": mask}
        results = (envs.reset(seed=seed, options=dict(options)) for envs in (ours, theirs))
        assert data_equivalence(*results, exact=True)

    reset_both(seed=11)
    for step, actions in enumerate(some_actions(150, count)):
        if step in (20, 30):  # puts the envs out of step, some with waypoints of their own
            track = [[200 + step, 180], [250, 150 + step], [0, step]][: step // 10]
            reset_both(np.arange(count) % (step // 10) == 0, waypoints=track)
        result = ours.step(actions)
        assert data_equivalence(result, theirs.step(actions), exact=True)
        if mode is AutoresetMode.DISABLED and result[3].any():
            reset_both(result[3])


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_it_is_native_and_works_under_gymnasiums_wrappers(env_id):
    envs = gym.make_vec(env_id, 5, reward="score")
    assert type(envs).__name__ == "CarRaceVectorEnv"
    envs = NormalizeObservation(RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    info = [envs.step(actions) for actions in some_actions(1000, 5)][-1][4]
    assert_same(info["episode"]["r"], info["score"])
    assert info["episode"]["l"].tolist() == [1000] * 5


@pytest.mark.parametrize(("limit", "ends"), [(1500, [1499]), (-1, []), (1, range(0, 1600, 2))])
def test_the_limit_can_be_changed_or_lifted(limit, ends):
    envs = gym.make_vec("CarRace-v0", 2, max_episode_steps=limit)
    envs.reset(seed=0)
    assert np.flatnonzero(play(envs, np.full((1600, 2), 4))[2][:, 0]).tolist() == list(ends)


def test_each_instance_has_its_own_mode_and_options_are_left_alone():
    disabled = gym.make_vec("CarRace-v0", 2, autoreset_mode="Disabled", max_episode_steps=1)
    assert gym.make_vec("CarRace-v0", 2).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert disabled.metadata["autoreset_mode"] is AutoresetMode.DISABLED
    options = {"reset_mask": np.ones(2, bool)}
    disabled.reset(options=options)
    assert list(options) == ["reset_mask"]
    disabled.step([4, 4])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        disabled.step([4, 4])


def test_nothing_returned_is_shared_with_an_earlier_step():
    envs = gym.make_vec("CarRace-v0", 4)
    envs.reset(seed=0)
    steps = [envs.step([7] * 4) for _ in range(2)]
    first, second = ([*step[:4], *step[4].values()] for step in steps)
    assert not any(np.shares_memory(one, other) for one in first for other in second)


def test_seeds_can_be_listed_and_envs_start_differently():
    envs = gym.make_vec("CarRace-v0", 3)
    by_first = envs.reset(seed=7)[0]
    assert_same(envs.reset(seed=[9, 7, 8])[0], by_first[[2, 0, 1]])
    assert len(np.unique(gym.make_vec("CarRace-v0", 50).reset()[0], axis=0)) == 50


def test_an_opponent_can_be_set_for_some_envs():
    envs = gym.make_vec("CarRace-v0", 3)
    envs.set_opponent("greedy", envs=[1])
    assert envs.reset(seed=0)[0][:, Obs.OTHER_PRESENT].tolist() == [0, 1, 0]
    assert np.isnan(envs.cars[:, 1, 0]).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 9, 0], "entry 1 is 9"),
        ([0, 0, -1], "entry 2 is -1"),
        ([0, 2**32, 0], "entry 1 is 4294967296"),
        ([1.0, 2.0, np.nan], "not of type float64"),
        ([1, 2], r"shape \(3,\)"),
        ([[1], [2], [3]], r"shape \(3,\)"),
    ],
)
def test_bad_actions_are_refused_and_change_nothing(actions, message):
    envs = gym.make_vec("CarRaceDuel-v0", 3)
    envs.reset(seed=0)
    before = envs.cars
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert_same(envs.cars, before)


def test_other_misuse_is_refused():
    envs = gym.make_vec("CarRace-v0", 3)
    with pytest.raises(ResetNeeded):
        envs.step([0, 0, 0])
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False, True])})
    with pytest.raises(ValueError, match="bool array of shape"):
        envs.reset(options={"reset_mask": [0, 1]})
    with pytest.raises(ValueError, match="or 3, one an env"):
        envs.reset(seed=[1, 2])
    with pytest.raises(ValueError, match="seed must be a whole number"):
        envs.reset(seed=-1)
    with pytest.raises(ValueError, match="num_envs must be"):
        gym.make_vec("CarRace-v0", 0)


def test_memory_is_small_and_flat():
    early, late = memory_an_env(races=5)
    assert early < 2000
    assert late < early + 8


@pytest.mark.parametrize("options", [{}, {"pixels": 16}, {"autoreset_mode": "SameStep"}])
def test_without_a_copy_steps_share_their_observations_and_nothing_else(options):
    usual, reusing = (
        gym.make_vec("CarRace-v0", 40, max_episode_steps=9, copy=copy, **options)
        for copy in (True, False)
    )
    assert np.array_equal(usual.reset(seed=0)[0], reusing.reset(seed=0)[0])
    expected, results = [], []
    for actions in some_actions(30, 40):
        expected.append(usual.step(actions))
        results.append(reusing.step(actions))
        assert np.array_equal(results[-1][0], expected[-1][0])
    assert all(np.shares_memory(each[0], results[0][0]) for each in results)
    assert not any(np.shares_memory(each[0], expected[0][0]) for each in expected[1:])
    for kept, right in zip(results, expected, strict=True):
        np.testing.assert_equal([*kept[1:4], kept[4]["score"]], [*right[1:4], right[4]["score"]])
