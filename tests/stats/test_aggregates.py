import numpy as np
import pytest
from scipy.stats import norm

from carrace_gym.stats import aggregates
from carrace_gym.stats.aggregates import (
    bootstrapped,
    interquartile_mean,
    performance_profile,
    probability_of_improvement,
)

FIRST = np.array(
    [
        [0.6, 0.7, 0.5, 0.3, 0.5],
        [0.3, 0.6, 1.0, 0.5, 0.4],
        [0.7, 0.7, 0.6, 0.3, 0.6],
        [0.8, 0.2, 0.5, 0.0, 0.2],
        [0.0, 0.5, 0.2, 0.7, 0.6],
        [0.5, -0.2, 0.4, 0.6, 0.6],
        [0.1, 0.5, 0.3, 0.4, 0.9],
    ]
)
SECOND = np.array([[0.3, 0.5, 0.8, 0.3, 0.5], [0.5, 0.5, 0.1, 0.5, 0.9], [0.0, 0.8, 0.5, 0.3, 1.1]])


def test_they_are_what_rliable_1_2_0_gives_for_the_same_tables():
    assert interquartile_mean(FIRST) == pytest.approx(0.4842105263157894)
    assert interquartile_mean(SECOND) == pytest.approx(0.48888888888888893)
    assert probability_of_improvement(FIRST, SECOND) == pytest.approx(0.48571428571428577)


@pytest.mark.parametrize(("enough", "tasks"), [(10, 1), (6, 2), (4, 4), (3, 8)])
def test_the_fewest_runs_that_get_an_interval_are_covered_by_it(enough, tasks, monkeypatch):
    monkeypatch.setattr(aggregates, "RESAMPLES", 1000)
    means = np.linspace(-1, 1, tasks)  # by symmetry, their mean is the true IQM
    tables = np.random.default_rng(0).normal(means, 1, (400, enough, tasks))
    found = [bootstrapped(interquartile_mean, each, seed=at) for at, each in enumerate(tables)]
    covered = [each.low <= means.mean() <= each.high for each in found]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)
    assert np.isnan(bootstrapped(interquartile_mean, tables[0, 1:]).low)


def test_the_profile_counts_the_runs_strictly_above_each_score():
    assert performance_profile(SECOND, [-1, 0.5, 1.1]).tolist() == [1, 4 / 15, 0]


def test_the_bootstrap_redraws_runs_within_each_task():
    assert bootstrapped(interquartile_mean, np.tile(np.arange(8.0), (5, 1))) == (3.5, 3.5, 3.5)
    assert str(bootstrapped(interquartile_mean, FIRST[:1])) == "0.53"


@pytest.mark.parametrize("runs", [3, 10])
def test_the_intervals_cover_the_truth(runs, monkeypatch):
    monkeypatch.setattr(aggregates, "RESAMPLES", 400)
    random, means, covered = np.random.default_rng(0), np.linspace(0.3, 0.7, 8), []
    truths = 0.5, norm.cdf(0.1 / (0.15 * 2**0.5))
    for _ in range(400):
        one, other = (
            random.normal(means, 0.15, (runs, 8)),
            random.normal(means - 0.1, 0.15, (10, 8)),
        )
        found = (
            bootstrapped(interquartile_mean, one),
            bootstrapped(probability_of_improvement, one, other),
        )
        covered.append([f.low <= truth <= f.high for f, truth in zip(found, truths, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)
