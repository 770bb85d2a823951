import json

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import RaceConfig, balance, evaluate, habits, load_agent, target_habits
from carrace_gym.cli import main
from carrace_gym.human import game
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.profiles import PROFILE, Profile
from tests.playing import drive


@pytest.mark.parametrize(
    "player", ["heuristic:speed_limit=3", "h2l", "predictive-fast", "tactical"]
)
def test_it_matches_anyone_without_crawling(player):
    summary = balance("rival", player, 500, seed=1).summary()
    assert summary["within"][4] > 0.92
    assert 0.4 < summary["won_of_decided"] < 0.6
    assert summary["drawn"] < 0.17
    assert summary["crawl"][0] < 0.1


def test_against_his_like_it_uses_the_keys_as_the_thesis_player_does():
    found = habits("rival", 100, opponent="h2l").mean()
    assert found.errors(target_habits())[1] < 20_000


@pytest.mark.parametrize(("best", "race"), [("champion", {}), ("racer", {"circuit": "bean"})])
def test_the_ladder_rises_to_the_best_agent(best, race):
    scores = [
        evaluate(f"rival:skill={skill}", races=32, **race).scores for skill in (0, 0.3, 0.6, 1)
    ]
    assert np.all(np.diff(np.mean(scores, axis=1)) > 1)
    assert scores[-1].tolist() == evaluate(best, races=32, **race).scores.tolist()


@pytest.mark.parametrize("race", [{}, {"circuit": "oval", "road_points": 9, "nearest_cars": 2}])
def test_a_race_is_the_same_in_a_batch_and_step_by_step(race):
    opponent = "follower" if race else "sensible"
    result = evaluate("rival", opponent, 6, **race)
    env = gym.make("CarRaceCircuit-v1" if race else "CarRace-v0", opponent=opponent, **race)
    assert drive(env, load_agent("rival"), int(result.seeds[5]))[0]["score"] == result.scores[5]


def test_on_a_circuit_it_stays_with_a_slow_player_and_a_fast_one():
    for player in ("follower:pace=0.6", "follower"):
        result = evaluate("rival", player, 20, circuit="oval", seat="random", wall_penalty=0)
        assert np.median(np.abs(result.scores - result.opponent_scores)) < 3.5


def raced(profile, player, seed):
    drivers = [Driver(name, load_agent(name)) for name in (player, "rival")]
    race = profile.recall(LiveRace(RaceConfig(max_episode_steps=400), seed, drivers)).finish()
    profile.remember(race)
    return race


def test_a_profile_keeps_each_players_level_from_day_to_day(tmp_path):
    levels = {}
    for player in ("heuristic:speed_limit=3", "ppo"):
        file = tmp_path / f"{player[:3]}.json"
        for seed in range(4):
            last = raced(Profile(file), player, seed)
        assert last.actions != raced(Profile(), player, 3).actions
        levels[player] = json.loads(file.read_text())["opponents"]["rival, field"]["level"]
    assert levels["heuristic:speed_limit=3"] + 0.15 < levels["ppo"]


def test_play_keeps_the_profile(tmp_path, monkeypatch):
    def one_race(races, on_finish):
        race = next(races)()
        while not race.finished:
            race.step([4])
        on_finish(race)

    monkeypatch.setattr(game, "show_races", one_race)
    file, evidence = tmp_path / "me.json", []
    for _ in range(2):
        assert main(["play", "rival", "--seed", "0", "--profile", str(file)]) == 0
        evidence.append(Profile(file).opponents["rival, field"]["evidence"])
    assert 0 < evidence[0] < evidence[1]
    assert main(["play", "greedy", "--profile", str(file)]) != 0


@pytest.mark.parametrize(
    "text",
    [
        "my notes",
        '{"format": "carrace-gym agent"}',
        PROFILE.text({"opponents": {"a": {"level": "x"}}}),
    ],
)
def test_another_file_is_refused_and_left_as_it_is(tmp_path, text):
    (file := tmp_path / "me.json").write_text(text)
    with pytest.raises(ValueError, match="Cannot load the profile file"):
        Profile(file)
    assert file.read_text() == text
