import itertools

import numpy as np
import pytest
from scipy import stats

from carrace_gym.stats.estimates import estimate, holm, paired_p_value, pareto_ranks
from carrace_gym.stats.ratings import bradley_terry, ratings_and_intervals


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
    np.testing.assert_allclose(
        bradley_terry(np.array(shares), 1 - np.array(shares)), truth, atol=0.01
    )
    assert np.all(np.diff(ratings_and_intervals(np.full((45, 2000), 2), None, 0)[0]) < 0)


def test_with_clusters_they_still_cover_it_where_the_plain_interval_does_not():
    random, circuits = np.random.default_rng(0), np.arange(200) % 10
    samples = random.normal(3, 2, (1500, 10))[:, circuits] + random.normal(size=(1500, 200))
    for clusters, least, most in ((circuits, 0.935, 0.965), (None, 0, 0.5)):
        found = [estimate(sample, clusters) for sample in samples]
        assert least < np.mean([abs(each.mean - 3) <= each.margin for each in found]) < most
    means = samples[0].reshape(20, 10).mean(axis=0)
    assert paired_p_value(samples[0], circuits) == pytest.approx(stats.ttest_1samp(means, 0).pvalue)


def test_a_rating_after_an_unbeaten_series_has_an_interval():
    ratings, intervals = ratings_and_intervals(np.full((1, 50), 2), None, 0)
    assert intervals[0, 0] + 100 < ratings[0] < intervals[0, 1] - 100
    # Its lower end is near the exact bound for 100 wins in 100: a lead of 570, or 285 each way.
    assert intervals[0, 0] == pytest.approx(285, abs=60)


@pytest.mark.parametrize(("chance", "seeds"), [(0.6, 20), (0.98, 20)])
def test_a_ratings_interval_covers_the_true_rating(chance, seeds):
    random, truth = np.random.default_rng(0), 200 * np.log10(chance / (1 - chance))
    series = random.binomial(2, chance, (60, 1, seeds))
    low, high = np.transpose([ratings_and_intervals(won, None, 0)[1][0] for won in series])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
