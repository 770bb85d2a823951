import itertools

import numpy as np
import pytest
from scipy import stats

from carrace_gym.arena.statistics import estimate, holm, paired_p_value, pareto_ranks
from carrace_gym.arena.tournament import bradley_terry


def test_intervals_cover_the_true_mean_95_times_in_100():
    samples = np.random.default_rng(0).normal(3, 2, (3000, 4))
    covered = [abs(each.mean - 3) <= each.margin for each in map(estimate, samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)
    assert str(estimate([7])) == "7.00"


def test_the_paired_test_is_students():
    one, other = np.random.default_rng(0).normal(size=(2, 30))
    assert paired_p_value(one - other) == pytest.approx(stats.ttest_rel(one, other).pvalue)
    assert (paired_p_value([0, 0, 0]), paired_p_value([2, 2, 2]), paired_p_value([2])) == (1, 0, 1)


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_pareto_ranks_give_table_4_9_from_table_4_8():
    scores = [20.539, 16.551, 19.176, 18.933, 18.797, 19.558]
    seconds = [8450.1, 2683.5, 20.3, 473.8, 66.6, 17.5]
    assert pareto_ranks(np.c_[np.negative(scores), seconds]) == [1, 5, 2, 3, 3, 1]


def test_bradley_terry_recovers_known_ratings_and_stays_finite():
    truth = np.array([300, -50, 0, -250])
    shares = [1 / (1 + 10 ** ((b - a) / 400)) for a, b in itertools.combinations(truth, 2)]
    np.testing.assert_allclose(bradley_terry(np.array(shares), 10**6), truth, atol=0.01)
    assert np.all(np.diff(bradley_terry(np.ones(45), 4000)) < 0)
