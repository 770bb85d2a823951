import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import evaluate, habits
from tests.playing import assert_same, play, some_actions


@pytest.mark.parametrize("options", [{}, {"reaction_delay": 3, "key_hold": 4}, {"circuit": "bean"}])
def test_the_keys_are_the_ends_and_middles_of_the_sticks(options):
    keys, results = some_actions(200, 40), []
    sticks = np.stack(np.divmod(keys, 3), axis=-1) - 1.0
    for kind, actions in (
        ("discrete", keys),
        *(("continuous", a) for a in (keys, sticks, 7 * sticks)),
    ):
        envs = gym.make_vec("CarRace-v0", 40, actions=kind, opponent="random", **options)
        envs.reset(seed=0)
        results.append([*play(envs, actions), envs.cars])
    for result in results[1:]:
        assert_same(results[0], result)


@pytest.mark.parametrize(("drive", "speed"), [(0.25, 0.25 * 4 / 0.2), (-0.5, -0.5 * 2 / 0.2)])
def test_the_steady_speed_goes_with_the_pedal(drive, speed):
    env = gym.make("CarRaceContinuous-v0")
    env.reset(seed=0)
    play(env, [(drive, 0)] * 900)
    assert env.unwrapped.cars[0, 2] == pytest.approx(speed)


def test_half_lock_turns_half_as_sharply_and_to_the_right():
    env = gym.make("CarRaceContinuous-v0")
    env.reset(seed=0)
    speed, _, spin = play(env, [(0.05, 0.5)] * 900)[0][-1, :3]
    assert spin == pytest.approx(10 * speed / 50, rel=1e-3)


@pytest.mark.parametrize("action", [[np.nan, 0], [0, np.inf], [1, 2, 3], 0.5, ["1", "0"], None, 9])
def test_a_wrong_action_is_refused_and_moves_nothing(action):
    env, envs = gym.make("CarRaceContinuous-v0").unwrapped, gym.make_vec("CarRaceContinuous-v0", 3)
    for each, wrong in ((env, action), (envs, [action] * 3)):
        each.reset(seed=0)
        each.step(np.ones(each.action_space.shape))
        before = each.cars
        with pytest.raises(ValueError, match="must"):
            each.step(wrong)
        assert np.array_equal(each.cars, before)


def test_a_function_may_give_sticks_only_where_the_race_has_them():
    def by_keys(seen):
        return 6 if seen.waypoint_angle > 0 else 8

    def by_sticks(seen):
        return 0.9999999999, -1 if seen.waypoint_angle > 0 else 1

    race = {"races": 2, "max_episode_steps": 300}
    own, theirs = habits(by_sticks, actions="continuous", **race), habits(by_keys, **race)
    assert own.plain() == theirs.plain()
    with pytest.raises(ValueError, match='needs actions="continuous"'):
        evaluate(by_sticks, **race)
