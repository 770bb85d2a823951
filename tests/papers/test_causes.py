"""The causes that the papers' pages give for what differs."""

import dataclasses

import numpy as np
import pytest

from carrace_gym import balance, evaluate, load_agent, make_family, save_agent
from carrace_gym.agents.families.designed.behavior import Gene
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.papers.adaptive.rates_experiment import _series
from carrace_gym.papers.claims import counted, within
from carrace_gym.papers.controllers.published import PRINTED_GENES


def test_the_thesis_genome_has_the_printed_genes():
    agent = load_agent("thesis-behavior")
    assert agent.family == make_family("behavior")
    assert {name: agent.genome[Gene[name]] for name in PRINTED_GENES} == pytest.approx(
        PRINTED_GENES
    )


def test_a_stored_behavior_keeps_its_reading_of_the_speed_and_so_does_a_new_one(tmp_path):
    assert not load_agent("behavior").family.whole_speed  # its file does not have the setting
    save_agent(load_agent("behavior", whole_speed=True), tmp_path / "new.json")
    old, new = (evaluate(each, races=20).scores for each in ("behavior", tmp_path / "new.json"))
    assert not np.array_equal(old, new)


def test_series_side_by_side_are_those_of_balance(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Brief(Runner):
        def size(self, full, quick):
            return 30

    pair = load_agent("adc", carries=["genes", "lead"]), load_agent("ring-heuristic")
    (found,) = _series(Brief(tmp_path), [pair])
    alone = balance(*pair, 30, SEED, series=30, rules="ring").summary()
    assert found["win gap"] == pytest.approx(100 * alone["win_gap"]["mean"], abs=1e-3)
    assert found["scores"][0] == pytest.approx(alone["score"]["mean"], abs=1e-3)


@pytest.mark.parametrize(("count", "verdict"), [(0, "Differs: it rained"), (2, "Agrees")])
def test_only_a_claim_that_differs_shows_its_cause(count, verdict):
    claim = within("", "", "", counted(count), least=1)
    assert claim.because("it rained").row()[-1] == verdict
    assert claim.row()[-1].endswith("unknown") == (count == 0)
