"""Sections 5.4.3 to 5.4.6 of the thesis: long series of races against calibrated stand-ins."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.evaluation.scores import evaluation_schedule
from carrace_gym.experiments.experiment import AGREES, Claim, Experiment, Result, grid
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.adaptive.calibration import calibrate, controller, stand_ins
from carrace_gym.papers.adaptive.experiments import EVEN, STAND_INS
from carrace_gym.papers.adaptive.family import Adaptive
from carrace_gym.papers.adaptive.published import TABLE_5_5, TIED_MEANS, WIN_GAPS
from carrace_gym.papers.adaptive.repertoire import BEHAVIOURS
from carrace_gym.papers.adaptive.series import finished_in_series
from carrace_gym.papers.adaptive.tables import CLOSE, WIDEST_GAP
from carrace_gym.papers.claims import correlation, counted, within
from carrace_gym.reports.tables import Table
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import estimate

_RATES = [step / 10 for step in range(1, 11)]
_SWEEPS = {
    "5.1": [Adaptive("auc", learning_rate=rate) for rate in _RATES],
    "5.2": [Adaptive("auc", mutation_rate=rate) for rate in _RATES],
    "5.3": [Adaptive("adc", learning_rate=rate) for rate in _RATES],
    "5.4": [Adaptive("adc", mutation_rate=rate) for rate in _RATES],
}
_REPEATS = 4
# The thesis's two choices, and a control that does not learn.
_CHOSEN = {
    "auc": [Adaptive("auc")] * _REPEATS,
    "adc": [Adaptive("adc", mutation_rate=0.1)] * _REPEATS,
    "auc, not learning": [Adaptive("auc", learning_rate=0)] * _REPEATS,
}
_AFRESH, _CARRIED = "afresh", "carried"
_CARRIES: dict[str, Any] = {_AFRESH: (), _CARRIED: ("genes", "lead")}
_TIE = 0.015  # points: the thesis prints two decimals
_EDGE = 0.1  # the width of a bin in its histograms of genes


def _series(runner: Runner, pairs: Sequence[tuple[Controller, Agent]]) -> list[Result]:
    """One series for each pair, all side by side. The cars swap seats from race to race."""
    races, count = runner.size(5000, 2), len(pairs)
    schedule = dataclasses.replace(
        evaluation_schedule(*pairs[0], races * count, SEED, rules="ring"),
        agents=[agent for agent, _ in pairs] * races,
        opponents=[player for _, player in pairs] * races,
        seats=np.repeat(np.arange(races) % 2, count),
    )
    scores, genes, at_the_edge = [], 0.0, 0.0
    for rollout in finished_in_series(schedule, pairs[0], count, runner.threads, None):
        scores.append(rollout.scores)
        learned = np.array(list(Adaptive("adc").learned(rollout.memory[0]).values()))
        genes += learned[: len(BEHAVIOURS)] / races
        at_the_edge += (np.minimum(learned, 1 - learned) < _EDGE).mean(axis=0) / races
    figures = np.transpose(scores), np.transpose(genes), np.asarray(at_the_edge)
    return [_summary(*each) for each in zip(*figures, strict=True)]


def _summary(scores: Numbers, genes: Numbers, at_the_edge: float) -> Result:
    """Of one series, whose `scores` have a row for each car."""
    gaps = scores[0] - scores[1]
    places = [
        np.flatnonzero(gaps == gap).mean() / len(gaps)
        for gap in range(-WIDEST_GAP, WIDEST_GAP + 1)
        if gap in gaps
    ]
    figures = {
        "scores": scores.mean(axis=1),
        "win gap": 100 * np.sign(gaps).mean(),
        "drawn": 100 * np.mean(gaps == 0),
        "close": 100 * np.mean(np.abs(gaps) <= CLOSE),
        "off centre": max((abs(place - 0.5) for place in places), default=0),
        "genes": genes,
        "at the edge": 100 * at_the_edge,
    }
    return {name: np.round(np.float64(each), 3).tolist() for name, each in figures.items()}


def _of(rows: Sequence[Sequence[Result]], figure: str) -> Numbers:
    """A row for each rate or repeat, and a column for each stand-in."""
    return np.array([[cell[figure] for cell in row] for row in rows])


def _jumps(gaps: ArrayLike) -> float:
    return float(np.abs(np.diff(gaps, axis=0)).mean())


def _alike(source: str, what: str, theirs: float, ours: float) -> Claim:
    return within(source, what, f"{theirs:.0f}", counted(ours), theirs / 2, theirs * 2)


def _sweep_claims(reading: str, found: Result) -> Iterator[Claim]:
    for table, gaps in WIN_GAPS.items():
        ours = _of(found[table], "win gap")
        if table == "5.3":  # which has no trend to match
            what = f"The mean jump of the win gap between neighbouring rates, {reading}"
            yield _alike("Table 5.3", what, _jumps(gaps), _jumps(ours))
            continue
        near = np.abs(ours - gaps) <= EVEN
        near = near[:-1] if table == "5.2" else near  # less the row of the calibration
        what = f"Win gaps within {EVEN} points of the published ones, {reading}"
        yield within(f"Table {table}", what, str(near.size), counted(near.sum()), 0.8 * near.size)
    means = [_of(found[table], "scores") for table in WIN_GAPS]
    what = f"Cells whose two mean scores tie to 0.01, {reading}"
    yield _alike("Tables 5.1 to 5.4", what, TIED_MEANS, (np.ptp(means, axis=-1) < _TIE).sum())
    for agent in TABLE_5_5:
        widest = estimate(np.abs(_of(found[agent], "win gap")).max(axis=1))
        what = f"`{agent}`'s widest win gap, {reading}"
        yield within("Section 5.5", what, "even", widest, most=EVEN)


def _series_claims(found: Result) -> Iterator[Claim]:
    """Those of sections 5.4.5 and 5.4.6."""

    def repeats(agent: str, figure: str) -> Numbers:
        """Each repeat gives one value, over all five stand-ins."""
        return np.asarray(_of(found[agent], figure).mean(axis=1))

    for agent, shares in TABLE_5_5.items():
        theirs = 100 * np.mean(shares, axis=0)[CLOSE]
        close = estimate(repeats(agent, "close"))
        what = f"% of `{agent}`'s races within {CLOSE} points"
        yield within("Table 5.5", what, f"{theirs:.1f}", close, 0.95 * theirs, 1.05 * theirs)
        off = estimate(repeats(agent, "off centre"))
        what = f"How far from the middle of `{agent}`'s series a score gap falls, at the most"
        yield within("Section 5.4.5.2", what, "near 0", off, most=0.1)
    drawn = estimate(repeats("auc", "drawn") - repeats("adc", "drawn"))
    what = "Percentage points by which `adc` draws less than `auc`"
    yield within("Section 5.4.5.1", what, "1.0", drawn, least=0)

    auc, adc = repeats("auc", "genes"), repeats("adc", "genes")
    genes = dict(zip(BEHAVIOURS, auc.T, strict=True))
    favoured = estimate(np.minimum(genes["reversing"], genes["switch_compensation"]))
    what = "The lower of `auc`'s genes for reversing and for switching"
    yield within("Section 5.4.6.1", what, "high", favoured, least=0.6)
    blocking = genes.pop("blocking")
    lowest = estimate(np.min(list(genes.values()), axis=0) - blocking)
    what = "How far its gene for blocking ends below every other"
    yield within("Section 5.4.6.1", what, "lowest", lowest, least=0)
    what = "The correlation of `adc`'s winning genes with `auc`'s"
    yield within("Section 5.4.6.2", what, "alike", correlation(zip(auc, adc, strict=True)), 0.5)
    edge = estimate(repeats("adc", "at the edge"))
    what = "% of `adc`'s genes that end within 0.1 of 0 or 1"
    yield within("Section 5.4.6.2", what, "many", edge, least=200 * _EDGE)


class RatesExperiment(Experiment):
    """Tables 5.1 to 5.5: series of 5,000 races, begun afresh or with genes and lead carried."""

    paper = THESIS
    edition = 3

    def measure(self, runner: Runner) -> Result:
        fitted = calibrate(runner)
        players, groups = stand_ins(**fitted), _SWEEPS | _CHOSEN
        result = {"calibration": fitted}
        for reading, carries in _CARRIES.items():
            agents = [
                controller(dataclasses.replace(family, carries=carries), fitted["slope"])
                for family in itertools.chain(*groups.values())
            ]
            cells = iter(_series(runner, list(itertools.product(agents, players))))
            result[reading] = {
                label: [[next(cells) for _ in players] for _ in families]
                for label, families in groups.items()
            }
            runner.tell(reading)
        return result

    def tables(self, result: Result) -> dict[str, Table]:
        def cell(ours: Result, theirs: float) -> str:
            own, other = ours["scores"]
            return f"{own:.1f} : {other:.1f}, {ours['win gap']:+z.0f} ({theirs:+z.0f})"

        rows = {
            "mutation rate 1, in the thesis": WIN_GAPS["5.2"][-1],
            "mutation rate 1, calibrated": _of(result[_AFRESH]["5.2"], "win gap")[-1],
            "auc, in the thesis": WIN_GAPS["5.1"][0],
            "adc, in the thesis": WIN_GAPS["5.4"][0],
        }
        sweeps = {}
        for reading in _CARRIES:
            found = result[reading]
            for agent in _CHOSEN:
                rows[f"{agent}, {reading}"] = _of(found[agent], "win gap").mean(axis=0)
            for table, gaps in WIN_GAPS.items():
                cells = {
                    f"{rate:.1f}": map(cell, ours, theirs)
                    for rate, ours, theirs in zip(_RATES, found[table], gaps, strict=True)
                }
                sweeps[f"{reading}-{table[-1]}"] = grid(["Rate", *STAND_INS], cells)
        fitted = {
            "The slope of the speed curve": "{slope:g}",
            "`reverse`'s limit": "{reverse:g}",
            "`predictive-fast`'s limit": "{fast:g}",
        }
        return {
            "carrying": grid(["Win gap", *STAND_INS], rows, "{:+z.0f}".format),
            "calibration": Table.of("", [result["calibration"]], fitted),
            **sweeps,
        }

    def claims(self, result: Result) -> list[Claim]:
        carried = list(_sweep_claims(_CARRIED, result[_CARRIED]))
        afresh = [
            claim.because("nothing is carried") if other.verdict == AGREES else claim
            for claim, other in zip(_sweep_claims(_AFRESH, result[_AFRESH]), carried, strict=True)
        ]
        return [*afresh, *carried, *_series_claims(result[_CARRIED])]
