"""The field, the two rule sets and the rewards, as data."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

FIELD_SIZE = 400.0  # pixels a side
RACE_STEPS = 1000
CIRCUIT_STEPS = 700
STEPS_PER_SECOND = 20


RulesName: TypeAlias = Literal["cec2007", "ring"]
RewardName: TypeAlias = Literal["dense", "score", "margin", "shaped"]


@dataclass(frozen=True)
class Rules:
    starts: tuple[tuple[float, float, float], ...]  # x, y and heading for each seat
    ring: bool  # whether each waypoint lies on a circle around the one before


RULES: dict[str, Rules] = {
    "cec2007": Rules(starts=((200, 180, 0), (200, 220, math.pi)), ring=False),
    "ring": Rules(starts=((100, 200, 0), (300, 200, math.pi)), ring=True),
}


@dataclass(frozen=True)
class Reward:
    """What is added to the 1 that each of the car's own points earns."""

    per_opponent_point: float = 0.0
    per_pixel: float = 0.0  # gained on the waypoint; on a circuit, it weighs the cost of a wall
    is_dense: bool = False  # in the open field; a circuit's score is dense as it is


REWARDS = {
    "dense": Reward(is_dense=True),
    "score": Reward(),
    "margin": Reward(per_opponent_point=-1.0),
    "shaped": Reward(per_pixel=1 / 200),
}
