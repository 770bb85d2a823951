import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import Controller, Obs, Readings, balance, load_agent, make_family
from carrace_gym.papers.adaptive.experiments import RING_STAND_INS
from carrace_gym.papers.adaptive.repertoire import BEHAVIOURS
from tests.playing import drive

STAND_INS = ("heuristic", "neural9", "reverse", "predictive-slow", "predictive-fast")
FAR_CAR = [900, 900, 0, 0, 0, 0]


def view(own, other=FAR_CAR, waypoints=((200, 0), (0, 300))):
    env = gym.make("CarRaceDuel-v0")
    return env.reset(options={"cars": [own, other], "waypoints": waypoints})[0]


def with_flag(observation, flag):
    flagged = observation.copy()
    flagged[..., flag] = 1
    return flagged


def actions_of(behaviours, *observations):
    agent, state, actions = load_agent("full", behaviours=behaviours), None, []
    for observation in observations:
        action, state = agent.predict(observation, state)
        actions.append(int(action))
    return actions


@pytest.mark.parametrize(
    ("behaviour", "situation", "off", "on"),
    [
        # Fast, and close to the waypoint: brake.
        ("speed_regulation", ([175, 1, 6.9, 0, 0, 0],), 6, 0),
        # The waypoint is behind: back up to it.
        ("reversing", ([300, 5, 0, 0, 0, 0],), 6, 0),
        # Rolling backward, with the waypoint ahead on the left: steer right.
        ("switch_compensation", ([0, 50, -3, 0, 0, 0],), 6, 8),
        # The other car will be first: turn to the next waypoint, on the right.
        ("prediction", ([0, 50, 0, 0, 0, 0], [170, 0, 3, 0, 0, 0]), 6, 8),
        # The other car is closing from behind on the right: move across.
        ("blocking", ([50, 1, 5, 0, 0, 0], [20, 40, 6, 0, 0, 0]), 6, 8),
    ],
)
def test_each_behaviour_does_what_the_thesis_says(behaviour, situation, off, on):
    seen = view(*situation)
    assert actions_of([], seen) + actions_of([behaviour], seen) == [off, on]


def test_tight_turning_pulses_the_throttle():
    seen = [view([200, 40, 4, 0, 0, 0])] * 8
    assert actions_of([], *seen) == [6] * 8
    assert actions_of(["tight_turning"], *seen) == [6, 3, 3, 3] * 2


def test_time_wasting_needs_a_lead_and_does_not_last():
    seen = view([160, 1, 0, 0, 0, 0])
    assert actions_of(["time_wasting"], seen) == [6]
    leading = actions_of(["time_wasting"], with_flag(seen, Obs.SCORED), *[seen] * 70)
    assert leading == [4] * 60 + [6] * 11


@pytest.mark.parametrize("won", [True, False])
@pytest.mark.parametrize("name", ["auc", "adc"])
def test_genes_move_by_the_learning_rate_as_often_as_the_result_was_a_surprise(name, won):
    agent = load_agent(name, learning_rate=0.01, mutation_rate=0)
    # This car is three times as far from the waypoint as the other, and faces away from it.
    seen = np.tile(
        view([500, 1, 0, 0, 0, 0], [100, 0, 0, 0, 0, 0], [(200, 0), (200, 1)]), (4000, 1)
    )
    actions, before = agent.predict(seen)
    _, after = agent.predict(with_flag(seen, Obs.SCORED if won else Obs.OTHER_SCORED), before)
    old, new = (agent.family.learned(state["memory"]) for state in (before, after))
    reversed_ = actions < 3
    assert np.corrcoef(reversed_, old["win: reversing"])[0, 1] > 0.5
    changed = "lose" if name == "adc" and not won else "win"
    for gene in old:
        inside = np.abs(old[gene] - 0.5) < 0.48
        moves = (new[gene] - old[gene])[inside]
        expected = (0.75 if won else 0.25) if gene.startswith(changed) else 0
        assert np.mean(np.abs(moves) > 1e-4) == pytest.approx(expected, abs=0.03)
        assert 0 <= new[gene].min() <= new[gene].max() <= 1
    moves = new[f"{changed}: reversing"] - old[f"{changed}: reversing"]
    credited = np.where(reversed_, 0.01, -0.01) * (-1 if name == "auc" and not won else 1)
    moved = (np.abs(moves) > 1e-4) & (np.abs(old[f"{changed}: reversing"] - 0.5) < 0.48)
    np.testing.assert_allclose(moves[moved], credited[moved], atol=1e-6)


@pytest.mark.parametrize(("name", "source", "sign"), [("auc", "win", -1), ("adc", "lose", 1)])
def test_in_the_lead_it_uses_its_losing_strategy(name, source, sign):
    agent = load_agent(name, learning_rate=0, mutation_rate=0)
    seen = np.tile(with_flag(view([500, 1, 0, 0, 0, 0]), Obs.SCORED), (2000, 1))
    actions, state = agent.predict(seen)
    chances = agent.family.learned(state["memory"])[f"{source}: reversing"]
    assert sign * np.corrcoef(actions < 3, chances)[0, 1] > 0.5


def test_mutation_is_gaussian_with_the_given_deviation():
    agent, seen = (
        load_agent("adc:learning_rate=0:mutation_rate=0.02"),
        np.tile(view(FAR_CAR), (3000, 1)),
    )
    _, before = agent.predict(seen)
    _, after = agent.predict(with_flag(seen, Obs.SCORED), before)
    old, new = (agent.family.learned(state["memory"]) for state in (before, after))
    assert len(old) == 2 * len(BEHAVIOURS)
    assert [np.std(new[gene] - old[gene]) for gene in old] == pytest.approx([0.02] * 14, rel=0.08)


def test_the_heuristic_follows_its_three_genes(observations):
    seen = Readings(observations)
    drives = np.select([seen.speed < 4, seen.speed > 6], [2, 0], 1)
    steers = np.select([seen.waypoint_angle > 0.2, seen.waypoint_angle < -0.2], [0, 2], 1)
    actions, _ = Controller(make_family("heuristic"), [5, -1, 0.2]).predict(observations)
    assert np.array_equal(actions, 3 * drives + steers)


def test_neural9_is_the_network_of_the_thesis(observations):
    seen, genome = Readings(observations), np.random.default_rng(1).normal(0, 0.5, 77)
    values = np.c_[
        *(seen.orientation, seen.other_orientation, seen.speed),
        *(seen.waypoint_angle, seen.waypoint_distance, seen.next_angle, seen.next_distance),
        *(seen.other_angle, seen.other_distance),
    ]
    for layer in (genome[:60].reshape(6, 10), genome[60:74].reshape(2, 7)):
        values = np.tanh(values @ layer[:, :-1].T + layer[:, -1])
    lows, highs = [-abs(genome[74]), genome[75]], [abs(genome[74]), genome[76]]
    steers, drives = np.select([values < lows, values > highs], [0, 2], 1).T
    actions, _ = Controller(make_family("neural9"), genome).predict(observations)
    assert np.mean(actions == 3 * drives + steers) > 0.998


@pytest.mark.parametrize("player", STAND_INS)
def test_full_beats_each_stand_in_and_the_adaptive_ones_stay_close(player):
    assert balance("full", player, 2000, seed=1).summary()["won"] > 0.74
    for name in ("auc", "adc"):
        assert balance(name, player, 2000, seed=1).summary()["within"][4] > 0.7


def test_balance_counts_what_the_env_shows():
    series = balance("random", "rival", races=4, seed=3)
    crawl = 0
    for race, seed in enumerate(series.result.seeds.tolist()):
        env = gym.make("CarRaceDuel-v0", opponent="rival", seat=race % 2)
        info, _, observations = drive(env, load_agent("random"), seed, seat=race % 2)
        assert info["score"] - info["opponent_score"] == series.gaps[race]
        seen = Readings(observations[1:])
        away = np.minimum(seen.waypoint_distance, seen.next_distance) * 565 > 40
        crawl += np.mean(away & (np.abs(seen.speed) < 1.5)) / 4
    summary = series.summary()
    assert summary["crawl"][0] == pytest.approx(crawl)
    assert summary["within"][3] == np.mean(np.abs(series.gaps) <= 3)
    assert summary["win_gap"]["mean"] == summary["won"] - summary["lost"]
    assert sum(
        bar["mean_place"] * bar["races"] for bar in summary["distribution"]
    ) == pytest.approx(2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("auc:learning_rate=2", "from 0 to 1"),
        ("auc:rate=0.1", "Unknown adaptive setting"),
        ("auc:0.1", "KEY=VALUE"),
        ("full:behaviours=['blocks']", "Did you mean 'blocking'"),
    ],
)
def test_bad_settings_are_refused(name, message):
    with pytest.raises(ValueError, match=message):
        load_agent(name)


@pytest.mark.parametrize("player", RING_STAND_INS)
def test_carrying_the_lead_evens_the_wins_out(player):
    series = balance("auc-carried", player, 2000, seed=1, series=50, rules="ring")
    assert abs(series.summary()["win_gap"]["mean"]) < 0.08


def test_a_series_is_one_agent_whose_lead_goes_on():
    series, agent = balance("auc-carried", "greedy", 6, series=3), load_agent("auc-carried")
    slot = agent.family.carried["lead"]
    for first in range(2):
        lead = 0
        for turn, race in enumerate(range(first, 6, 2)):
            seed, seat = int(series.result.seeds[race]), (first + turn) % 2
            env = gym.make("CarRaceDuel-v0", opponent="greedy", seat=seat)
            (obs, _), state = env.reset(seed=seed), agent.initial_state(seed, seat)
            state["memory"][0, slot] = lead
            for _ in range(1000):
                action, state = agent.predict(obs, state)
                obs, *_, info = env.step(action)
            assert info["score"] - info["opponent_score"] == series.gaps[race]
            lead = state["memory"][0, slot]


def test_a_series_changes_nothing_for_agents_that_carry_nothing():
    alone, in_series = (balance("auc", "greedy", 12, seat=0, series=n).gaps for n in (1, 4))
    assert alone.tolist() == in_series.tolist()
    with pytest.raises(ValueError, match="multiple of series"):
        balance("auc", "greedy", 10, series=4)
