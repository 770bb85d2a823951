"""A user's functions, as the guide writes them."""

import math

import numpy as np

from carrace_gym import Controller, Learner, make_family


def smooth(before, after, weight=0.5):
    gained = after.score - before.score + 0.1 * (before.place - after.place)
    return (
        gained
        - weight * abs(after.angular_velocity)
        + 0.01 * after.drive * np.clip(before.speed, -99, 99)
    )


def gaps(car):
    return car.waypoint_distance - car.next_distance, math.tanh(car.speed) + car.steps / 100


def spun(before, after, limit=0.13):
    return abs(after.angular_velocity) > limit


def cautious(seen, pace=20.0):
    pedal = 2 if seen.speed < 3 + pace * seen.waypoint_distance else 0
    return 3 * pedal + (0 if seen.waypoint_angle > 0 else 2)


class HillClimber(Learner):
    name = "hill-climber"

    def __init__(self, task, step=0.3):
        self.envs, self.step = task.make_vec_env(4), step
        self.family = make_family("mlp", hidden=[], readings=task.config.layout.name)
        self.random = np.random.default_rng(task.seed)
        self.genome, self.best = np.zeros(self.family.genes), -np.inf

    def advance(self):
        genome = self.genome + self.step * self.random.normal(size=self.genome.shape)
        agent, total, (seen, _) = Controller(self.family, genome), 0.0, self.envs.reset(seed=0)
        for _ in range(50):
            seen, rewards, *_ = self.envs.step(agent.predict(seen)[0])
            total += rewards.sum()
        if total > self.best:
            self.genome, self.best = genome, total
        return 200

    def agent(self):
        return Controller(self.family, self.genome)

    def state(self):
        return self.genome, self.best, self.random

    def restore(self, state):
        self.genome, self.best, self.random = state
