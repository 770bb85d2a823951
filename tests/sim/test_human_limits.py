import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import carrace_gym
from tests.playing import assert_same, play


def plainly_limited(actions, delay, hold):
    arriving = np.array([4] * delay + actions)[: len(actions)]
    controls = []
    for wanted in divmod(arriving, 3):
        now, changed_at, held = 1, -hold, []
        for step, value in enumerate(wanted):
            if value != now and step - changed_at >= hold:
                now, changed_at = value, step
            held.append(now)
        controls.append(np.array(held))
    return 3 * controls[0] + controls[1]


@given(st.lists(st.integers(0, 8), min_size=30, max_size=90), st.integers(0, 20), st.integers(1, 9))
def test_limits_delay_and_hold_the_keys_and_end_with_the_race(actions, delay, hold):
    limited = gym.make("CarRaceDuel-v0", reaction_delay=delay, key_hold=hold)
    free = gym.make("CarRaceDuel-v0")
    for _ in range(2):
        for env in (limited, free):
            env.reset(seed=0)
        assert_same(play(limited, actions), play(free, plainly_limited(actions, delay, hold)))


def test_every_shell_has_them_and_a_snapshot_keeps_what_is_pending():
    envs = gym.make_vec("CarRace-v0", 2, reaction_delay=2)
    envs.reset(seed=0)
    envs.step([7, 1])
    snapshot = envs.snapshot()
    for _ in range(2):
        assert np.sign(play(envs, [[4, 4]] * 2)[0][:, :, 0]).tolist() == [[0, 0], [1, -1]]
        envs.restore(snapshot)
    both = carrace_gym.parallel_env(reaction_delay=1)
    both.reset()
    speeds = [(both.step({"car_0": 7, "car_1": 7}), both.cars[:, 2].tolist())[1] for _ in range(2)]
    assert speeds == [[0, 0], [0.4, -0.4]]
    with pytest.raises(ValueError, match="from 0 to 20"):
        gym.make("CarRace-v0", reaction_delay=21)
