"""Adaptive opponents: chapter 5 of the thesis and its 2011 paper, under the rules `ring`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from carrace_gym.experiments.experiment import Claim, Experiment, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import SCALING, THESIS
from carrace_gym.papers.adaptive.balance import balance
from carrace_gym.papers.adaptive.published import TABLE_5_5, WIN_GAPS
from carrace_gym.papers.adaptive.repertoire import BEHAVIOURS
from carrace_gym.papers.claims import counted, scaled, within
from carrace_gym.reports.tables import Table
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import Estimate, estimate

STAND_INS = ("heuristic", "neural9", "reverse", "predictive-slow", "predictive-fast")
RING_STAND_INS = tuple(name if name == "reverse" else f"ring-{name}" for name in STAND_INS)
_SERIES = 50  # races, for the agents that carry anything
_CONTROL = "shuffled"
_AGENTS = ("full", _CONTROL, "auc", "adc", "auc-carried", "adc-carried")
_COMPARED = (_CONTROL, *TABLE_5_5)  # on closeness, where the differences are small
# What each of the variant's two changes does alone, and whether more updates would help.
_ABLATIONS = {
    "auc, genes carried": "auc:carries=['genes']",
    "auc, lead carried": "auc:carries=['lead']",
    "auc, starting full": "auc:starts_full=true",
}
_RATES = [step / 10 for step in range(1, 11)]
_SWEEPS = {
    "5.1": "auc:mutation_rate=0:learning_rate={}",
    "5.2": "auc:learning_rate=0.1:mutation_rate={}",
    "5.3": "adc:mutation_rate=0:learning_rate={}",
    "5.4": "adc:learning_rate=0.1:mutation_rate={}",
}
_EVEN = 5  # percentage points: a win gap this small counts as even


def balances(
    runner: Runner, agent: str, players: Sequence[str], races: int, **options: Any
) -> Result:
    """The summary of `balance` against each player."""
    options = {**runner.races(races), **options}
    summaries = {name: balance(agent, name, **options).summary() for name in players}
    for summary in summaries.values():
        del summary["distribution"], summary["trained_otherwise"]
    runner.tell(agent)
    return summaries


def _against_stand_ins(runner: Runner, agent: str, races: int = 5000) -> Result:
    series = runner.size(_SERIES, 2) if "carrie" in agent else 1
    return balances(runner, agent, RING_STAND_INS, races, rules="ring", series=series)


def _win_gaps(summaries: Result) -> list[Estimate]:
    return [scaled(each["win_gap"], 100) for each in summaries.values()]


def _gain_in_close_races(*summaries: Result) -> Estimate:
    """In percentage points, over the thesis's five stand-ins. The interval is over races."""
    shares = np.array([[each["within"][4] for each in own.values()] for own in summaries])
    races = np.array([[each["score"]["count"] for each in own.values()] for own in summaries])
    error = np.sqrt((shares * (1 - shares) / races).sum()) / shares.shape[1]
    gain = np.subtract(*shares).mean()
    return Estimate(100 * float(gain), 196 * float(error), None, int(races.sum()))


class AdaptiveExperiment(Experiment):
    """The full and the adaptive controllers against five simulated players."""

    name = "adaptive"
    paper = SCALING
    edition = 3

    def measure(self, runner: Runner) -> Result:
        agents = {name: name for name in _AGENTS} | _ABLATIONS
        return {
            label: _against_stand_ins(runner, agent, 40_000 if agent in _COMPARED else 5000)
            for label, agent in agents.items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        gaps = [
            [agent, *(f"{gap.mean:+z.0f} ± {gap.margin:.0f}" for gap in _win_gaps(series))]
            for agent, series in result.items()
        ]
        close = [
            [agent, *(f"{each['within'][4]:.0%}" for each in result[agent].values())]
            for agent in _AGENTS[1:]
        ]
        close += [
            [f"{agent} in the thesis", *(f"{shares[4]:.0%}" for shares in columns)]
            for agent, columns in TABLE_5_5.items()
        ]
        genes = [
            [behaviour, *(f"{mean:.2f}" for mean in means)]
            for behaviour, means in self._final_genes(result).items()
        ]
        return {
            "win-gaps": Table("", ["Win gap", *STAND_INS], gaps),
            "closeness": Table("", ["Within 4 points", *STAND_INS], close),
            "final-genes": Table("", ["Final gene of auc", *STAND_INS], genes),
        }

    def _final_genes(self, result: Result) -> dict[str, Numbers]:
        sides = [each["final_genes"][0] for each in result["auc"].values()]
        return {name: np.array([side[f"win: {name}"] for side in sides]) for name in BEHAVIOURS}

    def claims(self, result: Result) -> list[Claim]:
        def extreme(agent: str, key: Callable[[float], float]) -> Estimate:
            return max(_win_gaps(result[agent]), key=lambda gap: key(gap.mean))

        claims = [
            within(
                "Thesis 5.4.1",
                "`full`'s lowest win gap",
                "over 48",
                extreme("full", np.negative),
                48,
            ),
            within(
                "Thesis 5.4.2",
                "`shuffled`'s highest win gap",
                "negative",
                extreme(_CONTROL, float),
                most=0,
            ),
        ]
        for agent in TABLE_5_5:
            what = f"`{agent}`'s widest win gap"
            claims.append(within("Conclusion", what, "even", extreme(agent, abs), -_EVEN, _EVEN))
            gain = _gain_in_close_races(result[agent], result[_CONTROL])
            what = f"Percentage points that `{agent}` adds to `shuffled`'s races within 4"
            claims.append(within("Thesis 5.4.2, table 5.5", what, "some", gain, least=0))
        genes = self._final_genes(result)
        favoured = np.minimum(genes["reversing"], genes["switch_compensation"])
        over_blocking = (
            np.min([v for k, v in genes.items() if k != "blocking"], 0) - genes["blocking"]
        )
        return [
            *claims,
            within(
                "Thesis 5.4.6",
                "The lower of `auc`'s final genes for reversing and for switching",
                "high",
                estimate(favoured),
                least=0.6,
            ),
            within(
                "Thesis 5.4.6",
                "How far its gene for blocking ends below every other",
                "lowest",
                estimate(over_blocking),
                least=0,
            ),
        ]


def _rates_cell(summary: Result) -> list[float]:
    """Both mean scores and deviations, and the shares won and lost."""
    sides = summary["score"], summary["opponent_score"]
    figures = [side[part] for part in ("mean", "std") for side in sides]
    return [round(figure, 4) for figure in (*figures, summary["won"], summary["lost"])]


class RatesExperiment(Experiment):
    """Tables 5.1 to 5.4: the adaptive controllers by learning rate and mutation rate."""

    name = "rates"
    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        def cells(agent: str) -> list[list[float]]:
            return list(map(_rates_cell, _against_stand_ins(runner, agent).values()))

        return {_CONTROL: cells(_CONTROL)} | {
            table: [cells(agent.format(rate)) for rate in _RATES]
            for table, agent in _SWEEPS.items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        def scores(cell: list[float]) -> str:
            own, other, _, _, won, lost = cell
            return f"{own:.1f} : {other:.1f}, {100 * (won - lost):+.0f}"

        def row(rate: float, ours: list[list[float]], published: Sequence[float]) -> list[str]:
            pairs = zip(ours, published, strict=True)
            return [f"{rate:.1f}", *(f"{scores(cell)} ({theirs:+.0f})" for cell, theirs in pairs)]

        control = [_CONTROL, *map(scores, result[_CONTROL])]
        return {
            f"rates-{table[-1]}": Table(
                "", ["Rate", *STAND_INS], [*map(row, _RATES, result[table], gaps), control]
            )
            for table, gaps in WIN_GAPS.items()
        }

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for table, gaps in WIN_GAPS.items():
            cells = np.array(result[table])
            ours = 100 * (cells[..., 4] - cells[..., 5])  # won less lost
            near = counted((np.abs(ours - gaps) <= _EVEN).sum())
            what = f"Win gaps within {_EVEN} points of the published ones"
            claims.append(within(f"Table {table}", what, "50", near, least=40))
        return claims
