"""How evenly two agents are matched: the measures of the thesis's sections 5.3.1 and 5.4."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.arena.evaluation import MOST_RACES, Evaluation
from carrace_gym.arena.heats import Heats, Progress
from carrace_gym.arena.statistics import estimate
from carrace_gym.checks import whole_number
from carrace_gym.sim.game import Game
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.seeds import Purpose, race_seeds
from carrace_gym.sim.state import OWN, RIVAL

CLOSE = 4  # points: the thesis takes a player to enjoy a race that ends within this
WIDEST_GAP = 5  # that the thesis tabulates


@dataclass(frozen=True, eq=False)
class Balance:
    """A series of races, as the first agent sees it. It takes the two seats in turn."""

    result: Evaluation
    idle: tuple[float, float]  # each agent's share of steps nearly at rest, far from both waypoints
    learned: tuple[dict[str, NDArray[np.float32]], ...]  # each agent's final genes, a value a race

    @property
    def gaps(self) -> NDArray[np.int64]:
        return self.result.scores - self.result.opponent_scores

    def summary(self) -> dict[str, Any]:
        """Plain data. Rates are shares of all races, but for `won_of_decided`."""
        gaps, (wins, draws, losses) = self.gaps, self.result.outcomes
        values, counts = np.unique(gaps, return_counts=True)
        return {
            "races": len(gaps),
            "score": vars(self.result.score),
            "opponent_score": vars(self.result.opponent_score),
            "score_gap": vars(estimate(gaps)),
            "won": wins / len(gaps),
            "drawn": draws / len(gaps),
            "lost": losses / len(gaps),
            "win_gap": vars(estimate(np.sign(gaps))),
            "won_of_decided": wins / (wins + losses) if wins + losses else None,
            "within": [float(np.mean(np.abs(gaps) <= gap)) for gap in range(WIDEST_GAP + 1)],
            "idle": list(self.idle),
            # `mean_place` is where in the series, from 0 to 1, that gap falls on average.
            "distribution": [
                {
                    "gap": gap,
                    "races": count,
                    "mean_place": float((np.flatnonzero(gaps == gap).mean() + 0.5) / len(gaps)),
                }
                for gap, count in zip(values.tolist(), counts.tolist(), strict=True)
            ],
            "final_genes": [
                {name: float(genes.mean()) for name, genes in side.items()} for side in self.learned
            ],
        }


def balance(
    agent: AgentLike,
    opponent: AgentLike,
    races: int = 5000,
    seed: int = 0,
    rules: str = "cec2007",
    threads: int | None = None,
    *,
    progress: Progress | None = None,
) -> Balance:
    races = whole_number("races", races, 1, MOST_RACES)
    pair = load_agent(agent), load_agent(opponent)
    seeds, seats = race_seeds(seed, races, Purpose.EVALUATION), np.arange(races) % 2
    heats = Heats([pair[OWN]] * races, [pair[RIVAL]] * races, seeds, seats, Game(rules))
    scores, idle_steps = [], np.zeros(2)
    genes: list[dict[str, list[NDArray[np.float32]]]] = [defaultdict(list) for _ in pair]
    for batch in heats.finished_batches(threads, progress, watch_conduct=True):
        scores.append([batch.car_column("score", car) for car in (OWN, RIVAL)])
        for car, driver in enumerate(pair):
            idle_steps[car] += batch.car_column("idle_steps", car).sum()
            if isinstance(driver, Controller):
                for name, values in driver.family.learned(batch.memory(car)).items():
                    genes[car][name].append(values.copy())
    own, rival = np.concatenate(scores, axis=1)
    own_idle, rival_idle = (idle_steps / (races * RACE_STEPS)).tolist()
    learned = tuple({name: np.concatenate(parts) for name, parts in side.items()} for side in genes)
    return Balance(Evaluation(own, rival, seeds.astype(np.int64)), (own_idle, rival_idle), learned)
