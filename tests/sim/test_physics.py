import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from hypothesis import given, reject
from hypothesis import strategies as st

from carrace_gym import Physics, Readings
from carrace_gym.sim.car.physics import LIMITS
from tests.playing import CROWDED_CIRCUIT, CROWDED_FIELD, play, some_actions
from tests.sim.circuits.geometry import FLAT, assert_on_the_road, scattered


def by_the_rules(actions, mass, drag, engine, brakes, grip, turning_radius):
    """The page of rules, with complex numbers for vectors."""
    place, velocity, heading, spin = 200 + 180j, 0j, 0.0, 0.0
    for drive, steer in np.transpose(np.divmod(actions, 3)):
        speed = (velocity / np.exp(1j * heading)).real
        force = (-brakes, 0, engine)[drive] * np.exp(1j * heading) - drag * velocity
        spin += 0.5 * np.clip(speed * (steer - 1) / turning_radius - spin, -0.2, 0.2)
        heading += spin
        slip = np.angle(velocity / np.exp(1j * heading) * np.copysign(1, speed))
        if velocity and abs(slip) > np.pi / 16:
            force -= 1j * np.exp(1j * heading) * np.sign(slip) * min(speed, grip)
        velocity += force / mass
        place += velocity
    return [place.real, place.imag, velocity.real, velocity.imag]


RANGES = {"mass": (5, 20), "drag": (0.15, 0.5), "engine": (2, 6), "brakes": (1, 5)}
RANGES |= {"grip": (0.5, 4), "turning_radius": (15, 60)}


def test_each_race_drives_by_the_physics_that_it_drew():
    envs, actions = gym.make_vec("CarRace-v0", 40, physics=RANGES), some_actions(80, 40)
    envs.reset(seed=0)
    play(envs, actions)
    for race, car in enumerate(envs.cars[:, 0]):
        physics = {name: values[race] for name, values in envs.physics.items()}
        assert car[:4] == pytest.approx(by_the_rules(actions[:, race], **physics), abs=1e-6)


def test_ranges_are_drawn_evenly_and_apart_and_can_be_observed():
    envs = gym.make_vec("CarRace-v0", 2000, physics=RANGES, opponent="greedy", **CROWDED_FIELD)
    envs.reset(seed=0)
    seen = Readings(envs.step(np.zeros(2000, int))[0], envs.config.layout)
    for name, (least, most) in RANGES.items():
        assert (
            scipy.stats.kstest(envs.physics[name], "uniform", (least, most - least)).pvalue > 1e-3
        )
        assert seen.physics[name] == pytest.approx(envs.physics[name], rel=1e-6)
    assert np.abs(np.corrcoef(list(envs.physics.values())) - np.eye(6)).max() < 0.1


@st.composite
def allowed_physics(draw):
    ends = {k: draw(st.sampled_from(each) | st.floats(*each)) for k, each in LIMITS.items()}
    try:
        return Physics(**ends)
    except ValueError:
        reject()


@given(allowed_physics(), st.sampled_from(FLAT))
def test_eight_cars_with_any_physics_stay_on_the_road_and_in_bounds(physics, circuit):
    options = CROWDED_CIRCUIT | {"circuit": circuit, "physics": physics}
    envs = gym.make_vec("CarRaceCircuit-v1", 8, opponent=["follower", "random"], **options)
    envs.reset(seed=0, options={"cars": scattered(circuit, 8, 8, 30)})
    for step, actions in enumerate(some_actions(60, 8)):
        assert envs.observation_space.contains(envs.step(actions)[0])
        if step % 12 == 0:
            assert_on_the_road(envs.circuit[0], envs.cars.reshape(-1, 6))


@given(allowed_physics())
def test_eight_cars_with_any_physics_stay_in_bounds_in_the_field(physics):
    envs = gym.make_vec(
        "CarRace-v0", 9, opponent=["greedy", "random"], physics=physics, **CROWDED_FIELD
    )
    envs.reset(seed=0)
    observations = play(envs, [np.arange(9)] * 300)[0]
    space = envs.single_observation_space
    assert ((space.low <= observations) & (observations <= space.high)).all()
