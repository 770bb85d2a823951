"""The experiments of the thesis's chapter 5, and those on `rival`."""

from typing import Any

import carrace_gym
from baselines.experiments import SEED

RACES = 5000
STAND_INS = ("heuristic", "neural9", "reverse", "predictive-slow", "predictive-fast")
TUNED_ON = (*STAND_INS, "greedy", "sensible", "behavior", "ppo", "evolved", "combined")
TUNED_ON += ("heuristic:speed_limit=3",)
UNSEEN = (
    "humanlike",
    "h2h",
    "adc",
    "shuffled",
    "reverse:speed_limit=3",
    "behavior:reversing=false",
)
RIVAL_SEED = 2000  # no setting of `rival` was chosen by looking at these races
RATES = [step / 10 for step in range(1, 11)]
SWEEPS = {
    "5.1": "auc:mutation_rate=0:learning_rate={}",
    "5.2": "auc:learning_rate=0.1:mutation_rate={}",
    "5.3": "adc:mutation_rate=0:learning_rate={}",
    "5.4": "adc:learning_rate=0.1:mutation_rate={}",
}


def _series(agent: str, players: tuple[str, ...], seed: int = SEED) -> dict[str, Any]:
    summaries = {name: carrace_gym.balance(agent, name, RACES, seed).summary() for name in players}
    for summary in summaries.values():
        del summary["distribution"], summary["final_genes"]
    return summaries


def thesis_controllers() -> dict[str, Any]:
    return {agent: _series(agent, STAND_INS) for agent in ("full", "shuffled", "auc", "adc")}


def rate_sweeps() -> dict[str, Any]:
    """For each table, rate and stand-in: both mean scores and deviations, and the shares won."""

    def cell(summary: dict[str, Any]) -> list[float]:
        sides = summary["score"], summary["opponent_score"]
        figures = [side[part] for part in ("mean", "std") for side in sides]
        return [round(figure, 4) for figure in (*figures, summary["won"], summary["lost"])]

    return {
        table: [[cell(each) for each in _series(name.format(r), STAND_INS).values()] for r in RATES]
        for table, name in SWEEPS.items()
    }


def rival() -> dict[str, Any]:
    return _series("rival", TUNED_ON + UNSEEN, RIVAL_SEED)
