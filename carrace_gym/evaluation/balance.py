"""How evenly two agents are matched: the measures of the thesis's sections 5.3.1 and 5.4."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import Evaluation, agent_name, evaluation_of, evaluation_schedule
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Table, Tabular, shown
from carrace_gym.rollout.schedule import Progress
from carrace_gym.sim.field.race import IDLE_DISTANCE, IDLE_SPEED
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.stats.estimates import Estimate, estimate

CLOSE = 4  # points: the thesis takes a player to enjoy a race that ends within this
WIDEST_GAP = 5  # that the thesis tabulates


@dataclass(frozen=True, eq=False, repr=False)
class Balance(Tabular):
    """A series of races, as the first agent sees it. On a circuit, nobody counts as idle."""

    result: Evaluation
    idle: tuple[float, float]  # each agent's share of steps nearly at rest, far from both waypoints
    learned: tuple[dict[str, NDArray[np.float32]], ...]  # each agent's final genes, a value a race

    @property
    def gaps(self) -> NDArray[Any]:
        return self.result.scores - self.result.opponent_scores

    def summary(self) -> dict[str, Any]:
        """Plain data. Rates are shares of all races, but for `won_of_decided`."""
        gaps, (wins, draws, losses) = self.gaps, self.result.outcomes
        whole = np.rint(gaps).astype(np.int64)
        values, counts = np.unique(whole, return_counts=True)
        return {
            **vars(self.result.provenance),
            "score": vars(self.result.score),
            "opponent_score": vars(self.result.opponent_score),
            "score_gap": vars(estimate(gaps, self.result.circuits)),
            "won": wins / len(gaps),
            "drawn": draws / len(gaps),
            "lost": losses / len(gaps),
            "win_gap": vars(self._win_gap()),
            "won_of_decided": wins / (wins + losses) if wins + losses else None,
            "within": [float(np.mean(np.abs(gaps) <= gap)) for gap in range(WIDEST_GAP + 1)],
            "idle": list(self.idle),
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
        found = estimate(signs, self.result.circuits)
        if len(signs) < 2 or np.ptp(signs) > 0:
            return found
        # A series with one outcome has no spread, yet leaves this much room for the others.
        return dataclasses.replace(found, margin=2 * (1 - 0.025 ** (1 / len(signs))))

    def tables(self) -> list[Table]:
        summary, provenance = self.summary(), self.result.provenance
        gap = summary["win_gap"]
        win_gap = Estimate(100 * gap["mean"], gap["margin"] and 100 * gap["margin"], None, 0)
        sides = [
            ["Score", shown(summary["score"]), shown(summary["opponent_score"])],
            ["Won", f"{summary['won']:.1%}", f"{summary['lost']:.1%}"],
        ]
        note = (
            f"{provenance} Score gap {shown(summary['score_gap'])}; win gap {win_gap} percentage "
            f"points; {summary['drawn']:.1%} drawn."
        )
        if not provenance.conditions["circuit"]:
            sides.append(["Idle", *(f"{share:.1%}" for share in summary["idle"])])
            note += (
                f" Idle: steps slower than {IDLE_SPEED:g} and over {IDLE_DISTANCE:g} pixels from "
                "both waypoints."
            )
        places = {bar["gap"]: f"{bar['mean_place']:.2f}" for bar in summary["distribution"]}
        gaps = [
            [str(gap), f"{share:.1%}", places.get(gap, ""), places.get(-gap, "")]
            for gap, share in enumerate(summary["within"])
        ]
        header = ["Gap", "Races within it", "Place of +gap", "Place of -gap"]
        spread = "A gap's place is where in the series it falls on average: 0.5 if evenly spread."
        tables = [
            Table("Balance", ["", *self.result.names], sides, note),
            Table("Score gaps", header, gaps, spread),
        ]
        for name, genes in zip(self.result.names, summary["final_genes"], strict=True):
            if genes:
                rows = [[gene, f"{mean:.2f}"] for gene, mean in genes.items()]
                tables.append(Table(f"Final genes of {name}", ["Gene", "Mean"], rows))
        return tables


def balance(
    agent: AgentLike,
    opponent: AgentLike,
    races: int = 5000,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Balance:
    """Race two agents on equal terms, from each seat in turn unless `seat` is given.

    `options` are those of `evaluate`; noise and human limits apply to both cars.
    """
    pair, names = (
        (load_agent(agent), load_agent(opponent)),
        (agent_name(agent), agent_name(opponent)),
    )
    schedule = evaluation_schedule(*pair, races, seed, rules=rules, equal_terms=True, **options)
    provenance = Provenance.of(schedule.config, races, seed, dict(zip(names, pair, strict=True)))
    if options.get("seat") is None:
        schedule = dataclasses.replace(schedule, seats=np.arange(races) % 2)
        provenance.conditions["seat"] = "0 and 1 in turn"
    scores, idle_steps = [], np.zeros(2)
    genes: list[dict[str, list[NDArray[np.float32]]]] = [defaultdict(list) for _ in pair]
    for batch in schedule.finished_batches(threads, progress, count_behaviour=True):
        scores.append([batch.car_column("score", car) for car in (OWN, OPPONENT)])
        for car, driver in enumerate(pair):
            if not schedule.config.circuits:
                idle_steps[car] += batch.car_column("idle_steps", car).sum()
            if isinstance(driver, Controller):
                for name, values in driver.family.learned(batch.memory(car)).items():
                    genes[car][name].append(values.copy())
    own, rival = np.concatenate(scores, axis=1)
    own_idle, rival_idle = (idle_steps / (races * schedule.config.steps)).tolist()
    learned = tuple({name: np.concatenate(parts) for name, parts in side.items()} for side in genes)
    result = evaluation_of(schedule, (own, rival), names, provenance)
    return Balance(result, (own_idle, rival_idle), learned)
