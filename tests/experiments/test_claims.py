import pytest

from baselines.publish import result
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.papers.claims import AGREES, DIFFERS, UNSURE, near_value, sign
from carrace_gym.stats.estimates import Estimate


@pytest.mark.parametrize(
    ("mean", "margin", "verdict"),
    [
        (20.5, 0.4, AGREES),
        (20, 3, UNSURE),
        (21.2, 0.4, UNSURE),
        (21.5, 0.4, DIFFERS),
        (20, None, UNSURE),
    ],
)
def test_a_wide_interval_never_agrees(mean, margin, verdict):
    assert near_value("", "", 20, vars(Estimate(mean, margin, None, 5))).verdict == verdict


@pytest.mark.parametrize(("mean", "verdict"), [(-2, AGREES), (-0.5, UNSURE), (2, DIFFERS)])
def test_a_sign_needs_the_whole_interval(mean, verdict):
    assert sign("", "", -0.1, Estimate(mean, 1, None, 5)).verdict == verdict


def test_every_verdict_states_its_test():
    for name in EXPERIMENTS:
        experiment = experiment_named(name)
        for claim in experiment.claims(result(name)):
            assert bool(claim.test) == (claim.verdict in (AGREES, DIFFERS, UNSURE))
