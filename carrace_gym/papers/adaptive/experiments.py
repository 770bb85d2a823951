"""Adaptive opponents: chapter 5 of the thesis and its 2011 paper, under the rules `ring`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from carrace_gym.experiments.experiment import Claim, Experiment, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import SCALING
from carrace_gym.papers.adaptive.balance import balance
from carrace_gym.papers.adaptive.published import TABLE_5_5
from carrace_gym.papers.adaptive.repertoire import BEHAVIOURS
from carrace_gym.papers.claims import scaled, within
from carrace_gym.reports.tables import Table
from carrace_gym.stats.estimates import Estimate

STAND_INS = ("heuristic", "neural9", "reverse", "predictive-slow", "predictive-fast")
RING_STAND_INS = tuple(name if name == "reverse" else f"ring-{name}" for name in STAND_INS)
_SERIES = 50  # races, for the agents that carry anything
_CONTROL = "shuffled"
_AGENTS = ("full", _CONTROL, "auc", "adc", "auc-carried", "adc-carried")
_COMPARED = (_CONTROL, *TABLE_5_5)  # on closeness, where the differences are small
# A control that does not learn, and what each of the variant's changes does alone.
_ABLATIONS = {
    "auc, not learning": "auc:learning_rate=0",
    "auc, genes carried": "auc:carries=['genes']",
    "auc, lead carried": "auc:carries=['lead']",
    "auc, starting full": "auc:starts_full=true",
}
EVEN = 5  # percentage points: a win gap this small counts as even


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


def _against_stand_ins(runner: Runner, agent: str) -> Result:
    races = 40_000 if agent in _COMPARED else 5000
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

    paper = SCALING
    edition = 4

    def measure(self, runner: Runner) -> Result:
        agents = {name: name for name in _AGENTS} | _ABLATIONS
        return {label: _against_stand_ins(runner, agent) for label, agent in agents.items()}

    def tables(self, result: Result) -> dict[str, Table]:
        gaps = {agent: _win_gaps(series) for agent, series in result.items()}
        shares = {k: [each["within"] for each in result[k].values()] for k in _AGENTS[1:]}
        shares |= {f"{agent} in the thesis": theirs for agent, theirs in TABLE_5_5.items()}
        learned = [each["final_genes"][0] for each in result["auc"].values()]
        genes = {name: [each[f"win: {name}"] for each in learned] for name in BEHAVIOURS}
        return {
            "win-gaps": grid(
                ["Win gap", *STAND_INS], gaps, "{0.mean:+z.0f} ± {0.margin:.0f}".format
            ),
            "closeness": grid(["Within 4 points", *STAND_INS], shares, "{0[4]:.0%}".format),
            "final-genes": grid(["Final gene of auc", *STAND_INS], genes, "{:.2f}".format),
        }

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
            ).because("the stand-ins' strength: once calibrated, all five beat random genes"),
        ]
        for agent in TABLE_5_5:
            what = f"`{agent}`'s widest win gap"
            widest = within("Conclusion", what, "even", extreme(agent, abs), -EVEN, EVEN)
            claims.append(widest.because("in part, the stand-ins' strength and what is carried"))
            gain = _gain_in_close_races(result[agent], result[_CONTROL])
            what = f"Percentage points that `{agent}` adds to `shuffled`'s races within 4"
            claims.append(within("Thesis 5.4.2, table 5.5", what, "some", gain, least=0))
        return claims
