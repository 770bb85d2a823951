"""Each compiled family against the same controller written plainly in numpy."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import special, stats

import carrace_gym
from carrace_gym import Controller, Readings, load_agent, make_family
from carrace_gym.sim.car.actions import MIRRORED_ACTIONS
from tests.playing import field_agents

RANDOM = np.random.default_rng(0)


def agreement(agent, observations, expected):
    return np.mean(agent.predict(observations)[0] == expected)


def test_neural_is_the_network_of_the_thesis(observations):
    seen = Readings(observations)
    inputs = np.c_[
        *(seen.other_angle, seen.other_distance, seen.other_orientation),
        *(seen.waypoint_angle, seen.waypoint_distance, seen.next_angle, seen.next_distance),
        *(seen.direction_of_movement, seen.orientation, seen.speed),
    ]
    # At exactly half a turn, pi and -pi are both right.
    clear = ~np.isclose(np.abs(inputs), np.pi).any(axis=1)
    inputs, observations = inputs[clear], observations[clear]
    for genome in RANDOM.normal(0, 0.5, (10, 84)):
        first, second, limits = np.split(genome, [66, 80])
        values = inputs
        for layer in (first.reshape(6, 11), second.reshape(2, 7)):
            values = np.tanh(values @ layer[:, :-1].T + layer[:, -1])
        steer, drive = np.where(values < limits[0::2], 0, np.where(values > limits[1::2], 2, 1)).T
        agent = Controller(make_family("neural"), genome)
        assert agreement(agent, observations, 3 * drive + steer) > 0.998


@pytest.mark.parametrize("hidden", [[], [5], [64, 43], [8, 8, 100]])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_mlp_is_a_plain_network(observations, hidden, activation):
    family = make_family("mlp", hidden=hidden, activation=activation)
    genome = RANDOM.normal(size=family.genes) * family.gene_scales()
    values, rest = observations, genome
    for index, (fan_in, fan_out) in enumerate(family.layers):
        layer, rest = np.split(rest, [(fan_in + 1) * fan_out])
        values = np.c_[values, np.ones(len(values))] @ layer.reshape(-1, fan_out)
        if index < len(hidden):
            values = np.tanh(values) if activation == "tanh" else values.clip(0)
    agent = Controller(family, genome)
    assert agreement(agent, observations, values.argmax(axis=1)) > 0.999
    draws, _ = agent.predict(np.tile(observations[0], (9000, 1)), deterministic=False)
    expected = 9000 * special.softmax(values[0])
    assert stats.chisquare(np.bincount(draws, minlength=9), expected).pvalue > 0.001


def test_a_symmetric_mlp_drives_alike_in_a_mirrored_or_turned_world():
    family = make_family("mlp", hidden=[32], symmetric=True)
    agent = Controller(family, RANDOM.normal(size=family.genes))
    cars = RANDOM.uniform(-1, 1, (500, 2, 6)) * [200, 200, 8, 8, 3, 0.3]
    waypoints = np.array([[-90.0, 40], [120, 70]])

    def actions(cars, waypoints):
        envs = gym.make_vec("CarRaceDuel-v0", len(cars))
        options = {"cars": cars + np.array([200, 200, 0, 0, 0, 0]), "waypoints": waypoints + 200}
        return agent.predict(envs.reset(options=options)[0])[0]

    original = actions(cars, waypoints)
    assert len(set(original)) > 5
    mirrored = actions(cars * [1, -1, 1, -1, -1, -1], waypoints * [1, -1])
    assert np.mean(np.take(MIRRORED_ACTIONS, mirrored) == original) > 0.995
    turned = actions(cars * [-1, -1, -1, -1, 1, 1] + [0, 0, 0, 0, np.pi, 0], -waypoints)
    assert np.mean(turned == original) > 0.995


# The thesis's tables 4.5 and 4.6 and its reversing angle, with a speed curve of our own.
BEHAVIOR = [-0.028, -0.1, -0.897, -0.088, -0.063, 0.377, 7, 9, 0, 0.2, 1.897, 0.0551, 2.55, 4.3]
PARTS = ("prediction", "force_field", "speed_regulation", "reversing", "alignment", "whole_speed")


def plain_behavior(
    seen, genes, prediction, force_field, speed_regulation, reversing, alignment, whole_speed
):
    speed = np.copysign(np.linalg.norm(seen.velocity), seen.speed) if whole_speed else seen.speed

    def closing(position, velocity):
        way = seen.waypoint_position - position
        return velocity @ way / np.linalg.norm(way)

    goal = seen.waypoint_angle, seen.waypoint_distance
    following = seen.next_angle, seen.next_distance
    if prediction and seen.other_present and seen.waypoint_distance >= seen.other_to_waypoint:
        own = closing(seen.position, seen.velocity)
        other = closing(seen.other_position, seen.other_velocity)
        own_time = seen.waypoint_distance / own if own > 0 else np.inf
        if not own_time < (seen.other_to_waypoint / other if other > 0 else np.inf):
            goal = following
    backward = reversing and abs(goal[0]) > genes[10]
    wanted = genes[6] * np.tanh(genes[7] * goal[1] + genes[8]) + genes[9] if speed_regulation else 7
    wanted *= -1 if backward else 1
    left = np.sin(goal[0])
    if force_field:
        sources = [(seen.other_angle, seen.other_distance), goal, following]
        charges = zip(sources, genes[0:6:2], genes[1:6:2], strict=True)
        left = sum(-q * r**p * np.sin(angle) for (angle, r), q, p in charges)
    passing = goal[1] < genes[11] and abs(following[0]) < genes[12] and speed > genes[13]
    if alignment and passing and not backward and goal is not following:
        left = np.sin(following[0])
    left *= -1 if speed * wanted < 0 else 1
    return (6 if speed < wanted else 0) + (0 if left > 0 else 2)


@pytest.mark.parametrize("off", [None, *PARTS])
def test_behavior_follows_the_thesis_and_each_part_matters(observations, off):
    switches = {part: part != off for part in PARTS}
    rows = observations[::3]
    genes = [*BEHAVIOR[:11], 0.2, *BEHAVIOR[12:]]  # aligning sooner, so that it shows
    expected = [plain_behavior(Readings(row), genes, **switches) for row in rows]
    assert agreement(Controller(make_family("behavior", **switches), genes), rows, expected) > 0.998
    if off:
        assert agreement(Controller(make_family("behavior"), genes), rows, expected) < 0.998


def test_random_draws_evenly_and_anew_at_each_call(observations):
    agent = load_agent("random")
    first, second = (agent.predict(observations)[0] for _ in range(2))
    assert stats.chisquare(np.bincount(first)).pvalue > 0.001
    assert np.mean(first == second) < 0.15


@pytest.mark.parametrize("name", field_agents())
def test_predict_takes_one_observation_or_a_batch(name, observations):
    batch, _ = load_agent(name).predict(observations[:40])
    one, _ = load_agent(name).predict(observations[0])
    shape = load_agent(name).family.actions.shape
    assert (batch.shape, one.shape, one.tolist()) == ((40, *shape), shape, batch[0].tolist())


def test_the_planner_plans_and_forgets_its_plan_at_a_new_race(observations):
    scores = carrace_gym.evaluate("planner", races=8).scores
    assert scores.mean() > carrace_gym.evaluate("behavior", races=8).scores.mean() + 2
    planner = load_agent("planner")
    _, state = planner.predict(observations[:20])
    blank = state.copy()
    blank["memory"] = 0
    assert state["memory"].any()
    _, restarted = planner.predict(observations[20:40], state, np.ones(20, bool))
    assert np.array_equal(restarted, planner.predict(observations[20:40], blank)[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros(21),), r"shape \(28,\)"),
        ((np.zeros((2, 2, 28)),), r"shape \(28,\)"),
        ((np.full(28, np.nan),), "finite"),
        ((np.zeros(28), np.zeros(1)), "what predict last returned"),
    ],
)
def test_predict_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        load_agent("random").predict(*arguments)


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": [37, 5]},
        {"hidden": [], "symmetric": True},
        {"hidden": [64], "symmetric": True, "activation": "relu"},
    ],
)
def test_a_network_chooses_alike_for_four_lanes_at_once_and_for_one(observations, settings):
    family = make_family("mlp", **settings)
    agent = Controller(family, np.random.default_rng(0).normal(size=family.genes))
    alone = [agent.predict(each)[0] for each in observations[-403:]]
    assert agent.predict(observations[-403:])[0].tolist() == alone
    assert len(set(map(int, alone))) > 2
