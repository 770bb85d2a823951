"""Matching the strengths of the thesis's controller and stand-ins, which it only describes.

They are fitted to one row of its table 5.2. At that mutation rate, 1, the genes are noise, so the
row says nothing of how the controller learns or of what it remembers.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.family import Family
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import EvaluationOptions, evaluate
from carrace_gym.experiments.experiment import Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers.adaptive.family import Adaptive
from carrace_gym.papers.adaptive.published import WIN_GAPS
from carrace_gym.papers.controllers.published import PRINTED_GENES
from carrace_gym.sim.state.seeds import Purpose

_TOP_SPEED = 7  # section 4.3.3, which also says that the curve passes through the origin
_RACE: EvaluationOptions = {"rules": "ring", "seat": "random"}
_GAPS = WIN_GAPS["5.2"][-1]
_HEURISTIC, _NEURAL, _REVERSE, _SLOW, _FAST = range(5)


def controller(family: Family, slope: float) -> Controller:
    """With the thesis's reversing angle, and a speed curve as it describes it."""
    return Controller(family, [_TOP_SPEED, slope, 0, 0, PRINTED_GENES["REVERSE_ANGLE"]])


def stand_ins(slope: float, reverse: float = 5, fast: float = 8) -> list[Agent]:
    """`reverse` and `fast` are speed limits, by default the thesis's."""
    reversing = cast(Controller, load_agent("reverse", speed_limit=reverse)).family
    return [
        load_agent("ring-heuristic"),
        load_agent("ring-neural9"),
        controller(reversing, slope),
        load_agent("ring-predictive-slow"),
        load_agent("ring-predictive-fast", speed_limit=fast),
    ]


def calibrate(runner: Runner) -> Result:
    """The arguments of `stand_ins`. Three of the five have no limit to fit, and fix the slope."""

    races = runner.races(4000)

    def misfit(columns: Sequence[int], slope: float, **limits: float) -> float:
        agent = controller(Adaptive("auc", mutation_rate=1), slope)
        players, total = stand_ins(slope, **limits), 0.0
        for column in columns:
            found = evaluate(agent, players[column], purpose=Purpose.SELECTION, **races, **_RACE)
            gap = 100 * np.sign(found.scores - found.opponent_scores).mean()
            total += (gap - _GAPS[column]) ** 2
        return total

    def between(least: float, most: float) -> list[float]:
        return list(np.linspace(least, most, runner.size(11, 2)).round(2).tolist())

    slope = min(between(5.5, 8), key=lambda each: misfit((_HEURISTIC, _NEURAL, _SLOW), each))
    return {
        "slope": slope,
        "reverse": min(between(3.5, 4.5), key=lambda each: misfit([_REVERSE], slope, reverse=each)),
        "fast": min(between(4.8, 5.8), key=lambda each: misfit([_FAST], slope, fast=each)),
    }
