"""CarRaceCircuit-v2: its observation and its reward, and where it is the default."""

import json

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import RaceConfig, Readings, compare, evaluate, load_agent
from carrace_gym.cli import main
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io import migrations
from carrace_gym.learn.settings import training_from
from tests.playing import drive, some_actions

OLD, USUAL = "CarRaceCircuit-v1", "CarRaceCircuit-v2"
SHORT_RUN = {"steps": 1, "n_envs": 32, "curve_points": 1, "curve_races": 8}


def test_it_has_the_races_of_v1_and_the_observation_of_racer():
    old, usual = (gym.make(each, opponent="follower") for each in (OLD, USUAL))
    assert load_agent("racer").family.layouts == (usual.unwrapped.config.layout,)
    old.reset(seed=4), usual.reset(seed=4)
    for action in some_actions(300):
        (short, *_, info), (seen, *_, same) = old.step(action), usual.step(action)
        assert np.array_equal(seen[:32], short)
        assert info == same
    assert Readings(seen).road_points.shape == (9, 3)
    assert load_agent("careful").predict(seen)[0] == load_agent("careful").predict(short)[0]
    assert carrace_gym.parallel_env(env=USUAL).observation_space("car_0") == usual.observation_space


def test_its_shaping_adds_nothing_over_a_race_but_the_change_from_its_start_to_its_end():
    env, agent = gym.make(USUAL, reward="lapping:crawl_cost=0"), load_agent("follower")
    seen, total = [env.reset(seed=0)[0]], 0.0
    for _ in range(700):
        obs, reward, _, _, info = env.step(agent.predict(seen[-1])[0])
        seen, total = [seen[0], obs], total + reward
    cars = Readings(np.array(seen))
    course = np.arctan2(cars.speed_left, cars.speed) - cars.track_angle
    along = np.hypot(cars.speed, cars.speed_left) * np.cos(course)
    (gained,) = np.diff(0.1 * along - 0.5 * abs(cars.track_angle))
    assert info["wall_contacts"] == 0
    assert total == pytest.approx(info["score"] + gained, abs=1e-3)


@pytest.mark.parametrize(
    ("speed", "reward", "share"),
    [
        (1, "lapping", 0.03),
        (4, "lapping", 0.25),
        (9, "lapping", 1),
        (1, "lapping:training_done=1", 1),
    ],
)
def test_a_wall_costs_more_at_speed_and_in_full_by_the_end_of_a_run(speed, reward, share):
    def first_step(wall_penalty):
        env = gym.make(USUAL, circuit="horseshoe", reward=reward, wall_penalty=wall_penalty)
        y = env.unwrapped.config.circuits[0].left[0, 1] + 10.5
        env.reset(seed=0, options={"cars": [[150, y, 0, -speed, -np.pi / 2, 0]]})
        return env.step(7)[1]

    assert first_step(0) - first_step(3) == pytest.approx(share * 3.6, rel=1e-4)


def by_the_road(seen):
    return 6 if seen.road_points[:2, 1].sum() > 0 else 8


def test_an_agent_that_takes_any_observation_gets_the_usual_one_unless_the_race_says_otherwise():
    result = evaluate(by_the_road, races=1, circuit="bean")
    info = drive(gym.make(USUAL), load_agent(by_the_road), int(result.seeds[0]))[0]
    assert result.scores[0] == info["score"]
    assert evaluate(by_the_road, races=1, env=OLD).scores[0] != info["score"]
    family = carrace_gym.make_family("mlp", hidden=[], readings="circuit-5+road-3+physics")
    other = carrace_gym.Controller(family, np.zeros(family.genes))
    standings = compare({"mine": by_the_road, "other": other}, 1, circuit="bean")
    assert {each.name: each.results["solo"].scores[0] for each in standings}["mine"] == info[
        "score"
    ]


def test_a_new_run_uses_it_and_a_config_or_a_stored_run_keeps_its_own():
    def made_of(run):
        return len(run.config.layout.entries), run.config.function("reward").name

    assert made_of(training_from({"circuit": "oval"})) == (69, "lapping")
    assert evolution_from({"circuit": "oval"}).objectives == ("score",)
    assert made_of(training_from({"config": RaceConfig(circuit="oval")})) == (32, "dense")
    assert made_of(training_from({"env": gym.make(OLD)})) == (32, "dense")
    assert made_of(training_from({"env": gym.make(USUAL)})) == (69, "lapping")
    stored = {"opponents": ["solo", "builtin:follower:pace=0.5", "follower.json"]}
    moved = migrations.run_settings(stored)["opponents"]
    assert moved == ["solo", "builtin:follower-v0:pace=0.5", "follower.json"]


def test_a_run_on_few_circuits_ends_with_its_score_on_unseen_ones(tmp_path, capsys):
    changes = [word for k, each in SHORT_RUN.items() for word in ("--set", f"{k}={each}")]
    main(["train", "--circuit", "oval", "generated-1000", "--out", str(tmp_path / "few"), *changes])
    scores = json.loads((tmp_path / "few/agent.json").read_text())["made"]["generalisation"]
    unseen = evaluate(tmp_path / "few", races=8, circuit="generated-1001..1019").score.mean
    assert scores["unseen"] == unseen != scores["trained_on"]
    assert f"{unseen:.1f} on circuits that it never saw" in capsys.readouterr().out
    many = carrace_gym.run_training(tmp_path / "many", SHORT_RUN | {"circuit": "generated-0..19"})
    assert "generalisation" not in many.made
