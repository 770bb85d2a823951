"""Training `racer`: its recipe, then a wider network among obstacles and crowds, and a polish."""

import itertools
from pathlib import Path

import numpy as np

from baselines.train_champion import run
from carrace_gym import Controller, load_agent, save_agent
from carrace_gym.agents.families.networks.mlp import Mlp
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.validation.settings import merged

FIRST_STAGE = read_recipe("builtin:racer")
HIDDEN = (128, 128)
# A slow car pays little for a wall. At the full price it learns to park, and not to get away.
SECOND_STAGE = merged(
    FIRST_STAGE,
    {
        "steps": 250_000_000,
        "hidden": HIDDEN,
        "n_envs": 2048,
        "obstacles": [0, 6],
        "num_cars": 8,
        "opponents": ["solo"],
        "wall_penalty": 8,
        "reward": "lapping:crawl_cost=0.1:car_contact_cost=0.2:place_bonus=0.5:penalties_from=8",
        "learning_rate": 1e-3,
        "final_learning_rate": 3e-4,
        "model": {
            "n_epochs": 1,
            "ent_coef": 0.008,
            "final_ent_coef": 0.003,
            "scattered_starts": 0.3,
            "all_seats": 0.25,
            "episode_steps": 400,
        },
    },
)
THIRD_STAGE = merged(
    SECOND_STAGE,
    {
        "steps": 150_000_000,
        "obstacles": [0, 3],
        "wall_penalty": 5,
        "circuit": [
            "generated-0..149",
            "street-0..99",
            "generated-200..229:scale=2.5:width=10",
            "street-150..219:scale=1.6:width=11",
            "street-320..419:scale=1.3:width=13",
            "generated-250..429:scale=0.3:width=14",
            "generated-430..479:scale=0.25:width=16",
            "generated-480..629:scale=0.3:width=11",
            "generated-630..699:scale=0.3:width=8.5",
            "street-420..519:scale=0.45:width=12",
        ],
        "reward": "lapping:crawl_cost=0.1:car_contact_cost=0.2:place_bonus=0.5:penalties_from=1.5",
        "learning_rate": 5e-4,
        "final_learning_rate": 0,
        "model": {
            "batch_size": 8192,
            "ent_coef": 0.003,
            "final_ent_coef": 0,
            "scattered_starts": 0.15,
            "all_seats": 0.125,
        },
    },
)
# Now that it can get away, every contact costs in full: it had learned to slide into walls.
# Slow cars come back, since it had forgotten how to pass them.
FOURTH_STAGE = merged(
    THIRD_STAGE,
    {
        "steps": 220_000_000,
        "obstacles": [0, 2],
        "learning_rate": 6e-4,
        "circuit": [
            "generated-0..119",
            "street-0..59",
            "generated-200..219:scale=2.5:width=10",
            "street-150..199:scale=1.6:width=11",
            "street-320..379:scale=1.3:width=13",
            "street-520..649:scale=1.6:width=19",
            "generated-250..499:scale=0.33:width=13.5",
            "generated-500..659:scale=0.33:width=10.5",
            "generated-660..699:scale=0.3:width=8.5",
            "street-420..519:scale=0.35:width=13",
        ],
        "opponents": [*["solo"] * 22, "follower", "follower:pace=0.6", "follower:pace=0.6"],
        "reward": "lapping:crawl_cost=0.2:car_contact_cost=0.2:place_bonus=1.5:penalties_from=0",
        "model": {"scattered_starts": 0.2, "gae_lambda": 0.9},
    },
)
# That made it timid. A polish at the score's own penalty starts halfway between those two stages.
LAST_STAGE = merged(
    FOURTH_STAGE,
    {
        "steps": 200_000_000,
        "obstacles": [0, 1],
        "wall_penalty": 3,
        "learning_rate": 2.5e-4,
        "opponents": [*["solo"] * 38, "follower", "follower:pace=0.6"],
        "model": {
            "batch_size": 16_384,
            "ent_coef": 0.001,
            "scattered_starts": 0.125,
            "all_seats": 0.125,
        },
    },
)


def widened(agent: Controller, hidden: tuple[int, ...]) -> Controller:
    """The same policy with more neurons. The new ones have random inputs, and no effect yet."""
    narrow, random = agent.family, np.random.default_rng(0)
    wide = Mlp(hidden, narrow.activation, readings=narrow.readings)
    sizes = [(fan_in + 1) * fan_out for fan_in, fan_out in narrow.layers]
    genes = np.split(agent.genome, list(itertools.accumulate(sizes))[:-1])
    layers = []
    for own, (fan_in, fan_out), shape in zip(genes, narrow.layers, wide.layers, strict=True):
        rows, layer = own.reshape(-1, fan_out), np.zeros((shape[0] + 1, shape[1]))
        layer[:-1, fan_out:] = random.normal(0, shape[0] ** -0.5, (shape[0], shape[1] - fan_out))
        layer[:fan_in, :fan_out], layer[-1, :fan_out] = rows[:-1], rows[-1]
        layers.append(layer.ravel())
    return Controller(wide, np.concatenate(layers))


def halfway(first: str, second: str) -> str:
    """The file of a network whose weights are the mean of those of two runs."""
    one, other, file = load_agent(first), load_agent(second), "runs/racer-halfway.json"
    save_agent(Controller(one.family, (one.genome + other.genome) / 2), file, overwrite=True)
    return file


def train() -> Path:
    """The folder of the last stage."""
    start = Path("runs/racer-widened.json")
    save_agent(widened(load_agent(run("racer-1", FIRST_STAGE)), HIDDEN), start, overwrite=True)
    second = run("racer-2", SECOND_STAGE | {"start_from": start.as_posix()})
    third = run("racer-3", THIRD_STAGE | {"start_from": second})
    fourth = run("racer-4", FOURTH_STAGE | {"start_from": f"{third}/agent.json"})
    return Path(run("racer", LAST_STAGE | {"start_from": halfway(third, fourth)}))
