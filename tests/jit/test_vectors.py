from fractions import Fraction

import numba
import numpy as np

from carrace_gym.jit.vectors import (
    items_of,
    put_vector,
    top_bytes,
    vector_fma,
    vector_of,
    where_positive,
)

ROW = np.dtype([("a", np.float64, 2), ("b", np.float64, 2), ("eight", np.float32, 8)])


@numba.njit
def work_on(row, number, out):
    a, b = vector_of(row.a), vector_of(row.b)
    put_vector(out[0], (a + b) * number - abs(-a) / b)
    put_vector(out[1], max(min(a, b), -0.5))
    put_vector(out[2], where_positive(a, b, number))
    return items_of(vector_fma(a, number, b)), top_bytes(vector_of(row.eight))


def test_each_item_of_a_vector_is_rounded_as_it_would_be_alone():
    random, rows, out = np.random.default_rng(0), np.zeros(100, ROW), np.zeros((3, 2))
    for name in ROW.names:
        rows[name] = random.normal(0, 3, rows[name].shape)
    rows["a"][0] = 0
    for row in rows:
        a, b, eight = row
        fused, tops = work_on(row, 0.1, out)
        expected = (a + b) * 0.1 - abs(a) / b, np.minimum(a, b).clip(-0.5), np.where(a > 0, b, 0.1)
        np.testing.assert_array_equal(out, expected)
        for item, first, last in zip(fused, a, b, strict=True):
            assert item == float(Fraction(first) * Fraction(0.1) + Fraction(last))
        top_bits = [tops >> 8 * place + 6 & 3 for place in range(8)]
        assert top_bits == (2 * (eight < 0) + (abs(eight) >= 2)).tolist()
