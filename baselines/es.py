"""An evolution strategy in one file, after Salimans et al., Evolution Strategies as a Scalable
Alternative to Reinforcement Learning (2017). Copy it, change it, and see where it ranks:

    carrace benchmark baselines/es.py
"""

from collections.abc import Iterator

import numpy as np

import carrace_gym

PAIRS = 16  # of opposite steps from the mean, in a generation
RACE_STEPS = 125  # short races buy more generations
STEP, LEARNING_RATE, MOMENTUM = 1.0, 0.5, 0.8


def es(task: carrace_gym.MeteredTask, seed: int) -> Iterator[carrace_gym.Controller]:
    random, network = np.random.default_rng(seed), task.network()
    scales = network.gene_scales()  # in these units, a random network's genes are N(0, 1)
    mean, velocity = random.standard_normal(network.genes), 0.0
    while True:  # until the task ends the run; the last agent that was yielded counts
        yield carrace_gym.Controller(network, mean * scales)
        noise = random.standard_normal((PAIRS, network.genes))
        noise = np.concatenate([noise, -noise])
        agents = [carrace_gym.Controller(network, own * scales) for own in mean + STEP * noise]
        scores = task.scores(agents, max_episode_steps=RACE_STEPS)
        ranks = np.searchsorted(np.sort(scores), scores)  # equal scores share a rank
        weights = (ranks - ranks.mean()) / (ranks.std() + 1e-8)
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * weights @ noise / np.sqrt(len(noise))
        mean += LEARNING_RATE * (1 - task.done) * velocity
