"""Python files as users write them, and the plain loop that gives their true scores."""

import textwrap
from pathlib import Path

import gymnasium as gym

import carrace_gym

GREEDY = "def drive(seen):\n    return 6 if seen.waypoint_angle > 0 else 8\n"
SMOOTH = """
last = 0.0

def drive(seen):
    global last
    last = 0.6 * last + 0.4 * seen.waypoint_angle
    return 3 * (2 if seen.speed < 6 else 1) + (0 if last > 0 else 2)
"""
COUNTING = """
from carrace_gym import Obs

class Driver:
    def __init__(self):
        self.steps = 0

    def predict(self, obs):
        self.steps += 1
        pedals = 6 if self.steps % 3 or self.steps < 40 else 3
        return pedals + 2 * int(obs[Obs.WAYPOINT_ANGLE] < 0)
"""


def written(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text))
    return str(path)


def names_in(text):
    """What the text defines, apart from any other copy of it."""
    exec(textwrap.dedent(text), defined := {"__name__": "copy"})
    return defined


def plain_loop(new_policy, seeds, wrap=lambda env: env, env_id="CarRace-v0", **options):
    """The scores in one gym.make env. `new_policy()` gives each race's function of observations."""
    env, scores = wrap(gym.make(env_id, **options)), []
    for seed in seeds:
        (observation, info), policy, over = env.reset(seed=int(seed)), new_policy(), False
        while not over:
            observation, _, _, over, info = env.step(policy(observation))
        scores.append(info["score"])
    return scores


def of_readings(function):
    return lambda: lambda observation: function(carrace_gym.Readings(observation))
