"""`predict` of a compiled agent takes any form of an observation, and checks every call."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from carrace_gym import Controller, Family, Obs, load_agent, make_family


@pytest.mark.parametrize("name", ["sensible", "continuous"])
def test_one_observation_in_any_form_gives_its_action_in_a_batch(observations, name):
    agent, rows = load_agent(name), observations[::97][:40]
    expected = agent.predict(rows)[0]
    read_only = rows.copy()
    read_only.flags.writeable = False
    for form in (rows, rows.tolist(), rows.astype(float), np.asfortranarray(rows), read_only):
        assert np.array_equal(agent.predict(form)[0], expected)
        assert np.array_equal([agent.predict(row)[0] for row in form], expected)
    assert len(agent.predict(rows[:0])[0]) == 0
    assert not pickle.loads(pickle.dumps(agent))._calls  # they hold this process's addresses


@pytest.mark.parametrize("value", [np.nan, np.inf, -2e6])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_wrong_entry_is_named_at_any_call(observations, value, kind):
    agent, observation = load_agent("sensible"), observations[0].astype(kind)
    agent.predict(observation)
    observation[27] = value
    with pytest.raises(ValueError, match=r"must be finite .* at index \[27\]"):
        agent.predict(observation)
    with pytest.raises(ValueError, match=r"must have shape \(28,\)"):
        agent.predict(observation[:5])


@pytest.mark.parametrize("used", [0, 1, 17, 27])
def test_a_network_with_no_weights_for_its_last_inputs_reads_all_the_others(observations, used):
    layer = np.random.default_rng(0).normal(size=(29, 9))
    layer[used:28] = 0
    layer[max(used - 1, 0), 1:] = 0
    agent = Controller(make_family("mlp", hidden=[]), layer.ravel())
    expected = (observations @ layer[:28] + layer[28]).argmax(axis=1)
    assert np.mean(agent.predict(observations)[0] == expected) > 0.999


def test_a_family_may_just_say_that_it_has_state():
    @dataclass(frozen=True)
    class Counting(Family):
        name, has_state = "counting", True

        @staticmethod
        def drive(buffers, start, stop, genome):
            for lane in range(start, stop):
                buffers.memory[lane, 0] += 1
                buffers.action[lane] = int(buffers.memory[lane, 0])

    agent, seen = Controller(Counting()), np.zeros(len(Obs), np.float32)
    first, state = agent.predict(seen)
    assert (first, agent.predict(seen, state)[0]) == (1, 2)
