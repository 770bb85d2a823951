"""Scoring one agent on fresh races."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.heats import Heats, Progress
from carrace_gym.arena.statistics import Estimate, estimate
from carrace_gym.checks import whole_number
from carrace_gym.envs.races import (
    OpponentLike,
    Seat,
    checked_seat,
    draw_opponents,
    draw_seats,
    load_pool,
)
from carrace_gym.sim.batch import Game
from carrace_gym.sim.kernels import Integers
from carrace_gym.sim.noise import NoiseLike, noise_rows
from carrace_gym.sim.placement import WaypointsLike, checked_waypoints
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.seeds import Purpose, race_seeds

MOST_RACES = 10_000_000
MOST_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """An entry a race. `env.reset(seed=int(seeds[i]))` begins race i again."""

    scores: Integers
    opponent_scores: Integers
    seeds: Integers

    @property
    def score(self) -> Estimate:
        return estimate(self.scores)

    @property
    def opponent_score(self) -> Estimate:
        return estimate(self.opponent_scores)

    @property
    def outcomes(self) -> tuple[int, int, int]:
        """Wins, draws and losses."""
        lead = self.scores - self.opponent_scores
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def __repr__(self) -> str:
        against = f" against {self.opponent_score}" if self.opponent_scores.any() else ""
        return f"<Evaluation: {self.score}{against} over {len(self.seeds)} races>"


def evaluation_heats(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 500,
    seed: int = 0,
    rules: str = "cec2007",
    *,
    seat: Seat = 0,
    noise: NoiseLike = None,
    waypoints: WaypointsLike = None,
    next_waypoint_visible: bool = True,
    reaction_delay: int = 0,
    key_hold: int = 1,
    max_episode_steps: int = RACE_STEPS,
) -> Heats:
    races = whole_number("races", races, 1, MOST_RACES)
    seeds = race_seeds(seed, races, Purpose.EVALUATION)
    return Heats(
        [load_agent(agent)] * races,
        draw_opponents([load_pool(opponent)] * races, seeds),
        seeds,
        draw_seats(checked_seat(seat), seeds),
        Game(rules, "score", next_waypoint_visible, reaction_delay, key_hold),
        whole_number("max_episode_steps", max_episode_steps, 1, MOST_STEPS),
        None if noise is None else noise_rows(noise, races),
        None if waypoints is None else checked_waypoints(waypoints),
    )


def evaluate(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 500,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    progress: Progress | None = None,
    **env_options: Any,
) -> Evaluation:
    """Race an agent alone, against an opponent, or against a pool drawn from at each race.

    The races come from a range of seeds that no training uses, and are the same for every agent.
    `threads` (by default, one a core) does not change the results. `env_options` are the envs'
    `seat`, `noise`, `waypoints`, `next_waypoint_visible`, `reaction_delay`, `key_hold` and
    `max_episode_steps`.
    """
    heats = evaluation_heats(agent, opponent, races, seed, rules, **env_options)
    return Evaluation(*heats.run(threads, progress), heats.seeds.astype(np.int64))
