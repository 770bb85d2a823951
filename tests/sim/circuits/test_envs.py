import copy
import pickle

import gymnasium as gym
import mo_gymnasium
import numpy as np
import pytest
from mo_gymnasium.wrappers import LinearReward, MORecordEpisodeStatistics
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import parallel_to_aec
from stable_baselines3 import PPO

import carrace_gym
from carrace_gym import CircuitObs, CircuitReadings, behaviour, evaluate, load_agent, load_circuit
from carrace_gym.sim.measures import MEASURES
from tests.playing import assert_same, drive, play, some_actions
from tests.sim.circuits.geometry import ENV

VARIED = {"circuit": ["oval", "eight", "generated-1"], "noise": 0.02, "seat": "random"}
VARIED["opponent"] = [None, "follower", "random"]
MO = "mo-carrace-circuit-v0"


@pytest.mark.parametrize("rangefinders", [5, 19])
def test_every_shell_gives_the_same_races(rangefinders):
    options = VARIED | {"rangefinders": rangefinders, "wall_penalty": 3}
    result, follower = evaluate("follower", races=37, **options), load_agent("follower")
    envs = gym.make_vec(ENV, 37, **options)
    seen, _ = envs.reset(seed=result.seeds.tolist())
    assert {circuit.name for circuit in envs.circuit} == set(VARIED["circuit"])
    for _ in range(700):
        seen, _, _, truncated, infos = envs.step(follower.predict(seen)[0])
        assert envs.observation_space.contains(seen)
    assert truncated.all()
    expected = result.scores, result.opponent_scores, result.laps
    assert_same((infos["score"], infos["opponent_score"], infos["laps"]), expected)
    for race in (0, 5, 36):
        info, rewards, _ = drive(gym.make(ENV, **options), follower, int(result.seeds[race]))
        assert [info[k] for k in ("score", "opponent_score", "laps")] == [
            column[race] for column in expected
        ]
        assert rewards.sum() == pytest.approx(info["score"])


def test_pettingzoo_gives_the_duel_and_passes_its_checks():
    both, duel = (
        carrace_gym.parallel_env(circuit="bean", wall_penalty=0),
        gym.make(ENV, opponent="follower"),
    )
    seen, follower = both.reset(seed=3)[0], load_agent("follower")
    while both.agents:
        seen, _, _, _, infos = both.step({car: follower.predict(seen[car])[0] for car in seen})
    assert infos["car_0"] == drive(duel, follower, 3)[0] | {"TimeLimit.truncated": True}
    parallel_api_test(both, num_cycles=800)
    api_test(parallel_to_aec(carrace_gym.parallel_env(circuit="eight", noise=0.1)), num_cycles=100)


def test_sb3_reports_laps_and_its_zip_drives_as_the_model(tmp_path):
    envs = carrace_gym.make_sb3_vec_env(ENV, 4, seed=0, rangefinders=19, circuit="oval")
    seen, follower = envs.reset(), load_agent("follower-v0")
    for _ in range(700):
        seen, _, _, infos = envs.step(follower.predict(seen)[0])
    assert [info["laps"] for info in infos] == [4] * 4
    assert infos[0]["episode"]["r"] == pytest.approx(infos[0]["score"], abs=1e-3)
    model = PPO("MlpPolicy", envs, n_steps=16, batch_size=32).learn(64)
    model.save(tmp_path / "model.zip")
    assert_same(
        load_agent(tmp_path / "model.zip").predict(seen)[:1],
        model.predict(seen, deterministic=True)[:1],
    )
    with pytest.raises(ValueError, match=r"PPO agent was made for .* 19 rangefinders"):
        gym.make(ENV, opponent=model)


@pytest.mark.parametrize("env_id", [ENV, MO])
def test_snapshots_and_copies_carry_on_alike(env_id):
    env, actions = gym.make(env_id, **VARIED | {"opponent": "random"}), some_actions(120)
    env.reset(seed=1)
    play(env, actions[:60])
    snapshot, copies = (
        env.unwrapped.snapshot(),
        [copy.deepcopy(env), pickle.loads(pickle.dumps(env))],
    )
    expected = play(env, actions[60:])
    env.reset(seed=2)
    env.unwrapped.restore(snapshot)
    for each in (env, *copies):
        assert_same(play(each, actions[60:]), expected)
    other = gym.make(env_id, circuit="serpent")
    other.reset()
    with pytest.raises(ValueError, match="snapshot is of"):
        other.unwrapped.restore(snapshot)


def test_starts_are_jittered_and_the_cars_never_begin_in_contact():
    narrow = load_circuit("oval").rows * [1, 1, 5 / 16, 5 / 16]
    envs = gym.make_vec(ENV, 500, circuit=narrow, opponent="follower")
    envs.reset(seed=0)
    cars = envs.cars
    assert len(np.unique(cars[:, 0, 0])) == 500
    assert np.ptp(cars[:, 0, 4]) == pytest.approx(0.2, abs=0.01)
    assert np.linalg.norm(cars[:, 0, :2] - cars[:, 1, :2], axis=1).min() > 22.4


def test_the_readings_have_the_stated_signs_and_units():
    env = gym.make(ENV, circuit="horseshoe")
    y = load_circuit("horseshoe").left[0, 1] + 13  # the road runs along +x, and is 52 wide
    seen = CircuitReadings(env.reset(options={"cars": [[150, y, 3, 0, 0.2, 0]]})[0])
    assert (seen.track_angle, seen.offset) == pytest.approx((0.2, 0.5), abs=1e-3)
    assert seen.speed == pytest.approx(3 * np.cos(0.2))
    assert seen.walls[3:] * 565 == pytest.approx(np.array([13, 39]) / np.cos(0.2), abs=0.01)
    goal = env.unwrapped.waypoints[0] - [150, y]
    assert seen.waypoint_distance * 565 == pytest.approx(np.linalg.norm(goal), abs=0.01)
    assert 30 < goal[0] < 170


def test_noise_has_its_deviation_and_does_not_leak_the_truth():
    options = {"cars": [[150, 361, 3, 0, 0, 0], [200, 361, 0, 0, 0, 0]]}
    clean, noisy = (
        gym.make_vec(ENV, 4000, circuit="horseshoe", opponent="random", noise=noise).reset(
            seed=0, options=options
        )[0]
        for noise in (None, 0.03)
    )
    sensed = [0, 1, 2, 3, 4, 9, 10, 13, 14, 17, 18, *range(22, 28)]
    errors = (noisy - clean)[:, sensed]
    assert errors.std(axis=0) == pytest.approx(0.03, rel=0.06)
    assert np.abs(np.corrcoef(errors.T) - np.eye(len(sensed))).max() < 0.07
    for angle in (CircuitObs.TRACK_ANGLE, CircuitObs.WAYPOINT_ANGLE, CircuitObs.OTHER_ANGLE):
        np.testing.assert_allclose(noisy[:, angle + 2], np.sin(np.pi * noisy[:, angle]), atol=1e-6)
    assert (noisy[:, 28:] == 2).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gym.make(ENV, opponent="sensible"), "made for the observation of the open field"),
        (lambda: gym.make("CarRace-v0", opponent="follower"), "Race it with a circuit"),
        (lambda: evaluate("champion", circuit="oval"), "Race it with no circuit"),
        (lambda: evaluate("circuit-ppo", circuit="oval", rangefinders=19), "rangefinders=5"),
        (lambda: load_agent("ppo").predict(np.zeros(32)), "observation of a circuit with 5"),
        (lambda: gym.make(ENV, rangefinders=65), "from 1 to 64"),
        (lambda: gym.make("CarRace-v0", rangefinders=5), "Only a circuit"),
        (lambda: gym.make(ENV, rules="ring"), "for the open field"),
        (lambda: gym.make(ENV, waypoints="track-1"), "its own waypoints"),
        (
            lambda: gym.make(ENV, noise={"angle_std": 1}),
            "standard deviation, which must be a number from 0 to 1",
        ),
        (lambda: gym.make(ENV, circuit="Oval"), "Did you mean 'oval'"),
        (lambda: gym.make(ENV, circuit=[]), "at least one"),
        (lambda: gym.make(ENV, circuit="generated-0..99999999999"), "at most 1000"),
        (lambda: gym.make(MO, measures=["wall_collisions"]), "min:wall_collisions or max:"),
    ],
)
def test_refusals_name_the_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_car_off_the_road_is_refused_and_the_old_race_goes_on():
    env, twin = gym.make(ENV), gym.make(ENV)
    for each in (env, twin):
        each.reset(seed=0)
    with pytest.raises(ValueError, match="not on the road of bean"):
        env.reset(seed=1, options={"cars": [[150, 250, 0, 0, 0, 0]]})
    assert_same(play(env, [7] * 30), play(twin, [7] * 30))


def test_the_measures_are_what_a_bystander_counts():
    result, agent = evaluate("ramming", "follower-v0", 5, circuit="serpent"), load_agent("ramming")
    env, shaped = (
        gym.make(ENV, circuit="serpent", opponent="follower-v0", reward=r)
        for r in ("score", "shaped")
    )
    counted = []
    for seed in result.seeds.tolist():
        seen, _ = env.reset(seed=seed)
        shaped.reset(seed=seed)
        actions, cars, walls = [], [], 0
        for _ in range(700):
            actions.append(int(agent.predict(seen)[0]))
            seen, reward, _, _, info = env.step(actions[-1])
            walls += shaped.step(actions[-1])[1] < reward - 0.05
            cars.append(env.unwrapped.cars)
        own, other = np.swapaxes(cars, 0, 1)
        drives, steers = np.divmod(actions, 3)
        counted.append(
            {
                "progress": info["score"],
                "relative_progress": info["score"] - info["opponent_score"],
                "top_speed": np.hypot(own[:, 2], own[:, 3]).max(),
                "steering_changes": np.count_nonzero(np.diff(steers)),
                "driving_changes": np.count_nonzero(np.diff(drives)),
                "wall_collisions": walls,
                "proximity": 500 - np.linalg.norm(own[:, :2] - other[:, :2], axis=1).mean(),
            }
        )
    found = behaviour("ramming", "follower-v0", 5, circuit="serpent")
    for name in counted[0]:
        assert found[name].mean == pytest.approx(np.mean([race[name] for race in counted]))
    assert found["progress_variance"].mean == pytest.approx(result.progress.std())
    assert 0 < found["car_collisions"].mean == pytest.approx(700 - found["clean_steps"].mean)


def test_a_races_vector_rewards_sum_to_its_measures():
    env, agent = mo_gymnasium.make(MO, circuit="serpent"), load_agent("ramming")
    seed = int(evaluate(agent, "follower-v0", 1, circuit="serpent").seeds[0])
    _, rewards, _ = drive(env, agent, seed)
    assert all(map(env.unwrapped.reward_space.contains, rewards))
    found = behaviour(agent, "follower-v0", 1, circuit="serpent")
    signs = [1, 1, 1, 1, -1, -1, -1, 1, 1, 1]
    expected = [sign * found[name].mean for sign, name in zip(signs, MEASURES, strict=True)]
    assert rewards.sum(axis=0, dtype=float) == pytest.approx(expected, abs=1e-3)


def test_the_variance_reward_spans_five_races_and_mo_gymnasiums_wrappers_work():
    measures = ["progress", "min:progress_variance"]
    env = MORecordEpisodeStatistics(gym.make(MO, measures=measures, max_episode_steps=50))
    returns = []
    for race in range(7):
        env.reset(seed=None if race else 0)
        returns.append(
            [env.step(action)[4] for action in some_actions(50, seed=race)][-1]["episode"]["r"]
        )
    progress, variance = np.transpose(returns)
    assert -variance[-1] == pytest.approx(progress[2:].std(), abs=1e-4)
    weighted = LinearReward(gym.make(MO, measures=measures), np.array([1.0, 0.0]))
    weighted.reset(seed=0)
    assert np.isscalar(weighted.step(7)[1])


@pytest.mark.parametrize("circuit", ["eight", "generated-0"])
def test_the_car_stays_in_the_frame(circuit):
    env, agent = gym.make(ENV, circuit=circuit, render_mode="rgb_array"), load_agent("follower")
    seen, _ = env.reset(seed=0)
    for step in range(300):
        seen = env.step(agent.predict(seen)[0])[0]
        if step % 100 == 0:
            lamps = (
                np.abs(env.render()[100:].astype(int) - [255, 248, 220]).sum(axis=2) < 40
            ).sum()
            assert 0 < lamps < 60
