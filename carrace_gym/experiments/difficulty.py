"""Adaptive opponents: chapter 5 of the thesis, its 2011 paper, and our `rival`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from carrace_gym.evaluation.balance import balance
from carrace_gym.experiments.claims import Claim, finding, share
from carrace_gym.experiments.experiment import OURS, SCALING, THESIS, Experiment
from carrace_gym.experiments.published import TABLE_5_5, WIN_GAPS
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports.tables import Table

STAND_INS = ("heuristic", "neural9", "reverse", "predictive-slow", "predictive-fast")
_TUNED_ON = (
    *STAND_INS,
    "greedy",
    "sensible",
    "behavior",
    "ppo",
    "tactical",
    "combined",
    "heuristic:speed_limit=3",
)
_UNSEEN = (
    "humanlike",
    "h2h",
    "adc",
    "shuffled",
    "reverse:speed_limit=3",
    "behavior:reversing=false",
)
_RIVAL_SEED = 2000  # no setting of `rival` was chosen by looking at these races
_RATES = [step / 10 for step in range(1, 11)]
_SWEEPS = {
    "5.1": "auc:mutation_rate=0:learning_rate={}",
    "5.2": "auc:learning_rate=0.1:mutation_rate={}",
    "5.3": "adc:mutation_rate=0:learning_rate={}",
    "5.4": "adc:learning_rate=0.1:mutation_rate={}",
}
_TOO_FEW_UPDATES = "a race's 25 or so updates seem too few to learn from a random start"
_EVEN = 0.05  # a win gap this small counts as even


def _series(runner: Runner, agent: str, players: Sequence[str], seed: int = SEED) -> dict[str, Any]:
    races: dict[str, Any] = runner.races(5000) | {"seed": seed}
    summaries = {name: balance(agent, name, **races).summary() for name in players}
    for summary in summaries.values():
        del summary["distribution"], summary["final_genes"], summary["trained_otherwise"]
    runner.tell(agent)
    return summaries


class AdaptiveExperiment(Experiment):
    """The full and the adaptive controllers against five stand-ins for players."""

    name, paper = "adaptive", SCALING

    def measure(self, runner: Runner) -> Any:
        return {
            agent: _series(runner, agent, STAND_INS) for agent in ("full", "shuffled", "auc", "adc")
        }

    def tables(self, result: Any) -> dict[str, Table]:
        wins = [
            [
                agent,
                *(
                    "{won:.0%} / {drawn:.0%} / {lost:.0%}".format(**each)
                    for each in series.values()
                ),
            ]
            for agent, series in result.items()
        ]
        closeness = [
            [f"{agent}, within {gap}"]
            + [
                f"{100 * ours['within'][gap]:.1f} ({100 * theirs[gap]:.1f})"
                for ours, theirs in zip(result[agent].values(), columns, strict=True)
            ]
            for agent, columns in TABLE_5_5.items()
            for gap in range(len(columns[0]))
        ]
        return {
            "adaptive-wins": Table("", ["Won / drawn / lost", *STAND_INS], wins),
            "closeness": Table("", ["% of races (thesis)", *STAND_INS], closeness),
        }

    def claims(self, result: Any) -> list[Claim]:
        claims, other = [], "our stand-ins and three of the behaviours are our own"
        for agent, columns in TABLE_5_5.items():
            for (player, ours), theirs in zip(result[agent].items(), columns, strict=True):
                within, what = ours["within"][4], f"`{agent}` ends within 4 points of `{player}`"
                shown, near = share(within, ours["races"]), abs(within - theirs[4]) <= 0.05
                claims.append(
                    finding("Thesis table 5.5", what, f"{theirs[4]:.1%}", shown, near, other)
                )
            widest = max(
                (each["win_gap"] for each in result[agent].values()),
                key=lambda gap: abs(gap["mean"]),
            )
            gap, margin = 100 * abs(widest["mean"]), 100 * widest["margin"]
            shown = f"a gap of up to {gap:.0f} ± {margin:.0f} points"
            even, what = abs(widest["mean"]) <= _EVEN, f"`{agent}`'s wins and losses"
            claims.append(finding("Conclusion", what, "even", shown, even, _TOO_FEW_UPDATES))
        return claims


class RatesExperiment(Experiment):
    """Tables 5.1 to 5.4: the adaptive controllers by learning rate and mutation rate."""

    name, paper = "rates", THESIS

    def measure(self, runner: Runner) -> Any:
        def cell(summary: dict[str, Any]) -> list[float]:
            """Both mean scores and deviations, and the shares won and lost."""
            sides = summary["score"], summary["opponent_score"]
            figures = [side[part] for part in ("mean", "std") for side in sides]
            return [round(figure, 4) for figure in (*figures, summary["won"], summary["lost"])]

        return {
            table: [
                list(map(cell, _series(runner, name.format(r), STAND_INS).values())) for r in _RATES
            ]
            for table, name in _SWEEPS.items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        def row(rate: float, ours: Any, published: Any) -> list[str]:
            return [f"{rate:.1f}"] + [
                f"{own:.1f} : {other:.1f}, {100 * (won - lost):+.0f} ({theirs:+.0f})"
                for (own, other, _, _, won, lost), theirs in zip(ours, published, strict=True)
            ]

        return {
            f"rates-{table[-1]}": Table(
                "", ["Rate", *STAND_INS], list(map(row, _RATES, result[table], gaps))
            )
            for table, gaps in WIN_GAPS.items()
        }

    def claims(self, result: Any) -> list[Claim]:
        claims = []
        for table, gaps in WIN_GAPS.items():
            ours = 100 * np.subtract(*np.array(result[table])[..., 4:].T).T
            near = np.abs(ours - gaps) <= 100 * _EVEN
            spans = (f"{np.min(each):+.0f} to {np.max(each):+.0f}" for each in (gaps, ours))
            what = f"Win gaps at 50 settings ({near.sum()} within 5 points)"
            claims.append(
                finding(
                    f"Table {table}",
                    what,
                    next(spans),
                    next(spans),
                    bool(near.mean() >= 0.9),
                    _TOO_FEW_UPDATES,
                )
            )
        return claims


class RivalExperiment(Experiment):
    """How evenly `rival` matches 18 players."""

    name, paper = "rival", OURS

    def measure(self, runner: Runner) -> Any:
        return _series(runner, "rival", _TUNED_ON + _UNSEEN, _RIVAL_SEED)

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [
                player + " *" * (player in _UNSEEN),
                f"{each['score']['mean']:.1f} : {each['opponent_score']['mean']:.1f}",
                *(
                    f"{s:.1%}"
                    for s in (
                        each["within"][4],
                        each["won_of_decided"],
                        each["drawn"],
                        each["idle"][0],
                    )
                ),
            ]
            for player, each in result.items()
        ]
        header = ["Player", "Points", "Within 4", "Won, of decided", "Drawn", "Idle"]
        return {"rival": Table("", header, rows)}
