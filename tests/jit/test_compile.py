import pickle

import numpy as np
import pytest

from carrace_gym import CircuitObs, Obs
from carrace_gym.jit.compile import checked_inline, inline, uncached_kernel


def what_is_left(large, small):
    return large + small - large


def test_a_helper_rounds_exactly_even_if_a_learner_that_reorders_sums_calls_it_first():
    helper = inline(what_is_left)
    uncached_kernel(lambda a, b: helper(a, b), fastmath=True)(1e20, 1.0)
    assert uncached_kernel(lambda a, b: helper(a, b))(1e20, 1.0) == 0


def test_a_helper_is_compiled_once_for_all_constants_and_its_function_is_left_as_it_was():
    helper = inline(what_is_left)
    assert uncached_kernel(lambda: helper(1, 2) + helper(3, 4))() == 6
    assert len(helper.signatures) == 1
    assert pickle.loads(pickle.dumps(what_is_left)) is what_is_left
    with pytest.raises(TypeError, match="Only a kernel can call this"):
        helper(1, 2)


def test_the_names_of_entries_index_arrays_and_are_checked_like_numbers():
    @checked_inline
    def copy(rows, lane):
        rows[Obs.SPEED, lane] = rows[CircuitObs.OFFSET][lane] + 30

    run, rows = uncached_kernel(lambda rows: copy(rows, 1)), np.arange(8.0).reshape(4, 2)
    run(rows)
    assert rows[0].tolist() == [0, 37]
    with pytest.raises(IndexError):
        run(rows[:3])
