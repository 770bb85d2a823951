"""How evenly two agents are matched: the measures of the thesis's sections 5.3.1 and 5.4."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import (
    Evaluation,
    EvaluationOptions,
    agent_name,
    evaluation_of,
    evaluation_schedule,
)
from carrace_gym.papers.adaptive.series import finished_in_series
from carrace_gym.papers.adaptive.tables import WIDEST_GAP, balance_tables
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Table, Tabular
from carrace_gym.rollout.rollout import Progress, Rollout
from carrace_gym.sim.config import lists_options
from carrace_gym.sim.state.arrays import Integers, Scores
from carrace_gym.stats.estimates import Estimate, estimate
from carrace_gym.validation.checks import whole_number


@dataclass(frozen=True, eq=False, repr=False)
class Balance(Tabular):
    """A series of races, as the first agent sees it. On a circuit, crawling is not counted."""

    result: Evaluation
    # Each agent's share of steps that are slow, and far from both waypoints.
    crawl: tuple[float, float]
    learned: tuple[dict[str, NDArray[np.float32]], ...]  # each agent's final genes, a value a race
    clusters: Integers | None  # each race's series, or else its circuit
    series: int  # how many races followed one another

    @property
    def gaps(self) -> Scores:
        return self.result.scores - self.result.opponent_scores

    def summary(self) -> dict[str, Any]:
        """Plain data. Rates are shares of all races, but for `won_of_decided`."""
        gaps = self.gaps
        wins, draws, losses = self.result.outcomes
        whole = np.rint(gaps).astype(np.int64)
        values, counts = np.unique(whole, return_counts=True)
        return {
            **vars(self.result.provenance),
            "series": self.series,
            "score": vars(estimate(self.result.scores, self.clusters, self.result.least_score)),
            "opponent_score": vars(
                estimate(self.result.opponent_scores, self.clusters, self.result.least_score)
            ),
            "score_gap": vars(estimate(gaps, self.clusters, least=0)),
            "won": wins / len(gaps),
            "drawn": draws / len(gaps),
            "lost": losses / len(gaps),
            "win_gap": vars(self._win_gap()),
            "won_of_decided": wins / (wins + losses) if wins + losses else None,
            "within": [float(np.mean(np.abs(gaps) <= gap)) for gap in range(WIDEST_GAP + 1)],
            "crawl": list(self.crawl),
            # `mean_place` is where in the series, from 0 to 1, that gap falls on average.
            "distribution": [
                {
                    "gap": gap,
                    "races": count,
                    "mean_place": float((np.flatnonzero(whole == gap).mean() + 0.5) / len(gaps)),
                }
                for gap, count in zip(values.tolist(), counts.tolist(), strict=True)
            ],
            "final_genes": [
                {name: float(genes.mean()) for name, genes in side.items()} for side in self.learned
            ],
        }

    def _win_gap(self) -> Estimate:
        signs = np.sign(self.gaps)
        found = estimate(signs, self.clusters)
        if len(signs) < 2 or np.ptp(signs) > 0:
            return found
        # A series with one outcome has no spread, yet leaves this much room for the others.
        return dataclasses.replace(found, margin=2 * (1 - 0.025 ** (1 / len(signs))))

    def tables(self) -> list[Table]:
        return balance_tables(self.summary(), self.result.names, self.result.provenance)


@lists_options
def balance(
    agent: AgentLike,
    opponent: AgentLike,
    races: int = 5000,
    seed: int = 0,
    *,
    series: int = 1,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[EvaluationOptions],
) -> Balance:
    """Measure how evenly two agents are matched, from each seat in turn unless `seat` is given.

    Args:
        agent, opponent: Any agents. Noise and human limits apply to both.
        series: How many races follow one another, with an agent keeping what it carries: `rival`
            the player's level, and `auc-carried` its lead. With 1, each race stands alone.
        races, seed, threads, progress, options: As for `evaluate`.

    Returns:
        Its `gaps`, one a race, are the agent's score less the other's. It prints as tables.
    """
    pair = load_agent(agent), load_agent(opponent)
    names = agent_name(agent), agent_name(opponent)
    schedule = evaluation_schedule(*pair, races, seed, equal_terms=True, **options)
    if schedule.config.num_cars > 2:
        raise ValueError("Balance is between two cars, so it takes no num_cars.")
    count, left_over = divmod(races, whole_number("series", series, 1, races))
    if left_over:
        raise ValueError(f"races must be a multiple of series, and {races} is not one of {series}.")
    turns, each_series = np.divmod(np.arange(races), count)
    provenance = Provenance.of(schedule.config, races, seed, dict(zip(names, pair, strict=True)))
    if options.get("seat") is None and schedule.config.seat == 0:
        schedule = dataclasses.replace(schedule, seats=(turns + each_series) % 2)
        provenance.conditions["seat"] = "0 and 1 in turn"
    crawl_steps = np.zeros(2)
    genes: list[dict[str, list[NDArray[np.float32]]]] = [defaultdict(list) for _ in pair]

    def tallied(rollout: Rollout) -> Rollout:
        crawl_steps[:] += rollout.behaviour["crawl_steps"].sum(axis=0)
        for car, driver in enumerate(pair):
            if isinstance(driver, Controller):
                for name, values in driver.family.learned(rollout.memory[car]).items():
                    genes[car][name].append(values.copy())
        return rollout

    finished = finished_in_series(schedule, pair, count, threads, progress)
    result = evaluation_of(schedule, map(tallied, finished), names, provenance)
    own_crawl, opponent_crawl = (crawl_steps / (races * schedule.config.steps)).tolist()
    learned = tuple({name: np.concatenate(parts) for name, parts in side.items()} for side in genes)
    clusters = each_series if series > 1 else result.circuits
    return Balance(result, (own_crawl, opponent_crawl), learned, clusters, series)
