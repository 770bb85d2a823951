import numba
import numpy as np
import pytest
from scipy import stats

from carrace_gym.jit import maths
from carrace_gym.sim.state import streams
from carrace_gym.sim.state.seeds import Purpose, consecutive_seeds, following_seeds, race_seeds

RANDOM = np.random.default_rng(0)


def mapped(function, *columns):
    wrapper = (lambda a: function(a)) if len(columns) == 1 else (lambda a, b: function(a, b))
    compiled = numba.njit(wrapper)
    return np.array([compiled(*row) for row in zip(*columns, strict=True)])


def test_cosine_and_sine_match_the_library():
    angles = np.r_[RANDOM.uniform(-10, 10, 20_000), RANDOM.uniform(-1e6, 1e6, 1000)]
    expected = np.c_[np.cos(angles), np.sin(angles)]
    assert np.abs(mapped(maths.cos_sin, angles) - expected).max() < 4e-16


def test_right_angles_are_exact_so_that_outlines_truncate_as_in_the_original():
    results = mapped(maths.cos_sin, np.arange(-4, 5) * np.pi / 2)
    assert np.all(np.abs(results).max(axis=1) == 1)


def test_direction_matches_arctan2():
    x, y = RANDOM.normal(size=(2, 20_000)).astype(np.float32)
    assert np.abs(mapped(maths.half_turns, x, y) * np.pi - np.arctan2(y, x)).max() < 1e-6


@pytest.mark.parametrize(
    ("ours", "theirs", "inputs", "tolerance"),
    [
        (maths.tanh, np.tanh, RANDOM.normal(0, 5, 9000).astype(np.float32), 1e-6),
        (maths.log, np.log, np.exp(RANDOM.uniform(-40, 40, 9000)), 1e-12),
        (maths.exp, np.exp, RANDOM.uniform(-40, 40, 9000), 1e-9),
    ],
)
def test_functions_match_the_library(ours, theirs, inputs, tolerance):
    np.testing.assert_allclose(mapped(ours, inputs), theirs(inputs), rtol=tolerance)


def test_uniform_is_splitmix64():
    # The generator's widely quoted first outputs for the seed 1234567.
    outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    state = np.array([1234567], np.uint64)
    draws = mapped(streams.uniform, [state] * 3, [0] * 3)
    assert draws.tolist() == [((output >> 12) + 0.5) / 2**52 for output in outputs]


def test_normal_draws_are_normal_and_independent():
    pairs = mapped(streams.normal_pair, [np.array([5], np.uint64)] * 20_000, [0] * 20_000)
    assert stats.kstest(pairs.ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(pairs.T)[0, 1]) < 0.03


def test_the_seeds_of_each_purpose_never_meet_those_of_another_or_typed_ones():
    typed = consecutive_seeds(0, 5000)
    training = np.r_[following_seeds(typed), race_seeds(0, 5000, Purpose.TRAINING)]
    selection = race_seeds(0, 5000, Purpose.SELECTION)
    evaluation = np.r_[[race_seeds(seed, 500, Purpose.EVALUATION) for seed in range(10)]]
    assert typed.max() < training.min() <= training.max() < selection.min()
    assert selection.max() < evaluation.min() <= evaluation.max() < 2**53
    assert len(np.unique(evaluation)) == evaluation.size
