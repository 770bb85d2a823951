"""Each member of a population drives as the same network does alone, in a plain loop."""

import copy
import logging

import gymnasium as gym
import numpy as np
import pytest
import torch

from carrace_gym import MeteredTask, Objective, Population, evaluate, load_agent
from carrace_gym.benchmarking.tasks import load_task
from carrace_gym.evolve import measurements
from carrace_gym.rollout import schedule
from carrace_gym.sim.meter import StepMeter
from carrace_gym.sim.state.seeds import Purpose, race_seeds

MEMBERS, RACES, HIDDEN, STEPS = 3, 2, 5, 60


def weights_for(entries, outputs=9, members=MEMBERS):
    """Small whole numbers, whose sums are exact in any order."""
    random = np.random.default_rng(0)
    shapes = {"in": (entries, HIDDEN), "back": (HIDDEN, HIDDEN), "out": (HIDDEN, outputs)}
    return {name: random.integers(-3, 4, (members, *shape)) for name, shape in shapes.items()}


def recurrent(weights, observations, memory):
    """It takes a population's arrays, or one network's weights and one observation."""
    memory = (np.rint(8 * observations) @ weights["in"] + memory @ weights["back"]) % 7 - 3
    outputs = memory @ weights["out"]
    if outputs.shape[-1] == 2:
        return outputs / 16 + [0.5, 0], memory
    return (outputs + np.arange(9)).argmax(-1), memory


def forward(weights, observations):
    return recurrent(weights, observations, np.zeros((*observations.shape[:-1], HIDDEN)))[0]


class Alone:
    """One network, written as an agent that knows nothing of populations."""

    def __init__(self, weights, member):
        self.weights = {name: each[member] for name, each in weights.items()}
        self.memory = np.zeros(HIDDEN)

    def predict(self, observation):
        action, self.memory = recurrent(self.weights, observation, self.memory)
        return action


def class_of(weights, member):
    return type("Own", (Alone,), {"__init__": lambda own: Alone.__init__(own, weights, member)})


def driven(env, seed, agent):
    """The score, the return and the count of steps."""
    (observation, info), rewards, over = env.reset(seed=int(seed)), [], False
    while not over:
        observation, reward, ended, late, info = env.step(agent.predict(observation))
        rewards.append(reward)
        over = ended or late
    return info["score"], sum(rewards), len(rewards)


def pace(before, after):
    return after.speed


def fast(before, after):
    return abs(after.speed) > 1.2


def gaps(seen):
    return seen.speed / 4, seen.waypoint_distance


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"actions": "continuous"},
        {"circuit": "oval"},
        {"frame_skip": 3, "end_when": fast},
        {"reward": pace, "observe": gaps},
    ],
    ids=lambda options: "-".join(options),
)
def test_each_member_has_the_results_of_its_network_alone(options):
    env_id = "CarRaceCircuit-v2" if "circuit" in options else "CarRace-v0"
    opponents = ["solo", "follower" if "circuit" in options else "sensible"]
    options = options | {"max_episode_steps": STEPS, "seat": "random"}
    envs = [gym.make(env_id, opponent=each, **options) for each in (None, opponents[1])]
    weights = weights_for(*envs[0].observation_space.shape, 2 if "actions" in options else 9)
    population = Population(recurrent, weights, memory=HIDDEN)
    measured = Objective(opponents, RACES, **options).measures(population)

    seeds = race_seeds(0, 2 * RACES, Purpose.TRAINING).reshape(2, RACES)
    lengths = set()
    for member in range(MEMBERS):
        races = [
            driven(env, seed, Alone(weights, member))
            for env, own in zip(envs, seeds, strict=True)
            for seed in own
        ]
        lengths |= {length for *_, length in races}
        found = measured["score"][member], measured["return"][member]
        assert found == pytest.approx(np.mean(races, axis=0)[:2], abs=1e-9)
        alone = Objective(opponents, RACES, **options).measures([class_of(weights, member)])
        assert len(alone) == 12
        assert {name: each[member] for name, each in measured.items()} == pytest.approx(
            {name: each[0] for name, each in alone.items()}, abs=1e-9
        )
    assert len(set(measured["return"])) == MEMBERS
    assert (len(lengths) > 1) == ("end_when" in options)


def returns_of(agents, opponents=("solo", "sensible")):
    objective = Objective(opponents, RACES, objectives=["return"], max_episode_steps=STEPS)
    return objective.of_agents(agents).tolist()


def test_one_call_a_step_drives_all_members_in_all_races():
    shapes = []

    def policy(weights, observations):
        shapes.append((len(weights["in"]), observations.shape, observations.dtype))
        return forward(weights, observations)

    returns_of(Population(policy, weights_for(28)))
    assert shapes == [(MEMBERS, (MEMBERS, 2 * RACES, 28), np.float32)] * STEPS


def test_members_can_be_mixed_repeated_and_split_between_batches(monkeypatch):
    weights = weights_for(28)
    population = Population(recurrent, weights, HIDDEN)
    alone = [class_of(weights, member) for member in range(MEMBERS)]
    other = Population(recurrent, {name: each[::-1] for name, each in weights.items()}, HIDDEN)
    skipping = [load_agent(each[1], frame_skip=4) for each in (population, alone)]
    mixed = [population[2], "greedy", population[0], other[0], population[2], skipping[0]]
    expected = returns_of([alone[2], "greedy", alone[0], alone[2], alone[2], skipping[1]])
    assert returns_of(mixed) == expected
    assert returns_of(population, ["self"]) == returns_of(alone, ["self"])
    monkeypatch.setattr(schedule, "_RACES_AT_ONCE", 5)
    assert returns_of(mixed) == expected


def test_tensors_drive_as_arrays_do():
    def policy(weights, observations):
        first, second = weights
        hidden = torch.bmm(torch.from_numpy(observations).mul(8).round(), first) % 7 - 3
        return (torch.bmm(hidden, second) + torch.arange(9)).argmax(-1)

    weights = weights_for(28)
    tensors = tuple(torch.from_numpy(weights[name]).float() for name in ("in", "out"))
    assert returns_of(Population(policy, tensors)) == returns_of(Population(forward, weights))


def test_a_member_is_an_agent_like_any_other():
    weights, short = weights_for(28), {"max_episode_steps": STEPS}
    alone = class_of(copy.deepcopy(weights), 1)
    member = Population(recurrent, weights, HIDDEN)[np.int64(1)]
    weights["in"][:] = 0
    returns = [evaluate(each, races=3, reward=pace, **short).returns for each in (member, alone)]
    assert np.array_equal(*returns)

    env, twin, state = gym.make("CarRace-v0"), alone(), None
    observation, _ = env.reset(seed=0)
    for _ in range(STEPS):
        action, state = member.predict(observation, state)
        assert action == twin.predict(observation)
        observation, *_ = env.step(action)
    with pytest.raises(ValueError, match="state is not being passed back"):
        [member.predict(observation) for _ in range(100)]

    def seen_beside(opponent):
        """The races end apart, and each must clear its own memory."""
        envs = gym.make_vec("CarRace-v0", 3, opponent=opponent, end_when=fast, **short)
        envs.reset(seed=0)
        return [envs.step(np.array([6, 7, 8]))[0] for _ in range(2 * STEPS)]

    assert np.array_equal(seen_beside(member), seen_beside(alone))


def test_it_is_shown_the_frames_of_a_race_with_pixels():
    def policy(weights, frames):
        assert frames.shape[2:] == (16, 16, 3)
        return (frames.sum(axis=(2, 3, 4)) + weights[:, None]) % 9

    class Single:
        def predict(self, frame):
            return (int(frame.sum()) + 4) % 9

    member = Population(policy, np.array([0, 4], np.uint64))[1]
    options = {"races": 2, "pixels": 16, "reward": pace, "max_episode_steps": 20}
    assert np.array_equal(evaluate(member, **options).returns, evaluate(Single, **options).returns)


def test_the_benchmark_counts_each_frame_that_a_member_drives(monkeypatch):
    weights = weights_for(28)
    population = Population(recurrent, weights, HIDDEN)

    def raced(agents, **options):
        task = MeteredTask(load_task("duel"), 0, "steps", 1.0, None)
        monkeypatch.setattr(StepMeter, "active", task)
        return task.measures(agents, RACES, STEPS, **options), task.steps_done

    assert raced(population, frame_skip=2)[1] == MEMBERS * 3 * RACES * STEPS * 2
    measured, steps = raced(population, end_when=fast)
    alone = [raced([class_of(weights, member)], end_when=fast) for member in range(MEMBERS)]
    assert steps == sum(own for _, own in alone) < MEMBERS * 3 * RACES * STEPS
    assert measured["return"] == pytest.approx([own["return"][0] for own, _ in alone])


def with_a_nan(weights, observations):
    actions = np.zeros((*observations.shape[:2], 2))
    actions[2, 1] = np.nan
    return actions


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (lambda w, seen: seen[..., :9], {}, r"shape \(3, 2\), or .* not \(3, 2, 9\)"),
        (lambda w, seen: np.zeros(6, int), {}, r"shape \(3, 2\), or .* not \(6,\)"),
        (lambda w, seen: seen[..., 0] * np.nan, {}, "whole number .* not of type float32"),
        (lambda w, seen: np.tile(w * 9, 2), {}, "for member 1 .* is 9"),
        (lambda w, seen: seen[..., :2], {}, 'actions="continuous"'),
        (with_a_nan, {"actions": "continuous"}, "with_a_nan's actions for member 2 must be finite"),
        (lambda w, seen: (np.tile(w, 2), None), {}, "give its Population a memory"),
        (lambda w, seen, kept: np.tile(w, 2), {"memory": 4}, r"return \(actions, memory\)"),
        (lambda w, seen, kept: (np.tile(w, 2), seen), {"memory": 4}, r"\(3, 2, 4\), not"),
    ],
)
def test_wrong_actions_are_named(policy, options, message):
    population = Population(policy, np.arange(3)[:, None], options.get("memory", 0))
    with pytest.raises(ValueError, match=message):
        Objective(["solo"], 2, actions=options.get("actions")).of_agents(population)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ([np.ones(3), np.ones(3)], "Stack a list of members"),
        ((np.ones(3), 0.5), "a row for each member"),
        ((np.ones((3, 2)), np.ones((2, 3))), r"shapes are \[\(3, 2\), \(2, 3\)\]"),
        (np.ones((0, 3)), "at least one"),
    ],
)
def test_wrong_parameters_are_named(parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Population(forward, parameters)


def test_a_slow_way_says_once_how_to_get_the_fast_one(caplog):
    def drive(seen):
        return 7

    def advice_on(agents):
        caplog.clear()
        Objective(["solo"], 1, max_episode_steps=2).of_agents(agents)
        return [line for line in caplog.messages if "slow" in line]

    caplog.set_level(logging.WARNING, "carrace_gym")
    measurements._advise.cache_clear()
    assert not advice_on([*Population(forward, weights_for(28)), "greedy"])
    assert "carrace_gym.Population" in advice_on([drive, drive])[0]
    assert not advice_on([drive, drive])
