"""Scoring one agent on fresh races."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from carrace_gym.agents.compatibility import race_for, suited_to
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports.conditions import SOLO, Provenance, default_opponent
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.rollout.episodes import TERMS, OpponentLike, draw_opponents, load_pool
from carrace_gym.rollout.rollout import Progress, Rollout
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.rollout.trajectories import Trajectories, record_trajectories
from carrace_gym.sim.config import RaceOptions, ground_type, lists_options
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.sim.state.arrays import Integers, Numbers, Scores
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.stats.estimates import Estimate, estimate
from carrace_gym.validation.checks import whole_number

MOST_RACES = 10_000_000
# Those of an `Evaluation`. Only some races have more than the first three.
_ARRAYS = (
    "scores",
    "opponent_scores",
    "seeds",
    "laps",
    "progress",
    "wall_contacts",
    "place",
    "returns",
    "steps",
    "best_lap_steps",
)


class EvaluationOptions(RaceOptions, total=False):
    env: str  # an id whose opponent, noise and view are the defaults


def agent_name(agent: AgentLike | None) -> str:
    if agent is None:
        return SOLO
    if isinstance(agent, str | os.PathLike):
        return str(agent).removeprefix(BUILT_IN)
    if isinstance(agent, Controller):
        return agent.family.title
    if isinstance(agent, PythonAgent | CarFunction):
        return agent.name
    return getattr(agent, "__name__", type(agent).__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """The arrays have an entry a race. `env.reset(seed=int(seeds[i]))` begins race i again."""

    scores: Scores
    opponent_scores: Scores
    seeds: Integers
    circuits: Integers | None  # which of the pool each race was on
    names: tuple[str, str]  # of the agent and of its opponents
    provenance: Provenance
    steps: Integers | None = None  # if a flag or a crash can end a race
    returns: Numbers | None = None  # the sums of the rewards, if a `reward` was given
    reward_terms: dict[str, Numbers] | None = None  # and of each of its terms, if it names them
    # As in an env's last info. All but the place are for circuits.
    place: Integers | None = None
    laps: Integers | None = None
    progress: Numbers | None = None
    wall_contacts: Integers | None = None
    best_lap_steps: Integers | None = None

    @property
    def least_score(self) -> float | None:
        return ground_type(self.provenance.conditions["circuit"]).least_score

    @property
    def score(self) -> Estimate:
        return estimate(self.scores, self.circuits, self.least_score)

    @property
    def opponent_score(self) -> Estimate:
        return estimate(self.opponent_scores, self.circuits, self.least_score)

    @property
    def outcomes(self) -> tuple[int, int, int]:
        """Wins, draws and losses."""
        lead = self.scores - self.opponent_scores
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def summary(self) -> dict[str, Any]:
        """The results as plain data."""
        terms = {name: each.tolist() for name, each in (self.reward_terms or {}).items()}
        return {
            **vars(self.provenance),
            **self.provenance.conditions,
            "score": vars(self.score),
            "opponent_score": vars(self.opponent_score),
            **{name: vars(self)[name].tolist() for name in _ARRAYS if vars(self)[name] is not None},
            **({TERMS: terms} if terms else {}),
        }

    def tables(self) -> list[Table]:
        note = f"Mean scores with 95% intervals; {self.provenance}"
        if self.laps is not None and self.wall_contacts is not None:
            note += f" Finished laps: {self.laps.mean():.2f} a race."
            note += f" Wall contacts: {self.wall_contacts.mean():.2f}."
        if self.returns is not None:
            note += f" Return: {estimate(self.returns, self.circuits)}."
        for name, sums in (self.reward_terms or {}).items():
            note += f" Of it, {name}: {estimate(sums, self.circuits)}."
        if self.steps is not None:
            note += f" A race took {self.steps.mean() / STEPS_PER_SECOND:.1f} s."
        if self.place is not None and self.provenance.conditions["num_cars"] > 2:
            note += f" Mean place: {self.place.mean():.2f}. The second row is the best other car."
        own = {"name": self.names[0], "score": self.score, "races": self.outcomes}
        other = {"name": self.names[1], "score": self.opponent_score, "races": self.outcomes[::-1]}
        columns = {"Agent": "{name}", "Score": "{score}", "Std": "{score.std:.2f}"}
        if self.names[1] == SOLO and not self.opponent_scores.any():
            return [Table.of("Evaluation", [own], columns, note)]
        columns |= {"Won": "{races[0]}", "Drawn": "{races[1]}", "Lost": "{races[2]}"}
        return [Table.of("Evaluation", [own, other], columns, note)]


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
    driver = load_agent(agent)
    pool = load_pool(_or_the_envs(opponent, env))
    seeds = race_seeds(seed, races, purpose)
    config = race_for(
        [driver, *(each for each in pool if each is not None)], options | {"env": env}
    )
    opponents = draw_opponents([pool] * races, seeds, config)
    return Schedule(
        [driver] * races,
        opponents,
        seeds,
        suited_to(config, [driver, *pool]),
        equal_terms,
    )


def _or_the_envs(opponent: OpponentLike, env: str | None) -> OpponentLike:
    return default_opponent(env) if opponent is None else opponent


def evaluation_of(
    schedule: Schedule, finished: Iterable[Rollout], names: tuple[str, str], provenance: Provenance
) -> Evaluation:
    parts, terms = defaultdict(list), defaultdict(list)  # an array for each rollout, by name
    for rollout in finished:
        arrays = rollout.standings()
        arrays["scores"], arrays["opponent_scores"] = rollout.scores
        if schedule.config.can_end_early:
            arrays["steps"] = rollout.steps
        if schedule.config.reward:
            arrays["returns"] = rollout.returns
        for name in arrays.keys() & _ARRAYS:
            parts[name].append(arrays[name])
        if rollout.term_names:
            for name, sums in zip(rollout.term_names, rollout.take_terms(range(1)), strict=True):
                terms[name].append(sums)
    whole: dict[str, Any] = {name: np.concatenate(each) for name, each in parts.items()}
    if terms:
        whole[TERMS] = {name: np.concatenate(each) for name, each in terms.items()}
    seeds = schedule.seeds.astype(np.int64)
    return Evaluation(
        seeds=seeds, circuits=schedule.circuits, names=names, provenance=provenance, **whole
    )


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
        opponent: None to race alone, any agent, or a list of those from which each seat draws.
        races: How many races to run.
        seed: Picks the races. More races from one seed begin with the same ones.
        threads: By default one for each core. The results do not depend on it.
        progress: Is called with the count of races that have finished since its last call.
        equal_terms: Whether the noise and the human limits apply to the opponent too.
        purpose: The range of seeds to draw from, for code that picks or trains agents.
        options: The fields of `RaceConfig`, a whole one as `config`, or an id as `env`.

    Returns:
        `scores`, `opponent_scores` and `seeds`, each of shape (races,), and `score`, the mean with
        its 95% interval. A point is a waypoint, or on a circuit 100 pixels of progress. A circuit
        adds `progress`, `laps`, `place`, `wall_contacts` and `best_lap_steps`; and a `reward`
        adds `returns`, with `reward_terms` if it names its terms.
    """
    schedule = evaluation_schedule(
        agent, opponent, races, seed, purpose=purpose, equal_terms=equal_terms, **options
    )
    pool: Any = _or_the_envs(opponent, options.get("env"))
    members = pool if isinstance(pool, list | tuple) else [pool]
    name = agent_name(agent)
    met = list(dict.fromkeys(map(agent_name, members)))
    rivals = {met[0]: schedule.opponents[0]} if len(members) == 1 else {}
    agents = {name: schedule.agents[0]}
    provenance = Provenance.of(schedule.config, races, seed, agents, met, rivals)
    names = name, " or ".join(met)
    return evaluation_of(schedule, schedule.finished(threads, progress), names, provenance)
