"""Under a frame skip, each flag says whether something happened in any frame of the step."""

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import Readings, compiled, evaluate, load_agent
from tests.playing import drive

SKIP = 4


def in_the_field(car):
    passed = car.just_scored, car.other_just_passed_waypoint, car.just_passed_waypoint
    return passed + (car.waypoint_changed, car.car_contact)  # noqa: RUF005


def on_a_circuit(car):
    return car.wall_contact, car.car_contact


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (in_the_field, {"opponent": "sensible"}),
        (on_a_circuit, {"opponent": "random", "circuit": "oval"}),
    ],
)
def test_no_flag_of_the_info_or_the_readings_misses_a_frame(form, flags, options):
    skipping, plain = (
        gym.make_vec("CarRace-v0", 16, observe=form(flags), frame_skip=skip, **options)
        for skip in (SKIP, 1)
    )
    layout, counts = plain.config.layout, 0

    def flags_of(seen, *rest):
        info = [
            each for name, each in rest[-1].items() if name.endswith("contact") and name[0] != "_"
        ]
        return np.vstack([Readings(seen, layout).added.T > 0, *info])

    seen, _ = skipping.reset(seed=0)
    plain.reset(seed=0)
    for _ in range(150):
        actions = np.where(Readings(seen, layout).waypoint_angle > 0, 6, 8)
        seen, *rest = skipping.step(actions)
        frames = [flags_of(*plain.step(actions)) for _ in range(SKIP)]
        assert np.array_equal(flags_of(seen, *rest), np.any(frames, axis=0))
        counts += (np.any(frames, axis=0) > frames[-1]).sum(axis=1)
    assert counts.min() > 0


def startled(seen):
    return 1 if seen.just_passed_waypoint else 6 if seen.waypoint_angle > 0 else 8


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
def test_an_agent_with_its_own_frame_skip_sees_the_flags_of_an_env(form):
    agent = load_agent(form(startled), frame_skip=SKIP)
    result = evaluate(agent, "sensible", 2, reward="shaped")
    env = gym.make("CarRaceDuel-v0", frame_skip=SKIP, reward="shaped")
    by_hand = [drive(env, agent, seed)[1].sum() for seed in result.seeds.tolist()]
    assert result.returns == pytest.approx(by_hand)


def test_a_reward_still_counts_each_frame_once():
    def points(before, after):
        return after.just_scored

    result = evaluate("greedy", races=3, frame_skip=SKIP, reward=points)
    assert result.returns.tolist() == result.scores.tolist()
