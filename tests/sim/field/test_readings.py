import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import Obs, Readings


def test_every_reading_of_table_3_1_matches_the_true_state():
    envs = gym.make_vec("CarRaceDuel-v0", 200)
    envs.reset(seed=0)
    for _ in range(77):
        observations = envs.step(np.arange(200) % 9)[0]
    readings, (own, other) = Readings(observations), envs.cars.swapaxes(0, 1)

    def same(ours, truth):
        np.testing.assert_allclose(ours, truth, rtol=0, atol=5e-4)

    def same_angle(ours, truth):
        assert np.abs(ours).max() <= np.pi
        same(np.exp(1j * ours), np.exp(1j * truth))

    same(readings.position, own[:, :2])
    same(readings.velocity, own[:, 2:4])
    same(readings.speed, own[:, 2] * np.cos(own[:, 4]) + own[:, 3] * np.sin(own[:, 4]))
    same(readings.angular_velocity, own[:, 5])
    same(readings.other_velocity, other[:, 2:4])
    same_angle(readings.orientation, own[:, 4])
    same_angle(readings.other_orientation, other[:, 4])
    same_angle(readings.direction_of_movement, np.arctan2(own[:, 3], own[:, 2]))
    places = {"waypoint": envs.waypoints[:, 0], "next": envs.waypoints[:, 1], "other": other[:, :2]}
    for name, place in places.items():
        x, y = (place - own[:, :2]).T
        same(getattr(readings, f"{name}_position"), place)
        same(getattr(readings, f"{name}_distance") * 565, np.hypot(x, y))
        same_angle(getattr(readings, f"{name}_angle"), own[:, 4] - np.arctan2(y, x))
    same(readings.other_to_waypoint * 565, np.hypot(*(places["waypoint"] - other[:, :2]).T))
    assert readings.other_present.all()


def test_passing_flags_last_one_step_and_say_who_scored():
    env = gym.make("CarRaceDuel-v0", opponent=lambda _: 4)
    env.reset(options={"waypoints": [[200, 170], [200, 230], [0, 0]], "cars": None}, seed=0)
    flags = []
    for _ in range(4):
        seen = Readings(env.step(4)[0])
        flags.append((seen.just_scored, seen.other_just_passed_waypoint, seen.just_passed_waypoint))
    own, other, either = np.array(flags).T
    assert own.tolist() == [True, False, False, False]
    assert other.sum() == 1
    assert np.array_equal(either, own | other)


def test_what_cannot_be_seen_reads_as_in_the_thesis():
    seen = Readings(gym.make("CarRaceNoisy-v0").reset(seed=0)[0])
    assert (seen.other_present, seen.other_angle, seen.next_angle) == (False, 0, 0)
    assert (seen.other_distance, seen.next_distance) == pytest.approx((1, 1))
    assert not np.any([seen.other_position, seen.other_velocity, seen.next_position])


def test_a_car_on_its_waypoint_reads_dead_ahead():
    observation, _ = gym.make("CarRace-v0").reset(options={"waypoints": [[200, 180]]})
    assert observation[Obs.WAYPOINT_DISTANCE : Obs.NEXT_DISTANCE].tolist() == [0, 0, 1, 0]
