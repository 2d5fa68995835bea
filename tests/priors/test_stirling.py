import math
from fractions import Fraction

import numpy as np
import pytest

from hdpkit.priors import log_stirling_row, log_stirling_table


@pytest.mark.parametrize("discount", [0.0, 1e-12, 0.25, 1 - 1e-12, -2.0])
def test_table_matches_rational_arithmetic(discount):
    table = log_stirling_table(30, 30, discount)
    row = [Fraction(1)]
    for n in range(31):
        logs = [math.log(x.numerator) - math.log(x.denominator) if x else -np.inf for x in row]
        np.testing.assert_allclose(table[n], logs + [-np.inf] * (30 - n), rtol=0, atol=1e-12)
        padded = [0, *row, 0]
        row = [padded[k] + (n - k * Fraction(discount)) * padded[k + 1] for k in range(n + 2)]


@pytest.mark.parametrize(
    ("n", "max_blocks"), [(0, 0), (0, 3), (1, 1), (9, 0), (9, 1), (9, 2), (9, 4), (9, 12)]
)
def test_a_row_is_the_tables_row(n, max_blocks):
    expected = log_stirling_table(12, 12, 0.4)[n, : max_blocks + 1]
    np.testing.assert_array_equal(log_stirling_row(n, max_blocks, 0.4), expected)


def test_a_long_row_ends_in_its_known_values():
    n = 10_000
    row = log_stirling_row(n, n, 0.3)
    np.testing.assert_allclose(row[-2:], [math.log(0.7 * math.comb(n, 2)), 0.0], rtol=0, atol=1e-9)
