import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import Controller, Obs, load_agent, make_family
from carrace_gym.rollout.rollout import Rollout
from tests.playing import play, some_actions


@pytest.mark.parametrize("count", [1, 39])
def test_it_is_its_network_shown_the_next_waypoint_while_the_other_car_is_nearer(count):
    network = Controller(
        make_family("mlp", hidden=[16], symmetric=True), load_agent("evolved").genome[:-10]
    )
    family = make_family("yielding")
    agent = Controller(family, family.adopted(network.family, network.genome))
    envs = gym.make_vec("CarRaceDuel-v0", count)
    envs.reset(seed=0)
    seen = np.concatenate(play(envs, some_actions(300, count))[0])
    shown, waits = seen.copy(), seen[:, Obs.OTHER_TO_WAYPOINT] < seen[:, Obs.WAYPOINT_DISTANCE]
    current, following = (slice(at, at + 4) for at in (Obs.WAYPOINT_DISTANCE, Obs.NEXT_DISTANCE))
    shown[waits, current] = seen[waits, following]
    assert np.array_equal(agent.predict(seen)[0], network.predict(shown)[0])
    assert not np.array_equal(agent.predict(seen)[0], network.predict(seen)[0])


def test_it_leaves_its_observation_as_it_found_it():
    envs, agent = gym.make_vec("CarRaceDuel-v0", 5), load_agent("evolved")
    seen = envs.reset(seed=0)[0]
    batch = Rollout(envs.config, 5)
    batch.start(envs.race_seeds, [agent] * 5, [load_agent("sensible")] * 5)
    for _ in range(200):
        batch.choose(0)
        assert np.array_equal(batch.observe(), seen)
        batch.step()
        seen = envs.step(agent.predict(seen)[0])[0]
