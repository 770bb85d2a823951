"""The published experiments that no single `carrace` command runs."""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio.v3 as iio

import carrace_gym
from baselines.published import ORIGINAL_SCORES
from carrace_gym.agents.behavior import Behavior

RACES = 2000
SEED = 1000  # no recipe or setting was chosen by looking at these races

PARTS = [field.name for field in dataclasses.fields(Behavior)]


def behavior_parts() -> dict[str, Any]:
    """Table 4.7 of the thesis: one genome, with each combination of its parts switched on."""
    bundled = carrace_gym.load_agent("behavior")
    assert isinstance(bundled, carrace_gym.Controller)
    agents = {
        "".join(bits): carrace_gym.Controller(Behavior(*(b == "1" for b in bits)), bundled.genome)
        for bits in itertools.product("01", repeat=len(PARTS))
    }
    standings = sorted(carrace_gym.compare(agents, RACES, SEED), key=lambda each: each.name)
    return {
        standing.name: [vars(result.score) for result in standing.results.values()]
        for standing in standings
    }


def scripted_scores() -> list[dict[str, Any]]:
    """The pairings that were measured in the original simulator, at as many races."""
    rows = []
    for agent, opponent, *_ in ORIGINAL_SCORES:
        result = carrace_gym.evaluate(agent, opponent, 20_000, SEED)
        rows.append({"score": vars(result.score), "opponent_score": vars(result.opponent_score)})
    return rows


def record_gif(path: Path) -> None:
    env = gym.make("CarRaceDuel-v0", opponent="evolved", render_mode="rgb_array")
    agent, frames = carrace_gym.load_agent("champion"), []
    observation, _ = env.reset(seed=SEED)
    for _ in range(300):
        observation = env.step(agent.predict(observation)[0])[0]
        frames.append(env.render())
    iio.imwrite(path, frames, duration=1000 / env.metadata["render_fps"], loop=0)
