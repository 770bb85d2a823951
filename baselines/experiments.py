"""The published experiments that no single `carrace` command runs."""

import dataclasses
import itertools
from typing import Any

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
