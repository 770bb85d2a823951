"""Where a car is on a circuit, for rewards, endings and added entries."""

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from tests.playing import drive


def where(car):
    return car.x, car.y, car.orientation, car.lap_distance, car.lap_length, *car.velocity


def where_compiled(car):
    vx, vy = car.velocity
    return car.x, car.y, car.orientation, car.lap_distance, car.lap_length, vx, vy


@pytest.mark.parametrize("observe", [where, carrace_gym.compiled(where_compiled)])
def test_the_pose_is_the_cars_and_the_lap_distance_that_of_the_nearest_centre_point(observe):
    circuit = carrace_gym.load_circuit("bean")
    env = gym.make("CarRaceCircuit-v2", observe=observe, seat=1)
    agent, middle = carrace_gym.load_agent("follower"), (circuit.left + circuit.right) / 2
    seen, distances = env.reset(seed=0)[0], []
    for _ in range(500):
        seen = env.step(agent.predict(seen[:-7])[0])[0]
        x, y, vx, vy, heading, _ = env.unwrapped.cars[0]
        assert seen[[-7, -6, -2, -1, -3]] == pytest.approx([x, y, vx, vy, circuit.length], abs=1e-3)
        assert np.cos(seen[-5] - heading) == pytest.approx(1)
        assert abs(seen[-5]) < 3.1416
        nearest = circuit.lap_distances[np.hypot(*(middle - [x, y]).T).argmin()]
        assert abs((seen[-4] - nearest + 50) % circuit.length - 50) < 20  # a cell is up to 32
        distances.append(seen[-4])
    assert distances[0] > 0.9 * circuit.length
    assert min(distances) < 10


def test_points_of_a_file_land_on_the_road_at_any_scale_and_either_way_round(tmp_path):
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    metres = np.column_stack([7 + 9 * np.cos(turns), -3 + 5 * np.sin(turns)])
    np.savetxt(tmp_path / "model.csv", np.column_stack([metres, np.full((60, 2), 0.5)]), "%f", ",")
    for sizes in (":scale=10", ":scale=11:reverse=true"):
        circuit = carrace_gym.load_circuit(f"{tmp_path / 'model.csv'}{sizes}")
        middle = (circuit.left + circuit.right) / 2
        gaps = np.linalg.norm(circuit.to_pixels(metres)[:, None] - middle, axis=-1).min(axis=1)
        assert gaps.max() < 0.01
    with pytest.raises(ValueError, match=r"rows of \(x, y\)"):
        circuit.to_pixels(circuit.rows)


def test_a_driver_is_told_that_it_cannot_read_the_pose():
    with pytest.raises(AttributeError, match=r"x is not in it\. Add it with observe="):
        drive(gym.make("CarRaceCircuit-v2"), carrace_gym.load_agent(lambda car: int(car.x)), 0)
