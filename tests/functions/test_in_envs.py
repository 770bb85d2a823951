"""A user's reward, added entries and ending: plain and compiled, in every API."""

import copy
import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import carrace_gym
from carrace_gym import Obs, Readings, compiled, evaluate, load_agent
from carrace_gym.sim.functions.callbacks import callback_for
from tests.functions.users import cautious, gaps, smooth, spun
from tests.playing import assert_same, drive, play, some_actions

PLAIN = {"reward": smooth, "observe": gaps, "end_when": spun}
COMPILED = {role: compiled(function) for role, function in PLAIN.items()}
GROUNDS = [{"noise": {"angle_std": 0.2}}, {"circuit": "oval", "noise": 0.01}]
STEPS = 50


def by_single(seed, options):
    env = gym.make("CarRace-v0", opponent="random", **options)
    record = [env.reset(seed=seed)[0]]
    for action in some_actions(STEPS, seed=seed):
        *parts, info = env.step(action)
        record += [*parts, *map(info.get, sorted(info))] + (
            [env.reset()[0]] if any(parts[2:]) else []
        )
    return record


def by_vector(seed, options, mode="NextStep", vectorization=None):
    own = {"vector_kwargs": {"autoreset_mode": mode}} if vectorization else {"autoreset_mode": mode}
    envs = gym.make_vec(
        "CarRace-v0", 34, vectorization, opponent=["random", None], **own, **options
    )
    record = [envs.reset(seed=seed)[0]]
    for actions in some_actions(STEPS, 34, seed=seed):
        *parts, info = envs.step(actions)
        record += [*parts, info["score"], *(e for e in info.get("final_obs", ()) if e is not None)]
    return record


def by_sb3(seed, options):
    envs = carrace_gym.make_sb3_vec_env(n_envs=3, seed=seed, **options)
    return [
        envs.reset(),
        *(p for each in some_actions(STEPS, 3, seed=seed) for p in envs.step(each)[:3]),
    ]


def by_pettingzoo(seed, options):
    env = carrace_gym.parallel_env(**options)
    record = list(env.reset(seed=seed)[0].values())
    for actions in some_actions(STEPS, 2, seed=seed):
        parts = env.step(dict(zip(env.possible_agents, actions, strict=True)))[:4]
        record += [value for part in parts for value in part.values()]
        record += [] if env.agents else list(env.reset()[0].values())
    return record


def by_evaluate(seed, options):
    result = evaluate("random", "random", 40, seed, equal_terms=seed % 2 == 0, **options)
    return [result.scores, result.returns, result.steps]


@pytest.mark.parametrize("ground", GROUNDS, ids=["field", "circuit"])
@pytest.mark.parametrize(
    "api",
    [
        by_single,
        by_vector,
        functools.partial(by_vector, mode="SameStep"),
        by_sb3,
        by_pettingzoo,
        by_evaluate,
    ],
)
@given(
    st.integers(0, 2**31),
    st.sampled_from([1, 3]),
    st.floats(0, 2),
    st.sets(st.sampled_from(list(PLAIN)), min_size=1),
)
@settings(max_examples=5)
def test_plain_and_compiled_functions_agree(api, ground, seed, skip, weight, in_python):
    options = ground | {"frame_skip": skip, "max_episode_steps": 30}
    fast = COMPILED | {"reward": COMPILED["reward"].changed(weight=weight)}
    plain = PLAIN | {"reward": functools.partial(smooth, weight=weight)}
    mixed = fast | {role: plain[role] for role in in_python}
    for one, other in zip(api(seed, options | fast), api(seed, options | mixed), strict=True):
        np.testing.assert_allclose(np.float64(one), np.float64(other), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_endings_and_a_frame_skip_restart_as_in_gymnasiums_own_vector(mode):
    options = COMPILED | {"frame_skip": 4, "max_episode_steps": 9}
    ours = by_vector(1, options, mode)
    assert_same(ours, by_vector(1, options, mode, "sync"))
    assert sum(np.sum(each) for each in ours if np.asarray(each).dtype == bool) > 0


@pytest.mark.parametrize("functions", [PLAIN, COMPILED], ids=["plain", "compiled"])
def test_a_reward_and_an_ending_see_the_truth_and_entries_see_the_noise(functions):
    env = gym.make("CarRace-v0", noise={"spin_std": 1, "distance_std": 0.3}, **functions).unwrapped
    score, terminated = env.reset(seed=0)[1]["score"], False
    while not terminated:
        _, _, vx, vy, heading, _ = env.cars[0]
        seen, reward, terminated, _, info = env.step(8)
        spin, speed = env.cars[0, 5], vx * np.cos(heading) + vy * np.sin(heading)
        assert reward == pytest.approx(info["score"] - score - 0.5 * spin + 0.01 * speed, abs=1e-6)
        assert terminated == (spin > 0.13)
        gap = (seen[Obs.WAYPOINT_DISTANCE] - seen[Obs.NEXT_DISTANCE]) * 200 / 565
        assert seen[28] == pytest.approx(gap, abs=1e-6)
        assert Readings(seen, env.config.layout).added.tolist() == seen[28:].tolist()
        score = info["score"]
    assert env.observation_space.shape == (30,)


def test_a_frame_skip_repeats_the_action_and_sums_the_rewards():
    skipping, plain = gym.make("CarRaceDuel-v0", frame_skip=3), gym.make("CarRaceDuel-v0")
    for env in (skipping, plain):
        env.reset(seed=0)
    seen, rewards, truncated = play(skipping, actions := some_actions(334))
    expected = play(plain, np.repeat(actions, 3)[:1000])
    last, flags = expected[0][[*range(2, 1000, 3), 999]], [Obs.SCORED, Obs.OTHER_SCORED]
    last[:, flags] = np.maximum.reduceat(expected[0][:, flags], range(0, 1000, 3))
    assert np.array_equal(seen, last)
    assert rewards == pytest.approx(np.add.reduceat(expected[1], range(0, 1000, 3)))
    assert (np.flatnonzero(truncated).tolist(), skipping.spec.max_episode_steps) == ([333], 334)
    info = drive(skipping, load_agent("combined"), int(evaluate("greedy", races=1).seeds[0]))[0]
    for agent in (
        "combined",
        lambda seen: int(load_agent("combined").predict(seen.observation)[0]),
    ):
        assert evaluate(agent, "sensible", 1, frame_skip=3).scores[0] == info["score"] > 0


def test_a_setting_changes_in_mid_race_with_no_compiling():
    env = gym.make("CarRace-v0", reward=COMPILED["reward"])
    twin = gym.make("CarRace-v0", reward=functools.partial(smooth, weight=2))
    for each in (env, twin):
        each.reset(seed=0)
        play(each, [8] * 9)
    compilations = callback_for.cache_info().misses
    env.set_wrapper_attr("reward", COMPILED["reward"].changed(weight=2))
    assert play(env, [8] * 9)[1] == pytest.approx(play(twin, [8] * 9)[1])
    assert callback_for.cache_info().misses == compilations


def test_an_outside_value_that_changes_takes_effect_at_the_next_reset():
    bonus, key = 1.0, 7
    env = gym.make(
        "CarRace-v0",
        reward=compiled(lambda before, after: bonus),
        opponent=compiled(lambda seen: key),
    )
    env.reset(seed=0)
    assert env.step(4)[1] == 1
    bonus, key = 2.5, 1
    env.reset(seed=0)
    seen, rewards, _ = play(env, [4] * 9)
    assert rewards[0] == 2.5
    assert seen[-1, Obs.OTHER_SPEED_AHEAD] > 0  # it faces the other way


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("functions", [PLAIN, COMPILED], ids=["plain", "compiled"])
def test_a_copy_in_mid_race_has_its_own_earlier_state(clone, functions):
    env = gym.make("CarRace-v0", **functions)
    env.reset(seed=0)
    play(env, [7] * 9)
    twin, again = clone(env), gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert_same(play(env, [7, 8] * 5), play(twin, [7, 8] * 5))
    assert again.unwrapped.config == env.unwrapped.config


def not_a_number(before, after):
    return after.speed * np.nan if after.steps > 2 else 0.0


def no_entry(car):
    return 1.0, np.inf if car.steps > 2 else 0.0


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
@pytest.mark.parametrize(("role", "function"), [("reward", not_a_number), ("observe", no_entry)])
def test_what_is_not_finite_is_an_error_that_names_the_function(form, role, function):
    options = {role: form(function)}
    for api in (by_single, by_vector, by_pettingzoo):
        with pytest.raises(ValueError, match=f"{role}={function.__name__} gave NaN"):
            api(0, options)


def with_an_inner_function(before, after):
    def gain(weight):
        return weight * after.speed

    return gain(2)


def test_a_function_that_is_defined_inside_a_compiled_one_can_read_the_car():
    rewards = []
    for reward in (with_an_inner_function, compiled(with_an_inner_function)):
        env = gym.make("CarRace-v0", reward=reward)
        env.reset(seed=0)
        rewards.append(env.step(7)[1])
    assert rewards[0] == pytest.approx(rewards[1]) != 0


def with_a_dict(before, after):
    table = {"speed": after.speed}
    return table["speed"]


def printing(before, after):
    print(after.speed)
    return 0.0


def misspelt(before, after):
    return after.sped


@pytest.mark.parametrize(
    ("function", "words"),
    [(with_a_dict, 'table["speed"]'), (printing, "it prints"), (misspelt, "Did you mean 'speed'")],
)
def test_what_cannot_be_compiled_gets_a_short_error_with_the_users_line(function, words):
    with pytest.raises(ValueError, match=f"{function.__name__} cannot be compiled") as error:
        gym.make("CarRace-v0", reward=compiled(function))
    message = str(error.value)
    assert (words in message, "test_in_envs.py" in message, len(message) < 900) == (
        True,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": gaps}, r"gaps must take \(before, after\)"),
        ({"reward": "dense:parking_cots=1"}, "Did you mean 'parking_cost'"),
        ({"observe": lambda car: None}, "must return a number"),
        ({"reward": compiled(smooth, weight="much")}, "the setting weight of smooth"),
    ],
)
def test_a_wrong_function_is_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("CarRace-v0", **options)


def analogue(seen):
    return 1 - seen.speed / 3, -9 * seen.waypoint_angle


@pytest.mark.parametrize(
    ("driver", "options"),
    [
        (cautious, {"noise": {"angle_std": 0.3}}),
        (cautious, {"circuit": "oval"}),
        (analogue, {"actions": "continuous"}),
    ],
)
def test_a_compiled_driver_races_as_the_plain_one(driver, options):
    fast, plain = (evaluate(each, each, 5, **options) for each in (compiled(driver), driver))
    assert_same([fast.scores, fast.opponent_scores], [plain.scores, plain.opponent_scores])
    env = gym.make("CarRace-v0", opponent=driver, **options)
    assert drive(env, compiled(driver), int(fast.seeds[0]))[0]["score"] == fast.scores[0] != 0


def test_a_compiled_drivers_wrong_action_is_blamed_on_it():
    def wild(seen):
        return 9 if seen.speed > 2 else 7

    with pytest.raises(ValueError, match="driver wild failed, or gave no action"):
        evaluate(compiled(wild), races=3)


@pytest.mark.parametrize(
    ("name", "circuit"),
    [
        *((name, None) for name in ("dense", "shaped", "margin", "champion")),
        ("overtaking", "oval"),
        ("lapping", "oval"),
    ],
)
def test_our_rewards_are_plain_functions_too(name, circuit):
    config = carrace_gym.RaceConfig(circuit=circuit, max_episode_steps=300)
    agent, function = config.ground.opponents[0], config.ground.rewards[name]
    named, plain = (
        evaluate(agent, "random", 3, config=config, reward=each) for each in (name, function)
    )
    assert named.returns == pytest.approx(plain.returns)
    assert named.returns.any()


def test_overtaking_pays_for_places_and_phases_the_penalties_in():
    def total(settings, agent="follower-v0", opponent="follower:pace=0.3"):
        reward = f"overtaking:crawl_cost=0:car_contact_cost=0:{settings}"
        return evaluate(agent, opponent, 8, circuit="oval", seat=1, ghost_cars=True, reward=reward)

    passing = total("place_bonus=7")
    assert passing.returns - passing.scores == pytest.approx(7 * (2 - passing.place))
    assert (passing.place == 1).all()
    for done, share in ((0, 0), (0.1, 0.25), (0.9, 1)):
        crash = total(f"penalties_from=0.4:training_done={done}", lambda seen: 7, None)
        assert crash.returns == pytest.approx(
            crash.progress + share * (crash.scores - crash.progress)
        )
        assert crash.wall_contacts.all()
