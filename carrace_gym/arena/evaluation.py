"""Scoring one agent on fresh races."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carrace_gym.agents.fitting import rangefinders_for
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
from carrace_gym.sim.circuits.batch import draw_circuits, finished_laps
from carrace_gym.sim.circuits.catalogue import CircuitsLike
from carrace_gym.sim.game import make_game
from carrace_gym.sim.kernels import Integers, Scores
from carrace_gym.sim.noise import NoiseLike
from carrace_gym.sim.placement import WaypointsLike
from carrace_gym.sim.seeds import Purpose, race_seeds

MOST_RACES = 10_000_000
MOST_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """An entry a race. `env.reset(seed=int(seeds[i]))` begins race i again."""

    scores: Scores
    opponent_scores: Scores
    seeds: Integers
    laps: Integers | None = None  # on a circuit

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
    circuit: CircuitsLike = None,
    rangefinders: int | None = None,
    max_episode_steps: int | None = None,
    purpose: Purpose = Purpose.EVALUATION,
) -> Heats:
    races = whole_number("races", races, 1, MOST_RACES)
    seeds = race_seeds(seed, races, purpose)
    driver, pool = load_agent(agent), load_pool(opponent)
    if circuit is not None and rangefinders is None:
        rangefinders = rangefinders_for([driver, *pool])
    game = make_game(
        circuit,
        rangefinders,
        rules=rules,
        next_waypoint_visible=next_waypoint_visible,
        reaction_delay=reaction_delay,
        key_hold=key_hold,
    )
    steps = game.steps if max_episode_steps is None else max_episode_steps
    return Heats(
        [driver] * races,
        draw_opponents([pool] * races, seeds),
        seeds,
        draw_seats(checked_seat(seat), seeds),
        game,
        whole_number("max_episode_steps", steps, 1, MOST_STEPS),
        None if noise is None else game.noise_rows(noise, races),
        game.waypoints(waypoints),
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
    `seat`, `noise`, `waypoints`, `next_waypoint_visible`, `reaction_delay`, `key_hold`, `circuit`,
    `rangefinders` (by default, what the agents need) and `max_episode_steps`.
    """
    heats = evaluation_heats(agent, opponent, races, seed, rules, **env_options)
    scores, opponent_scores = heats.run(threads, progress)
    laps = None
    if heats.game.circuits:
        lap_scores = np.array([circuit.lap_score for circuit in heats.game.circuits])
        laps = finished_laps(scores, lap_scores[draw_circuits(heats.game, heats.seeds)])
    return Evaluation(scores, opponent_scores, heats.seeds.astype(np.int64), laps)
