"""What the docs promise of the bundled drivers, on a few races."""

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import evaluate, load_agent
from carrace_gym.experiments.driving import driving
from carrace_gym.experiments.lap_search import fastest_lap


@pytest.mark.parametrize("circuit", ["serpent", "generated-3000..3015", "street-3000..3015"])
@pytest.mark.parametrize("cars", [1, 8])
def test_follower_laps_cleanly_alone_and_in_a_crowd(circuit, cars):
    race = {"circuit": circuit, "num_cars": max(cars, 2), "seat": "random"}
    found = driving("follower", "follower" if cars > 1 else None, 32, 7, **race)
    assert found["progress"] > 20
    assert found["contacts"] < 0.5
    assert found["stuck"] < 0.05


@pytest.mark.parametrize("circuit", ["serpent", "bean"])
@pytest.mark.parametrize(("driver", "share"), [("follower", 0.95), ("racer", 0.9)])
def test_a_driver_frees_itself_from_most_places_and_headings(driver, share, circuit):
    envs = gym.make_vec("CarRaceCircuit-v2", 64, circuit=circuit, scattered_starts=True)
    agent = load_agent(driver)
    seen, _ = envs.reset(seed=0)
    for _ in range(400):
        seen, *_, infos = envs.step(agent.predict(seen)[0])
    assert (infos["progress"] > 5).mean() > share


def test_follower_gets_round_a_parked_car():
    assert driving("follower", "aimless", 32, 7, circuit="bean", seat=1)["progress"] > 25


@pytest.mark.parametrize(
    "idler", ["aimless", "aimless:speed=3:steer=1", "aimless:speed=5", "aimless:speed=20", "random"]
)
def test_champion_does_not_wait_for_a_car_that_does_not_race(idler):
    assert evaluate("champion", idler, 200, seat="random").score.mean > 24


def test_duelist_beats_champion_and_keeps_racing_against_itself():
    won, _, _ = evaluate("duelist", "champion", 200, seat="random").outcomes
    assert won > 150
    assert evaluate("duelist", "duelist", 100).score.mean > 15


def test_rival_at_a_high_skill_is_not_put_off_by_a_car_that_drives_away():
    alone, beside = (evaluate("rival:skill=0.8", each, 100) for each in (None, "aimless:speed=16"))
    assert beside.score.mean > alone.score.mean - 2


def test_an_aimless_car_is_parked_or_circles_at_its_speed():
    env = gym.make("CarRace-v0")
    seen, _ = env.reset(seed=0)
    assert load_agent("aimless").predict(seen)[0] == 4
    agent, speeds = load_agent("aimless:speed=2:steer=-1"), []
    for _ in range(200):
        seen = env.step(agent.predict(seen)[0])[0]
        speeds.append(10 * seen[0])
    assert np.mean(speeds[50:]) == pytest.approx(2, abs=0.3)
    assert np.hypot(*(env.unwrapped.cars[0, :2] - [200, 180])) < 100


def test_the_reference_lap_is_clean_in_the_env_and_beats_the_script():
    rough, actions = (fastest_lap("oval", 3, 400, radii) for radii in ((), (4.0, 3.0)))
    env = gym.make("CarRaceCircuit-v2", circuit="oval", laps=1)
    env.reset(seed=3)
    *before, (_, _, terminated, _, info) = map(env.step, actions)
    assert terminated
    assert not any(step[2] for step in before)
    assert (info["wall_contacts"], info["last_lap_steps"]) == (0, len(actions))
    assert len(actions) < len(rough) < evaluate("follower", circuit="oval", laps=1).steps.min()
