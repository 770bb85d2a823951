"""The libraries that people use beside this one, each as its own documentation uses it."""

import subprocess
import sys

import gymnasium as gym
import neat
import numpy as np
import pytest
import supersuit
from pettingzoo.test.state_test import test_state_space as check_state_space
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import carrace_gym
from carrace_gym.sim.presets import ENVS
from tests.playing import drive


def test_rl_zoo_trains_and_enjoys_and_its_zip_is_an_agent(tmp_path):
    def zoo(tool, *words):
        shared = "--algo ppo --env CarRace-v0 --gym-packages carrace_gym -f logs --num-threads 1"
        command = [sys.executable, "-m", f"rl_zoo3.{tool}", *shared.split(), *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    trained = zoo("train", "--conf-file", "carrace_gym.zoo", "-n", "8000", "--seed", "0")
    assert "('n_envs', 16)" in trained
    enjoyed = zoo("enjoy", "--no-render", "-n", "1000", "--seed", "5")
    agent = carrace_gym.load_agent(tmp_path / "logs/ppo/CarRace-v0_1/CarRace-v0.zip")
    score = drive(gym.make("CarRace-v0"), agent, 5)[1].sum()
    reward = float(enjoyed.partition("Episode Reward: ")[2].split()[0])
    assert reward == pytest.approx(score, abs=0.01)


def test_rl_zoo_trains_a_cnn_on_the_pixel_id_and_its_zip_is_an_agent(tmp_path):
    line = (
        "-m rl_zoo3.train --algo ppo --env CarRacePixels-v0 --gym-packages carrace_gym -f logs "
        "--conf-file carrace_gym.zoo --num-threads 1 --seed 0 -n 64 --hyperparams n_envs:4"
    )
    subprocess.check_output([sys.executable, *line.split()], cwd=tmp_path)
    model = tmp_path / "logs/ppo/CarRacePixels-v0_1/CarRacePixels-v0.zip"
    assert carrace_gym.evaluate(model, races=2, max_episode_steps=8).scores.shape == (2,)
    assert carrace_gym.load_agent(model).made["settings"]["frame_skip"] == 4


@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")  # SuperSuit's vector has none
def test_supersuit_skips_frames_and_its_copies_race_apart():
    env = carrace_gym.parallel_env(max_cycles=90, reward="score")
    env.reset()
    skipping = supersuit.frame_skip_v0(env, 3)
    copies = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(skipping), 4, base_class="stable_baselines3"
    )
    assert len({row.tobytes() for row in copies.reset()}) == 8
    model = PPO("MlpPolicy", VecMonitor(copies), n_steps=128, n_epochs=1).learn(2000)
    assert {episode["l"] for episode in model.ep_info_buffer} == {30}
    assert all(abs(episode["r"] - round(episode["r"])) < 1e-4 for episode in model.ep_info_buffer)


@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
@pytest.mark.parametrize(
    "end_when", [None, lambda before, after: after.steps >= 6], ids=["limit", "ending"]
)
@pytest.mark.parametrize("skip", [1, 3])
def test_under_supersuit_sb3_can_tell_a_truncation_from_a_termination(end_when, skip):
    env = supersuit.frame_skip_v0(carrace_gym.parallel_env(max_cycles=6, end_when=end_when), skip)
    cars = supersuit.pettingzoo_env_to_vec_env_v1(env)
    envs = supersuit.concat_vec_envs_v1(cars, 1, base_class="stable_baselines3")
    envs.reset()
    *before, (_, _, ended, infos) = (envs.step(np.array([7, 7])) for _ in range(6 // skip))
    assert ended.all()
    assert [info.get("TimeLimit.truncated", False) for info in infos] == [end_when is None] * 2
    assert not any(info.get("TimeLimit.truncated") for step in before for info in step[3])


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_argument_is_refused_in_the_words_after_which_torchrl_tries_again(make):
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'frameskip'.*'frame_skip'"):
        make("CarRace-v0", frameskip=1)


@pytest.mark.parametrize("env_id", ENVS)
def test_the_reward_threshold_is_nine_tenths_of_the_best_bundled_agents_return(env_id):
    config = gym.make(env_id).unwrapped.config
    best = "racer" if config.circuits else "continuous" if "Continuous" in env_id else "champion"
    reward = ENVS[env_id].get("reward", "dense")
    returns = carrace_gym.evaluate(best, races=100, seed=1000, env=env_id, reward=reward).returns
    # It is rounded down, and comes from more races than these.
    threshold = gym.make(env_id).spec.reward_threshold
    assert threshold + 0.5 == pytest.approx(0.9 * returns.mean(), abs=1.5)


def test_the_pettingzoo_env_has_a_state_and_each_cars_return_is_its_score():
    env, agent = carrace_gym.parallel_env(reward="score"), carrace_gym.load_agent("ppo")
    returns = np.zeros(2)
    check_state_space(env)
    seen, _ = env.reset(seed=0)
    while env.agents:
        seen, rewards, _, _, infos = env.step({car: agent.predict(seen[car])[0] for car in seen})
        returns += list(rewards.values())
        assert env.state_space.contains(env.state())
    assert env.state().tolist() == [*seen["car_0"], *seen["car_1"]]
    assert returns == pytest.approx([infos[car]["score"] for car in seen])


def test_eval_callback_takes_our_vector_env_beside_sb3s_own():
    short = {"max_episode_steps": 100, "reward": "score"}
    training = VecNormalize(carrace_gym.make_sb3_vec_env("CarRace-v0", 8, **short))
    evaluation = VecNormalize(make_vec_env(lambda: gym.make("CarRace-v0", **short)), training=False)
    callback = EvalCallback(evaluation, eval_freq=256, n_eval_episodes=2, verbose=0)
    model = PPO("MlpPolicy", training, n_steps=128, n_epochs=1).learn(2048, callback)
    assert np.array_equal(evaluation.obs_rms.mean, training.obs_rms.mean)
    assert all(episode["r"] == episode["score"] for episode in model.ep_info_buffer)
    assert set(evaluate_policy(model, training, 8, return_episode_rewards=True)[1]) == {100}


NEAT = """
[NEAT]
fitness_criterion = max
fitness_threshold = 100
pop_size = 30
reset_on_extinction = False
no_fitness_termination = False
seed = 1
[DefaultGenome]
num_inputs = 2
num_hidden = 0
num_outputs = 2
feed_forward = True
initial_connection = full_direct
activation_default = tanh
activation_options = tanh
aggregation_default = sum
aggregation_options = sum
compatibility_disjoint_coefficient = 1.0
compatibility_weight_coefficient = 0.5
enabled_default = True
single_structural_mutation = False
structural_mutation_surer = default
{numbers}
[DefaultSpeciesSet]
compatibility_threshold = 3.0
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 15
species_elitism = 1
[DefaultReproduction]
elitism = 2
survival_threshold = 0.2
min_species_size = 2
"""
RATES = "activation_mutate_rate aggregation_mutate_rate enabled_mutate_rate"
RATES += " enabled_rate_to_true_add enabled_rate_to_false_add"
GENE = {"init_mean": 0, "init_stdev": 1, "init_type": "gaussian", "max_value": 30, "min_value": -30}
GENE |= {"mutate_power": 0.5, "mutate_rate": 0.7, "replace_rate": 0.1}


def test_neat_python_evolves_a_driver_through_the_objective(tmp_path):
    numbers = dict.fromkeys(RATES.split(), 0)
    numbers |= {f"{part}_{way}_prob": 0.1 for part in ("conn", "node") for way in ("add", "delete")}
    numbers |= {f"{of}_{k}": v for of in ("bias", "weight", "response") for k, v in GENE.items()}
    lines = "\n".join(f"{name} = {value}" for name, value in numbers.items())
    (tmp_path / "neat.ini").write_text(NEAT.format(numbers=lines))
    parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(neat.DefaultGenome, *parts, str(tmp_path / "neat.ini"))
    objective = carrace_gym.Objective(["solo"], races=4, max_episode_steps=600)

    def driver(genome):
        network = neat.nn.FeedForwardNetwork.create(genome, config)

        def drive(seen):
            pedal, wheel = network.activate([seen.waypoint_angle, seen.speed / 10])
            return (6 if pedal > 0 else 3) + (0 if wheel > 0 else 2)

        return drive

    def score(genomes, _config):
        fitness = objective.of_agents([driver(genome) for _, genome in genomes])
        for (_, genome), value in zip(genomes, fitness, strict=True):
            genome.fitness = value

    winner = neat.Population(config).run(score, 7)
    assert carrace_gym.evaluate(driver(winner), races=20).score.mean > 5
