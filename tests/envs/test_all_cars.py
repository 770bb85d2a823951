import numpy as np
import pytest

import carrace_gym
from tests.playing import some_actions


def spun(before, after):
    return abs(after.angular_velocity) > 0.2


RACES = {
    "noise by seat": {"noise": [[0.1] * 8, None]},
    "cars that drop out": {"end_when": spun, "frame_skip": 2, "actions": "continuous"},
    "circuit": {"env": "CarRaceCircuit-v2", "end_on_crash": True},
    "obstacles": {"env": "CarRaceCircuit-v2", "obstacles": (2, 6), "scattered_starts": 0.5},
    "pixels": {"pixels": {"size": 16, "sensors": True}},
}


def of_car(values, *place):
    if isinstance(values, dict):
        return {name: each[place] for name, each in values.items() if not name.startswith("_")}
    return values[place]


@pytest.mark.parametrize("name", RACES)
def test_each_race_is_that_of_the_pettingzoo_env(name):
    options = RACES[name] | {"max_episode_steps": 40}
    envs, actions = carrace_gym.parallel_vec_env(35, **options), some_actions(100, 35, 2)
    first = envs.reset(seed=5)[0]
    steps = [envs.step(each) for each in actions]
    assert first in envs.observation_space
    for race in (0, 34):
        env, restarts = carrace_gym.parallel_env(**options), 0
        np.testing.assert_equal(env.reset(seed=5 + race)[0]["car_1"], of_car(first, race, 1))
        for chosen, together in zip(actions[:, race], steps, strict=True):
            if env.agents:
                alone = env.step(dict(zip(env.possible_agents, chosen, strict=True)))
            else:
                alone, restarts = env.reset()[:1], restarts + 1
            for car, agent in enumerate(env.possible_agents):
                if agent not in alone[0]:
                    assert [each[race, car] for each in together[1:4]] == [0, True, False]
                    continue
                if len(alone) > 1:
                    alone[-1][agent].pop("TimeLimit.truncated", None)
                for own, all_cars in zip(alone, together, strict=False):
                    np.testing.assert_equal(own[agent], of_car(all_cars, race, car))
        assert restarts >= 2


def test_a_race_that_begins_again_in_the_same_step_reports_how_it_ended():
    later, at_once = (
        carrace_gym.parallel_vec_env(3, max_episode_steps=5, autoreset_mode=mode)
        for mode in ("NextStep", "SameStep")
    )
    later.reset(seed=0), at_once.reset(seed=0)
    for actions in some_actions(5, 3, 2):
        last, (start, *_, info) = later.step(actions), at_once.step(actions)
    np.testing.assert_array_equal(np.stack(info["final_obs"]), last[0])
    np.testing.assert_array_equal(info["final_info"]["place"], last[4]["place"])
    np.testing.assert_array_equal(start, later.step(actions)[0])


def test_it_refuses_opponents_seats_and_actions_of_another_shape():
    envs = carrace_gym.parallel_vec_env(3)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=r"shape \(3, 2\), with the axes"):
        envs.step(np.full((2, 3), 7))
    with pytest.raises(ValueError, match=r"Action \[0, 1\] must be"):
        envs.step([[7, 9], [7, 7], [7, 7]])
    with pytest.raises(TypeError, match="opponent"):
        carrace_gym.parallel_vec_env(3, opponent="greedy")
    with pytest.raises(AttributeError, match="no opponent"):
        envs.set_opponent("sensible")
    with pytest.raises(ValueError, match="no other seat"):
        carrace_gym.parallel_vec_env(3, seat=1)


def test_self_play_among_the_baselines_learns_to_drive():
    from baselines.self_play import self_play

    agent = carrace_gym.from_torch(self_play(updates=25))
    assert carrace_gym.evaluate(agent, races=20).scores.mean() > 8  # an untrained one scores 0
