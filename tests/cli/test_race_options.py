"""Many cars, continuous controls, physics and laps, in the verbs."""

import numpy as np
from PIL import Image

from carrace_gym import evaluate, load_recordings
from carrace_gym.sim.pixels.scene import CAR_COLOURS

CROWD = "--num-cars 8 --nearest-cars 3 --observe-physics"


def test_watch_fills_the_seats_in_turn_and_draws_each_car_in_its_colour(carrace):
    line = f"watch continuous greedy sensible {CROWD} --max-episode-steps 5 --seed 0"
    (race,) = carrace(f"{line} --out a.gif --diagram a.png --record kept --json")
    assert race["drivers"] == ["continuous", *["greedy", "sensible"] * 3, "greedy"]
    (recording,) = load_recordings("kept")
    assert (list(recording.scores), recording.config.actions) == (race["scores"], "continuous")
    with Image.open("a.gif") as gif:
        field = np.array(gif.convert("RGB"))[100:].reshape(-1, 3)
    assert all((field == colour[:3]).all(axis=1).sum() > 50 for colour in CAR_COLOURS)


def test_physics_and_seats_are_those_of_the_function(carrace):
    found = carrace(
        f"evaluate champion greedy {CROWD} --seat 5 --physics mass=12,grip=[1,3] --races 4 --json"
    )
    options = {"num_cars": 8, "nearest_cars": 3, "observe_physics": True, "seat": 5}
    expected = evaluate("champion", "greedy", 4, physics={"mass": 12, "grip": (1, 3)}, **options)
    assert (found["scores"], found["place"]) == (expected.scores.tolist(), expected.place.tolist())
    assert "physics mass=12.0 grip=[1.0,3.0]" in str(expected.provenance)
    assert "is written mass=12" in carrace("evaluate greedy --physics mass=(1,2)", 1)
    assert "seat must be" in carrace("evaluate greedy --seat pole", 1)


def test_a_run_suggests_the_command_that_repeats_its_races(carrace):
    options = "--actions continuous --physics grip=[1,3] --max-episode-steps 30"
    printed = carrace(f"train fast-ppo {options} --steps 1 --set curve_races=1 --out run")
    suggested = " ".join(printed.split("To race it: carrace")[1].split())
    result = carrace(f"{suggested} --races 2 --json")
    assert result["conditions"]["physics"]["grip"] == [1, 3]
    assert not result["trained_otherwise"]


def test_drivers_with_different_sensors_meet_in_a_race_of_laps(carrace):
    result = carrace(
        "compare racer follower --circuit street-3 --laps 1 --races 4 --tournament --json"
    )
    solo = {each["name"]: each["solo"]["mean"] for each in result["agents"]}
    assert solo["racer"] > solo["follower"] > 0
    (match,) = result["matches"]
    assert match["wins"] + match["losses"] == 8
