import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import carrace_gym
from carrace_gym import load_agent, run_sweep, run_training
from carrace_gym.io.checkpoints import read_checkpoint
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.fast.network import forward, new_network, new_units, policy_parameters
from carrace_gym.learn.fast.races import Races
from carrace_gym.runs import loop
from tests.evolve.test_evolution import stop_at
from tests.playing import some_actions

SMALL = {
    "algorithm": "fast-ppo",
    "steps": 4096,
    "n_envs": 32,
    "hidden": [16],
    "curve_points": 2,
    "curve_races": 2,
}
SMALL |= {"model": {"n_steps": 16, "batch_size": 128}}


@pytest.mark.parametrize(
    ("task", "least"),
    [
        ({"opponents": ["solo"]}, 17),
        ({"opponents": ["solo"], "symmetric": False}, 10),
        ({"circuit": "oval"}, 30),
    ],
)
def test_it_learns(tmp_path, task, least):
    settings = {
        "algorithm": "fast-ppo",
        "steps": 2_000_000,
        "hidden": [32, 32],
        "curve_points": 1,
    } | task
    run_training(tmp_path, settings)
    start, end = (point["solo"] for point in Run(tmp_path).history())
    assert start < least < end


def test_a_seed_repeats_on_any_number_of_threads(tmp_path):
    settings = SMALL | {"n_envs": 600, "steps": 20_000, "model": {"batch_size": 1000}}
    first, again, other = (
        run_training(tmp_path / str(threads), settings | {"seed": seed}, threads=threads).genome
        for threads, seed in ((1, 1), (3, 1), (2, 2))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "options",
    [
        {"env": "CarRaceNoisy-v0"},
        {"rules": "ring"},
        {"waypoints": "track-1"},
        {"reaction_delay": 3},
        {"seat": 1},
        {"reward": "margin"},
        {"opponents": ["greedy", "self"]},
        {"activation": "tanh"},
        {"circuit": ["oval", "bean"], "rangefinders": 19},
        {"model": SMALL["model"] | {"episode_steps": 20}},
        {"reward": "champion"},
        {"model": SMALL["model"] | {"final_ent_coef": 0.5}},
    ],
    ids=str,
)
def test_each_option_changes_what_is_learned(tmp_path, options):
    usual, changed = (
        run_training(tmp_path / name, SMALL | own) for name, own in (("a", {}), ("b", options))
    )
    assert not np.array_equal(usual.genome, changed.genome)
    assert np.array_equal(load_agent(tmp_path / "b").genome, changed.genome)


def test_the_agent_drives_as_the_learner_did_through_the_mirror():
    """Its parameters are laid out as an mlp's genome, and its actions are mirrored back."""
    random, config = np.random.default_rng(0), carrace_gym.RaceConfig()
    network = new_network(36, (8,), 9, True, random)
    network.parameters[:] = random.normal(size=len(network.parameters))
    family = carrace_gym.make_family("mlp", hidden=[8], activation="relu", symmetric=True)
    agent, races = (
        carrace_gym.Controller(family, policy_parameters(network, 9)),
        Races(config, 40, True),
    )
    twin, inputs = gym.make_vec("CarRace-v0", 40), np.empty((36, 40), np.float32)
    races.reset(0)
    observations = twin.reset(seed=0)[0]
    for _ in range(60):
        races.observe(inputs)
        races.step(forward(network, inputs, new_units(network, 40))[:-1].argmax(axis=0))
        observations = twin.step(agent.predict(observations)[0])[0]
    assert np.array_equal(races.episodes.cars(), twin.cars)


def test_without_shaping_the_rewards_sum_to_the_points_less_the_opponents_cost():
    reward = "champion:opponent_point_cost=0.25:training_done=1"
    races = Races(carrace_gym.RaceConfig(max_episode_steps=300, reward=reward), 8, symmetric=True)
    races.episodes.set_opponent("sensible", np.arange(8))
    races.reset(0)
    total = sum(races.step(np.full(8, 6))[0].copy() for _ in range(600))  # greedy, in the mirror
    envs, points = gym.make_vec("CarRaceDuel-v0", 8, max_episode_steps=300), 0
    observations, greedy = envs.reset(seed=0)[0], load_agent("greedy")
    for _ in range(601):
        observations, _, _, over, info = envs.step(greedy.predict(observations)[0])
        points += over * (info["score"] - 0.25 * info["opponent_score"])
    assert total.tolist() == points.tolist()
    assert points.any()


def test_a_run_resumes_with_its_league_and_another_starts_from_it(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = SMALL | {
        "opponents": ["self"],
        "self_play_interval": 512,
        "past_selves": 6,
        "tensorboard": True,
    }
    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path / "run", settings, report=stop_at(0.5))
    early = read_checkpoint(tmp_path / "run/checkpoint.npz")["past_selves"]
    agent = run_training(tmp_path / "run")
    late = read_checkpoint(tmp_path / "run/checkpoint.npz")["past_selves"]
    assert np.array_equal(late, [*early[-2:], *late[2:5], agent.genome])
    assert [point["steps"] for point in Run(tmp_path / "run").history()] == [0, 2048, 4096]
    logged = (
        EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Tensors("train/value_loss")
    )
    assert [each.step for each in logged] == list(range(512, 4097, 512))

    frozen = SMALL | {"start_from": str(tmp_path / "run"), "learning_rate": 0}
    assert np.array_equal(run_training(tmp_path / "next", frozen).genome, agent.genome)
    (tmp_path / "run/checkpoint.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"checkpoint\.npz: it is damaged"):
        run_training(tmp_path / "damaged", frozen)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"n_steps": 0}, "n_steps must be a whole number"),
        ({"n_steps": 100_000}, "at most 10,000,000"),
        ({"opponent_point_cost": 0.5}, "now a setting of the reward"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, model, message):
    settings = {"algorithm": "fast-ppo", "model": model}
    with pytest.raises(ValueError, match=message):
        run_training(tmp_path / "run", settings)
    with pytest.raises(ValueError, match=message):
        run_sweep(tmp_path / "run", {"verb": "train", "settings": settings})
    assert not (tmp_path / "run").exists()


WITHOUT_TORCH = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "stable_baselines3", "tensorboard", "pymoo"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
from carrace_gym.cli import main
sys.exit(main())
"""


def test_the_demo_needs_no_torch_and_leaves_its_report(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, "demo", "--quick", "--json"]
    rows = json.loads(subprocess.check_output(command, cwd=tmp_path))["agents"]
    assert {row["name"] for row in rows} >= {"new learned", "new evolved", "ppo", "dqn", "sensible"}
    assert "Learning curves" in (tmp_path / "runs/demo/report.html").read_text()


def test_a_circuits_training_costs_are_charged_as_described():
    reward = "overtaking:crawl_cost=0.4:car_contact_cost=0.5:place_bonus=0"
    reward += ":penalties_from=1:training_done=0.75"
    config = carrace_gym.RaceConfig(circuit="oval", reward=reward, scattered_starts=True)
    races = Races(config, 80, symmetric=False, all_seats=True)
    races.reset(0)
    episodes, touches = races.episodes, 0
    assert np.ptp(episodes.cars()[:, 0, :2], axis=0).min() > 100  # all round the lap
    for actions in some_actions(60, 80):
        before = episodes.report(range(2)).standing
        rewards = races.step(actions)[0].reshape(2, 40)
        after = episodes.report(range(2)).standing
        score, progress = ((after[place] - before[place]).reshape(2, 40) for place in (0, 4))
        gain = 0.75 * score + 0.25 * progress
        cars = episodes.cars().swapaxes(0, 1)
        speed = np.abs(cars[..., 2] * np.cos(cars[..., 4]) + cars[..., 3] * np.sin(cars[..., 4]))
        contact = after[3].reshape(2, 40)
        touches += contact.sum()
        expected = gain - 0.4 * np.maximum(1 - speed / 2.5, 0) - 0.75 * 0.5 * contact
        assert rewards == pytest.approx(expected, abs=1e-5)
    assert touches > 0
