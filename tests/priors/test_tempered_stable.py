import numpy as np
import pytest
from scipy import stats

from hdpkit.priors.tempered_stable import log_tempered_stable


def log_totals(discount, mass, tilt, size=4000):
    rng = np.random.default_rng(1)
    return np.array([log_tempered_stable(discount, mass, tilt, rng) for _ in range(size)])


@pytest.mark.parametrize("mass", [0.05, 0.7, 0.8, 3.0, 1e4, 1e12])
def test_discount_one_half_is_inverse_gaussian(mass):
    law = (
        stats.invgauss(mu=1 / (2 * mass), scale=2 * mass**2)
        if mass < 1e9
        else stats.norm(mass, (mass / 2) ** 0.5)
    )
    assert stats.kstest(np.exp(log_totals(0.5, mass, 1.0)), law.cdf).pvalue > 1e-4


@pytest.mark.parametrize("discount", [0.0, 1e-14])
@pytest.mark.parametrize("mass", [0.01, 4.0])
def test_a_vanishing_discount_is_gamma(discount, mass):
    assert stats.kstest(log_totals(discount, mass, 3.0) + np.log(3), stats.loggamma(mass).cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("discount", "mass", "tilt"),
    [(0.05, 0.1, 2.0), (0.2, 5.0, 0.1), (0.95, 2.0, 1.0), (0.7, 0.5, 3.0), (0.3, 1.0, 0.0)],
)
def test_laplace_transform(discount, mass, tilt):
    totals = np.exp(log_totals(discount, mass, tilt))
    for u in np.array([0.3, 1.0, 3.0]) / np.median(totals):
        values = np.exp(-u * totals)
        expected = np.exp(-mass * ((tilt + u) ** discount - tilt**discount) / discount)
        assert abs(values.mean() - expected) < 4.5 * stats.sem(values)


def test_arguments_out_of_range_do_not_hang():
    assert np.isnan(log_totals(0.5, np.nan, 1.0, size=1)[0])
    assert log_totals(0.5, 0.0, 1.0, size=1)[0] == -np.inf
