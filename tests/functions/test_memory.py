"""A reward, an ending or added entries that remember have a copy for each car in each race."""

import copy
import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import evaluate
from tests.entries import names_in, written
from tests.functions.conftest import network
from tests.playing import assert_same, drive, play


class Counter:
    def __init__(self, first=1):
        self.count = first - 1

    def __call__(self, *views):
        self.count += 1
        return self.count


def closure():
    count = 0

    def counter(*views):
        nonlocal count
        count += 1
        return count

    return counter


class Holder:
    def __init__(self):
        self.parts = [closure()]

    def total(self, *views):
        return self.parts[0]()


def in_a_default(one, other=None, calls=[]):  # noqa: B006
    calls.append(one)
    return len(calls)


def calling(helper):
    return lambda one, other=None: helper(one)


IN_A_GLOBAL = "n = 0\ndef counter(one, other=None):\n    global n\n    n += 1\n    return n"
COUNTERS = {
    "class": lambda: Counter,
    "class with settings": lambda: functools.partial(Counter, first=1),
    "object": Counter,
    "closure": closure,
    "method": lambda: Holder().total,
    "default": lambda: in_a_default,
    "global": lambda: names_in(IN_A_GLOBAL)["counter"],
    "another module's global": lambda: calling(names_in(IN_A_GLOBAL)["counter"]),
}
SHORT = {"max_episode_steps": 4}


def by_single(**options):
    env = gym.make("CarRace-v0", **options)
    return [env.reset(seed=0) and [env.step(4)[:2] for _ in range(4)] for _ in range(2)]


def by_vector(vectorization_mode=None, **options):
    envs = gym.make_vec("CarRace-v0", 3, vectorization_mode, **options)
    envs.reset(seed=0)
    steps = [envs.step(np.full(3, 4))[:2] for _ in range(9)]
    races = steps[:4], steps[5:]
    return [[(seen[env], paid[env]) for seen, paid in race] for race in races for env in range(3)]


def by_sb3(**options):
    envs, steps = carrace_gym.make_sb3_vec_env(n_envs=3, **options), []
    envs.reset()
    for _ in range(8):
        seen, paid, _, infos = envs.step(np.full(3, 4))
        steps.append((infos[1].get("terminal_observation", seen[1]), paid[1]))
    return steps[:4], steps[4:]


def by_pettingzoo(**options):
    env, races = carrace_gym.parallel_env(**options), []
    for _ in range(2):
        env.reset(seed=0)
        steps = [env.state() is None or env.step({"car_0": 4, "car_1": 4}) for _ in range(4)]
        races += [[(step[0][car], step[1][car]) for step in steps] for car in env.possible_agents]
    return races


@pytest.mark.parametrize("counter", COUNTERS.values(), ids=COUNTERS)
@pytest.mark.parametrize(
    "api", [by_single, by_vector, functools.partial(by_vector, "sync"), by_sb3, by_pettingzoo]
)
def test_each_car_in_each_race_counts_its_own_steps(api, counter):
    for race in api(reward=counter(), observe=counter(), **SHORT):
        assert [(seen[-1], paid) for seen, paid in race] == [(2, 1), (3, 2), (4, 3), (5, 4)]


class Stalled:
    def __init__(self):
        self.slow = 0

    def __call__(self, before, after):
        self.slow = self.slow + 1 if abs(after.speed) < 1 else 0
        return self.slow >= 40


@pytest.mark.parametrize("rule", [Stalled, Stalled()])
def test_a_stall_rule_fires_at_the_same_step_in_any_batch(rule):
    result = evaluate("aimless", races=8, end_when=rule, reward=Counter())
    assert (result.steps.tolist(), result.returns.tolist()) == ([40] * 8, [820] * 8)


def test_memory_that_no_sample_race_stirs_is_each_races_own_too():
    paid = []

    def once(before, after):
        if after.steps > 1000 and not paid:
            paid.append(True)
            return 1
        return 0

    result = evaluate("greedy", races=3, reward=once, max_episode_steps=1003)
    assert result.returns.tolist() == [1, 1, 1]


class Change:
    last = 0.0

    def __call__(self, car):
        change, self.last = car.waypoint_angle - self.last, car.waypoint_angle
        return 9 * change


def test_an_agent_whose_entries_remember_races_as_in_an_env():
    agent = network(Change(), frame_skip=2)
    result = evaluate(agent, races=3, reward="shaped")
    env = gym.make("CarRace-v0", observe=Change, frame_skip=2, reward="shaped")
    by_hand = [drive(env, agent, seed)[1].sum() for seed in result.seeds.tolist()]
    assert result.returns == pytest.approx(by_hand)


@pytest.mark.parametrize("counter", [Counter, closure, COUNTERS["global"]])
def test_snapshots_and_copies_hold_the_memory(counter):
    env = gym.make("CarRace-v0", reward=counter(), observe=counter())
    env.reset(seed=0)
    play(env, [7] * 5)
    snapshot, twins = (
        env.unwrapped.snapshot(),
        [copy.deepcopy(env), pickle.loads(pickle.dumps(env))],
    )
    expected = play(env, [7] * 3)
    env.unwrapped.restore(snapshot)
    for each in (env, *twins):
        assert_same(play(each, [7] * 3), expected)
    assert expected[1].tolist() == [6, 7, 8]


def test_random_numbers_open_files_and_the_env_itself_stay_shared(tmp_path):
    random = np.random.default_rng(0)
    with (tmp_path / "log").open("w") as log:

        def paid(before, after):
            log.write("step\n")
            return random.random() + 10 * envs.cars[0, 0, 0]

        envs = gym.make_vec("CarRace-v0", 2, reward=paid)
        envs.reset(seed=0)
        rewards = play(envs, np.full((9, 2), 8))[1][-1] - 10 * envs.cars[0, 0, 0]
    assert 0 < min(rewards) < max(rewards) < 1


def test_a_function_with_no_memory_sees_a_global_change_at_once():
    cells = names_in("T = {'bonus': 1}\ndef paid(before, after):\n    return T['bonus']")
    env = gym.make("CarRace-v0", reward=cells["paid"])
    env.reset()
    env.step(4)
    cells["T"]["bonus"] = 2
    assert env.step(4)[1] == 2


def test_what_cannot_be_copied_is_refused():
    counts = (count for count in range(9999))
    with pytest.raises(ValueError, match="Each race needs its own copy of <lambda>"):
        gym.make("CarRace-v0", reward=lambda before, after: next(counts))


def test_a_class_that_counts_in_a_global_is_refused():
    text = "class Counts:\n    def __call__(self, one, other):\n        global n\n        n = 1"
    with pytest.raises(ValueError, match="Keep it in an attribute of self"):
        gym.make("CarRace-v0", reward=names_in(text)["Counts"])


def test_memory_in_a_helper_module_is_each_races_own_or_is_refused():
    listing = "seen = []\ndef listed():\n    seen.append(1)\n    return len(seen)"
    written("helpers.py", f"{IN_A_GLOBAL}\n{listing}")
    lines = ["import helpers", "from helpers import listed", "by_name = lambda a, b: listed()"]
    written("mine.py", "\n".join([*lines, "by_module = lambda a, b: helpers.counter(a)"]))
    result = evaluate("greedy", races=2, reward="mine.py:by_name", **SHORT)
    assert result.returns.tolist() == [10, 10]
    with pytest.raises(ValueError, match="counter assigns to a global variable"):
        evaluate("greedy", races=2, reward="mine.py:by_module")


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
@pytest.mark.parametrize("role", ["reward", "end_when", "observe"])
def test_whatever_a_plain_function_raises_reaches_the_caller_with_its_line(role, error):
    def fails_far_away(*views):
        if views[-1].x > 5000:  # as in no sample race
            raise error("mine")
        return 0

    envs = gym.make_vec("CarRace-v0", 40, **{role: fails_far_away})
    envs.reset(seed=0, options={"cars": [[4999, 200, 9, 0, 0, 0]]})
    with pytest.raises(error, match="mine") as raised:
        envs.step([7] * 40)
    assert raised.traceback[-1].name == "fails_far_away"
    envs.reset(seed=0)
    assert not envs.step([7] * 40)[2].any()


def test_a_race_that_ended_in_a_step_which_then_failed_is_forgotten_by_a_reset():
    def ends_or_fails(before, after):
        assert after.x < 6000
        return after.x > 5000

    envs = gym.make_vec("CarRace-v0", 40, end_when=ends_or_fails)
    cars = np.full((40, 1, 6), [200.0, 200, 0, 0, 0, 0])
    cars[[0, 39], 0, 0] = 5500, 6500
    envs.reset(seed=0, options={"cars": cars})
    with pytest.raises(AssertionError):
        envs.step([7] * 40)
    cars[[0, 39], 0, 0] = 200, 5500
    envs.reset(seed=0, options={"cars": cars})
    for _ in range(3):
        envs.step([7] * 40)
    assert envs.race_seeds[0] == 0
