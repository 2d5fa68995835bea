from itertools import product

import mpmath
import pytest

from hdpkit.priors.rising import log_pitman_yor_weight, log_rising, log_rising_ratio, rising_excess

STARTS = [1e-9, 0.3, 1.0, 11.5, 12.0, 1e3, 1e9, 1e15]
LENGTHS = [0.0, 0.5, 1.0, 7.0, 1e4, 1e15]


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(90):
        yield


def exact(x, n):
    return mpmath.loggamma(mpmath.mpf(x) + n) - mpmath.loggamma(x)


def test_log_rising_matches_mpmath():
    for x, n in product(STARTS, [*LENGTHS, -1e-10]):
        assert log_rising(x, n) == pytest.approx(float(exact(x, n)), rel=1e-14, abs=1e-14)


def test_ratio_keeps_relative_accuracy():
    for x, shift, n in product(STARTS, [0.0, 1e-14, -1e-12, 0.4, -0.25, -900.5, 1e6], LENGTHS):
        if x + shift > 0:
            expected = float(exact(mpmath.mpf(x) + shift, n) - exact(x, n))
            assert log_rising_ratio(x, shift, n) == pytest.approx(expected, rel=1e-13, abs=1e-70)


def test_excess_at_no_shift_is_a_difference_of_digammas():
    for x, n in product(STARTS, LENGTHS):
        expected = float(mpmath.digamma(mpmath.mpf(x) + n) - mpmath.digamma(x))
        assert rising_excess(x, 0.0, n) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("discount", "concentration"),
    [(0.0, 2.0), (1e-300, 2.0), (1e-13, 5.0), (1e-13, 0.0), (0.5, -0.499999), (0.999999, 1e9), (0.3, 0.0)],
)
def test_pitman_yor_weight_matches_its_product(discount, concentration):
    for n, k in [(1, 1), (5, 1), (5, 5), (10**9, 200)]:
        opened = sum(mpmath.log(concentration + r * mpmath.mpf(discount)) for r in range(1, k))
        expected = float(opened - exact(mpmath.mpf(concentration) + 1, n - 1))
        found = log_pitman_yor_weight(float(n), float(k), discount, concentration)
        assert found == pytest.approx(expected, rel=1e-14, abs=1e-13)
