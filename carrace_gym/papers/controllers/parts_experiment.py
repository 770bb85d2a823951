"""Table 4.7 of the thesis: what each of the five behaviours contributes."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from carrace_gym.agents.families.designed.behavior import Behavior
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import AGREES, Claim, Experiment, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import counted, near_value, within
from carrace_gym.papers.controllers.published import TABLE_4_7
from carrace_gym.papers.controllers.thesis_genome import thesis_genome
from carrace_gym.reports.tables import Table, shown
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import Estimate

PARTS = ("prediction", "force_field", "speed_regulation", "reversing", "alignment")
_SETTINGS = ("alone", "v `sensible`", "v `combined`")
_HEADER = ["Solo", "thesis", "v sensible", "thesis", "v combined", "thesis"]
_JUDGED = "`thesis-behavior`"
_PUBLISHED = np.array(list(TABLE_4_7.values()))
_IS_ON = dict(zip(PARTS, np.array([list(bits) for bits in TABLE_4_7]).T == "1", strict=True))


def _combinations(runner: Runner, agent: AgentLike, **options: Any) -> Result:
    """Three scores for each combination of parts."""
    agents = {
        bits: load_agent(agent, **{p: bit == "1" for p, bit in zip(PARTS, bits, strict=True)})
        for bits in TABLE_4_7
    }
    standings = sorted(compare(agents, **options, **runner.races()), key=lambda each: each.name)
    return {each.name: [vars(r.score) for r in each.results.values()] for each in standings}


def _of(scores: Result, field: str = "mean") -> Numbers:
    return np.array([[each[field] for each in row] for row in scores.values()])


def _gain(part: str, scores: Numbers) -> Numbers:
    """For each setting, the mean gain from switching the part on."""
    return np.asarray(scores[_IS_ON[part]].mean(axis=0) - scores[~_IS_ON[part]].mean(axis=0))


def _beside(ours: Iterable[object], theirs: Iterable[object]) -> Iterable[object]:
    return itertools.chain(*zip(ours, theirs, strict=True))


def _reading(scores: Numbers) -> list[str]:
    gaps, regulated = np.abs(scores - _PUBLISHED), _IS_ON["speed_regulation"]
    cells = [f"{_gain(part, scores)[0]:+z.1f}" for part in ("speed_regulation", "alignment")]
    for rows in (regulated, ~regulated):
        cells.append(", ".join(f"{gap:.1f}" for gap in gaps[rows].mean(axis=0)))
    return cells


class PartsExperiment(Experiment):
    """Table 4.7: the thesis's own genome, with each combination of its parts switched on."""

    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        by_the_nose = thesis_genome(Behavior(whole_speed=False), runner.size(30, 1), runner.threads)
        return {
            _JUDGED: _combinations(runner, "thesis-behavior"),
            "The same, by the speed along the nose": _combinations(runner, by_the_nose),
            "By the nose, under the `ring` rules": _combinations(runner, by_the_nose, rules="ring"),
            "`behavior`, whose genes are all ours": _combinations(runner, "behavior"),
        }

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {
            bits: _beside(map(shown, scores), map("{:.2f}".format, TABLE_4_7[bits]))
            for bits, scores in result[_JUDGED].items()
        }
        means = _of(result[_JUDGED])
        effects = {part: _beside(_gain(part, means), _gain(part, _PUBLISHED)) for part in PARTS}
        readings = {label: _reading(_of(scores)) for label, scores in result.items()}
        header = [
            "Controller",
            "Gain from regulation",
            "From alignment",
            "Gaps with regulation",
            "Gaps without",
        ]
        return {
            "part-effects": grid(["Part", *_HEADER], effects, "{:+z.2f}".format),
            "readings": grid(header, readings),
            "parts": grid(["Parts", *_HEADER], rows),
        }

    def claims(self, result: Result) -> list[Claim]:
        claims, scores = [], result[_JUDGED]
        for column, setting in enumerate(_SETTINGS):
            cells = [(TABLE_4_7[bits][column], row[column]) for bits, row in scores.items()]
            near = sum(near_value("", "", *cell).verdict == AGREES for cell in cells)
            what = f"Combinations whose score agrees, {setting}"
            claims.append(within("Table 4.7", what, "32", counted(near), least=28))
        # A gain is a difference of two means of 16 scores.
        margins = np.hypot.reduce(_of(scores, "margin")) / 16
        for part in PARTS:
            gains = _gain(part, _of(scores)), _gain(part, _PUBLISHED)
            for setting, ours, theirs, margin in zip(_SETTINGS, *gains, margins, strict=True):
                what = f"The gain from `{part}`, {setting}"
                found = Estimate(ours, margin, None, 32)
                claims.append(
                    within("Table 4.7", what, f"{theirs:+.2f}", found, theirs - 1, theirs + 1)
                )
        return claims
