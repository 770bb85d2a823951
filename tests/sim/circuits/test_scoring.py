import dataclasses
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import RaceConfig, evaluate, load_agent, load_circuit
from carrace_gym.experiments.driving import driving
from tests.playing import CROWDED_CIRCUIT, drive, some_actions

SAMPLES = Path(__file__).parents[2] / "samples"
ENV = "CarRaceCircuit-v1"


def infos_of(env, actions):
    env.reset(seed=1)
    infos = [env.step(action)[4] for action in actions]
    return {name: np.array([info[name] for info in infos]) for name in infos[0]}


def test_a_contact_costs_three_points_and_a_fifth_of_that_a_step_and_nothing_else_differs():
    actions = some_actions(400)
    new, old = (infos_of(gym.make(f"CarRaceCircuit-v{n}"), actions) for n in (1, 0))
    contacts = (np.diff(new["wall_contact"], prepend=0) == 1).cumsum()
    assert contacts[-1] > 3
    assert np.array_equal(new["wall_contacts"], contacts)
    assert np.array_equal(new["progress"], old["score"])
    assert new["score"] == pytest.approx(
        old["score"] - 3 * contacts - 0.6 * new["wall_contact"].cumsum()
    )
    assert np.array_equal(
        infos_of(gym.make("CarRace-v0", circuit="bean"), actions)["score"], new["score"]
    )


def test_a_spec_that_was_stored_before_walls_cost_points_keeps_them_free():
    stored = dataclasses.replace(gym.spec("CarRaceCircuit-v0"), kwargs={"circuit": "bean"})
    found = infos_of(gym.make(stored), some_actions(200))
    assert found["wall_contacts"][-1] > 0
    assert np.array_equal(found["score"], found["progress"])


def test_the_flag_ends_a_race_of_laps_however_long_it_takes():
    env, lap = gym.make(ENV, laps=5), load_circuit("bean").lap_score
    info, rewards, _ = drive(env, load_agent("follower"), 0)
    assert len(rewards) > 700
    assert (info["laps"], info["wall_contacts"]) == (5, 0)
    progress = (rewards + 0.01).cumsum()
    assert progress[-2] < 5 * lap <= progress[-1] == pytest.approx(info["progress"])
    times = np.diff(np.searchsorted(progress, lap * np.arange(1, 6)), prepend=-1)
    assert (info["best_lap_steps"], info["last_lap_steps"]) == (times.min(), times[-1])
    assert gym.make_vec(ENV, laps=5).config.steps == env.spec.max_episode_steps > len(rewards)
    assert (
        len(drive(gym.make(ENV, laps=5, max_episode_steps=700), load_agent("follower"), 0)[1])
        == 700
    )
    assert RaceConfig(circuit="bean").changed(laps=5) == RaceConfig(circuit="bean", laps=5)


def test_of_two_finishers_the_faster_scores_more_and_the_first_ends_the_race():
    quick, slow = (
        evaluate(f"follower:pace={pace}", races=9, circuit="oval", laps=2) for pace in (1, 0.7)
    )
    assert (quick.steps < slow.steps).all()
    assert (quick.scores > slow.scores).all()
    duel = evaluate(
        "follower-v0:pace=0.7", "follower-v0", 9, circuit="oval", laps=2, ghost_cars=True
    )
    assert (duel.place == 2).all()
    assert (duel.laps == 1).all()


def test_a_crash_ends_the_agents_race_and_not_an_opponents():
    touches = infos_of(gym.make(ENV), [7] * 100)["wall_contact"]
    env = gym.make(ENV, end_on_crash=True)
    env.reset(seed=1)
    assert [env.step(7)[2] for _ in range(touches.argmax() + 1)] == touches[
        : touches.argmax() + 1
    ].tolist()
    result = evaluate(
        "follower:pace=0.5", "fast", 9, circuit="bean", end_on_crash=True, ghost_cars=True
    )
    assert (result.steps == 700).all()


def test_in_pettingzoo_a_crashed_car_leaves_and_the_others_race_on():
    env = carrace_gym.parallel_env(end_on_crash=True, ghost_cars=True, **CROWDED_CIRCUIT)
    env.reset(seed=0)
    while "car_0" in env.agents:
        _, _, terminated, _, infos = env.step(dict.fromkeys(env.agents, 4) | {"car_0": 6})
    assert infos["car_0"]["wall_contact"]
    assert [name for name in terminated if terminated[name]] == ["car_0"]
    wreck = env.cars[0, :2]
    assert len(env.step(dict.fromkeys(env.agents, 7))[0]) == 7
    assert np.array_equal(env.cars[0, :2], wreck)


def test_ghost_cars_drive_as_if_alone():
    alone = evaluate("follower-v0", races=30, circuit="bean", seat=1).scores.tolist()
    for ghost_cars in (True, False):
        duel = evaluate(
            "follower-v0", "follower-v0:pace=0.3", 30, circuit="bean", seat=1, ghost_cars=ghost_cars
        )
        assert (duel.scores.tolist() == alone) == ghost_cars


def test_a_reset_chooses_the_circuit_for_one_race():
    env = gym.make(ENV, circuit=["oval", "bean"])
    for name in ("bean", "serpent:scale=1.5"):
        seen = env.reset(seed=3, options={"circuit": name})[0]
        assert np.array_equal(seen, gym.make(ENV, circuit=name).reset(seed=3)[0])
        assert env.unwrapped.circuit == load_circuit(name)
    env.reset()
    assert env.unwrapped.circuit.name in ("oval", "bean")


def test_an_env_senses_what_its_opponent_needs_and_shows_the_learner_its_own():
    result = evaluate("follower", "racer", 1, circuit="bean")
    env = gym.make(ENV, opponent="racer")
    info, _, observations = drive(env, load_agent("follower"), int(result.seeds[0]))
    assert (info["score"], info["opponent_score"]) == (result.scores[0], result.opponent_scores[0])
    assert observations.shape[1:] == env.observation_space.shape == (32,)
    envs = gym.make_vec(ENV, 5, opponent="racer")
    assert np.array_equal(envs.reset(seed=int(result.seeds[0]))[0][0], observations[0])


def test_racer_is_far_quicker_than_follower_and_clean_where_a_driver_for_free_walls_is_not():
    found = {
        name: driving(name, None, 60, 0, circuit="generated-2000..2029")
        for name in ("racer", "follower", "fast")
    }
    assert found["racer"]["progress"] > 1.25 * found["follower"]["progress"]
    assert found["racer"]["contacts"] < 0.4 < 4 < found["fast"]["contacts"]
    assert found["racer"]["stuck"] == 0

    assert (
        driving(
            "follower:pace=0",
            None,
            2,
            0,
            circuit="oval",
            physics={"drag": 1, "engine": 1, "mass": 40},
        )["stuck"]
        == 1
    )


def test_racer_overtakes_a_slower_car():
    race = {"circuit": ["oval", "bean", "eight", "horseshoe", "serpent"], "seat": 1}
    result = carrace_gym.evaluate("racer", "follower:pace=0.6", 64, **race)
    assert np.mean(result.place == 1) > 0.9


def test_racer_gets_away_again_in_a_crowd_where_the_released_one_needed_its_script():
    helped = carrace_gym.load_agent(SAMPLES / "0.3/agent-rescued.json")
    agents = "racer", helped, carrace_gym.load_agent(helped, family="mlp")
    race = {"circuit": "generated-1000..1015", "num_cars": 8, "seat": "random"}
    *others, alone = (driving(each, each, 64, 0, **race)["stuck"] for each in agents)
    assert max(others) < 0.02 < 0.06 < alone


def test_racer_keeps_most_of_its_pace_among_obstacles():
    alone, among = (
        driving("racer", None, 64, 0, circuit="generated-1000..1015", obstacles=count)["progress"]
        for count in (0, 6)
    )
    assert 0.75 * alone < among < alone
