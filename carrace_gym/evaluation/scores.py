"""Scoring one agent on fresh races."""

import os
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from carrace_gym.agents.compatibility import with_agents_rangefinders
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.conditions import SOLO, Provenance, default_opponent
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.rollout.episodes import OpponentLike, draw_opponents, load_pool
from carrace_gym.rollout.rollout import Progress
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.rollout.trajectories import Trajectories, record_trajectories
from carrace_gym.sim.arrays import Integers, Scores
from carrace_gym.sim.circuits.ground import finished_laps
from carrace_gym.sim.config import RaceOptions, lists_options, race_config
from carrace_gym.sim.seeds import Purpose, race_seeds
from carrace_gym.stats.estimates import Estimate, estimate
from carrace_gym.validation.checks import whole_number

MOST_RACES = 10_000_000


class EvaluationOptions(RaceOptions, total=False):
    env: str  # an id whose opponent, noise and view are the defaults


def agent_name(agent: AgentLike | None) -> str:
    if agent is None:
        return SOLO
    if isinstance(agent, str | os.PathLike):
        return str(agent).removeprefix(BUILT_IN)
    if isinstance(agent, Controller):
        return getattr(agent.family, "name", type(agent.family).__name__)
    if isinstance(agent, PythonAgent):
        return agent.name
    return getattr(agent, "__name__", type(agent).__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """The arrays have an entry a race. `env.reset(seed=int(seeds[i]))` begins race i again."""

    scores: Scores
    opponent_scores: Scores
    seeds: Integers
    laps: Integers | None  # on a circuit
    circuits: Integers | None  # there: which of the pool each race was on
    names: tuple[str, str]  # of the agent and of its opponents
    provenance: Provenance

    @property
    def score(self) -> Estimate:
        return estimate(self.scores, self.circuits)

    @property
    def opponent_score(self) -> Estimate:
        return estimate(self.opponent_scores, self.circuits)

    @property
    def outcomes(self) -> tuple[int, int, int]:
        """Wins, draws and losses."""
        lead = self.scores - self.opponent_scores
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def tables(self) -> list[Table]:
        sides = (self.score, self.outcomes), (self.opponent_score, self.outcomes[::-1])
        rows = [
            [name, str(score), "" if score.std is None else f"{score.std:.2f}", *map(str, outcomes)]
            for name, (score, outcomes) in zip(self.names, sides, strict=True)
        ]
        note = f"Mean scores with 95% intervals; {self.provenance}"
        if self.laps is not None:
            note += f" Finished laps: {self.laps.mean():.2f} a race."
        alone = self.names[1] == SOLO and not self.opponent_scores.any()
        header = ["Agent", "Score", "Std", "Won", "Drawn", "Lost"]
        table = Table("Evaluation", header, rows[: 2 - alone], note)
        return [table.columns(range(3)) if alone else table]


def evaluation_schedule(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 500,
    seed: int = 0,
    *,
    env: str | None = None,
    purpose: Purpose = Purpose.EVALUATION,
    equal_terms: bool = False,
    **options: Any,
) -> Schedule:
    races = whole_number("races", races, 1, MOST_RACES)
    seeds, config = race_seeds(seed, races, purpose), race_config(env, **options)
    driver, pool = load_agent(agent), load_pool(_or_the_envs(opponent, env))
    opponents = draw_opponents([pool] * races, seeds)
    return Schedule(
        [driver] * races,
        opponents,
        seeds,
        with_agents_rangefinders(config, [driver, *pool]),
        equal_terms,
    )


def _or_the_envs(opponent: OpponentLike, env: str | None) -> OpponentLike:
    return default_opponent(env) if opponent is None else opponent


def evaluation_of(
    schedule: Schedule, scores: Scores, names: tuple[str, str], provenance: Provenance
) -> Evaluation:
    lap_scores = schedule.config.ground.lap_scores(schedule.seeds)
    seeds = schedule.seeds.astype(np.int64)
    laps = None if lap_scores is None else finished_laps(scores[0], lap_scores)
    return Evaluation(scores[0], scores[1], seeds, laps, schedule.circuits, names, provenance)


def first_race(agent: AgentLike, opponent: OpponentLike = None, **options: Any) -> Trajectories:
    """Step by step, the first race that `evaluate` runs with these arguments."""
    return record_trajectories(evaluation_schedule(agent, opponent, 1, **options))


@lists_options
def evaluate(
    agent: AgentLike,
    opponent: OpponentLike = None,
    races: int = 500,
    seed: int = 0,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    equal_terms: bool = False,
    purpose: Purpose = Purpose.EVALUATION,
    **options: Unpack[EvaluationOptions],
) -> Evaluation:
    """Score an agent on races that no training uses. They are the same for every agent.

    Args:
        agent: Anything that `load_agent` takes.
        opponent: None to race alone, any agent, or a list of those from which each race draws one.
        races: How many races to run.
        seed: Picks the races. More races from one seed begin with the same ones.
        threads: By default one a core. The results do not depend on it.
        progress: Is called with the count of races that have finished since its last call.
        equal_terms: Whether the noise and the human limits apply to the opponent too.
        purpose: The range of seeds to draw from, for code that picks or trains agents.
        options: The fields of `RaceConfig`, a whole one as `config`, or an id as `env`.

    Returns:
        `scores`, `opponent_scores` and `seeds`, each of shape (races,), and `score`, the mean with
        its 95% interval. A point is a waypoint, or on a circuit 100 pixels of progress.
    """
    schedule = evaluation_schedule(
        agent, opponent, races, seed, purpose=purpose, equal_terms=equal_terms, **options
    )
    pool: Any = _or_the_envs(opponent, options.get("env"))
    members = pool if isinstance(pool, list | tuple) else [pool]
    name, met = agent_name(agent), list(dict.fromkeys(map(agent_name, members)))
    provenance = Provenance.of(schedule.config, races, seed, {name: schedule.agents[0]}, met)
    if len(members) == 1:
        provenance = provenance.with_agents({met[0]: schedule.opponents[0]})
    return evaluation_of(
        schedule, schedule.run(threads, progress), (name, " or ".join(met)), provenance
    )
