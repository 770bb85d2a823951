import collections
import itertools

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import evaluate, habits, load_agent, target_habits
from carrace_gym.evaluation.habits import HUMAN, Habits, habits_of_actions
from carrace_gym.papers.humanlike.plots import keyboard_layout
from tests.playing import Forgetful, drive


def test_the_evaluator_counts_what_the_agent_does_in_the_env():
    agent, counted = load_agent("ppo"), habits("ppo", races=40, opponent="sensible", threads=2)
    seeds = evaluate("ppo", "sensible", races=40).seeds
    for race in (0, 39):
        info, _, observations = drive(gym.make("CarRaceDuel-v0"), agent, int(seeds[race]))
        actions = agent.predict(observations[:-1])[0].tolist()
        pairs = collections.Counter(itertools.pairwise(actions))
        assert counted.score[race] == info["score"]
        assert counted.histo1[race].tolist() == [actions.count(action) for action in range(9)]
        assert counted.histo2[race].tolist() == [[pairs[a, b] for b in range(9)] for a in range(9)]
        assert np.array_equal(habits_of_actions([0], [actions]).histo2[0], counted.histo2[race])


def test_python_agents_count_too_and_other_lengths_scale_to_1000_steps():
    found = habits(Forgetful(), races=3, max_episode_steps=21).mean()
    np.testing.assert_allclose(found.histo1, [0] * 6 + [1000 / 3] * 3)
    assert found.histo2.sum() == pytest.approx(999)


def test_the_human_figures_are_the_published_ones():
    tracks = [HUMAN[f"human-{number}"] for number in range(1, 6)]
    assert [float(track.score) for track in tracks] == [17.8, 15, 15.8, 16, 17.8]
    assert target_habits().histo1.sum() == pytest.approx(1000)
    assert target_habits().histo2.sum() == pytest.approx(999)
    # How far one track lies from the mean of the other four.
    errors = [track.errors(target_habits())[1] * (5 / 4) ** 2 for track in tracks]
    assert (round(min(errors)), round(max(errors))) == (3832, 17_079)
    with pytest.raises(ValueError, match=r"shape \(9, 9\)"):
        target_habits({"score": 1, "histo1": [0] * 9, "histo2": [0] * 9})


def test_the_layout_is_that_of_figures_6_2_and_6_3():
    first, second = keyboard_layout(Habits(0, np.arange(9), np.arange(81).reshape(9, 9)))
    assert first.tolist() == [[6, 7, 8], [3, 4, 5], [0, 1, 2]]
    assert second[0, 5] == 9 * 7 + 8  # the thesis's example: forward, then forward right
