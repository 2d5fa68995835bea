import math

import numpy as np
import pytest
from scipy import special, stats

from hdpkit.errors import InputError
from hdpkit.priors import NRMI, Dirichlet, GeneralizedGamma, Hierarchy, Stable
from hdpkit.priors.seating import Restaurant
from hdpkit.priors.tilted_intensity import TiltedIntensity
from tests.priors.enumeration import assert_mean, written_gamma


@pytest.mark.parametrize(
    ("arguments", "closed"),
    [
        *(((0, mass), Dirichlet(mass)) for mass in (1e-3, 2, 1e3)),
        *(((discount, 3, 0), Stable(discount)) for discount in (1e-3, 0.5, 0.999)),
        ((0, 2, 1e6), Dirichlet(2)),
        ((0.3, 2), GeneralizedGamma(0.3, 2)),
    ],
    ids=repr,
)
def test_quadrature_matches_the_closed_forms(arguments, closed):
    written = written_gamma(*arguments)
    assert written.discount == pytest.approx(closed.discount, abs=1e-13)
    for sizes in ([1], [3, 1, 1], [1] * 50, [400, 20, 1]):
        assert written.log_eppf(sizes) == pytest.approx(closed.log_eppf(sizes), abs=1e-9)
    found, expected = Hierarchy(written, written), Hierarchy(closed, closed)
    assert found.correlation() == pytest.approx(expected.correlation(), abs=1e-10)
    assert found.log_peppf([[6, 1], [1, 2]]) == pytest.approx(expected.log_peppf([[6, 1], [1, 2]]), abs=1e-9)
    np.testing.assert_allclose(
        found.cluster_count_pmf([9, 9]), expected.cluster_count_pmf([9, 9]), atol=1e-10
    )


def test_moments_of_a_bounded_density_are_confluent_hypergeometric():
    intensity = NRMI(lambda s: (1 - s) ** -0.5 * s**-1.2, upper=1).intensity
    orders, u = np.array([1, 2, 30]), np.array([[0.01], [1.0], [50.0]])
    expected = u**orders * special.beta(orders - 0.2, 0.5) * special.hyp1f1(orders - 0.2, orders + 0.3, -u)
    np.testing.assert_allclose(np.exp(intensity.log_moments(orders, np.log(u[:, 0]))), expected, rtol=1e-9)


@pytest.mark.parametrize("mass", [0.05, 3.0])
def test_latent_of_a_gamma_density_is_beta_prime(mass):
    law, rng = written_gamma(0, mass), np.random.default_rng(1)
    logs = [law.log_latent([5, 2], rng) for _ in range(2000)]
    assert stats.kstest(np.exp(logs), stats.betaprime(7, mass).cdf).pvalue > 1e-4


def test_a_density_that_underflows_is_refused_and_its_logarithm_serves():
    with pytest.raises(InputError, match="log=True"):
        written_gamma(0, 1e4).log_eppf([5000, 3])
    written = NRMI(lambda s: -s - np.log(s), 1e4, log=True)
    assert written.log_eppf([5000, 3]) == pytest.approx(Dirichlet(1e4).log_eppf([5000, 3]), abs=1e-9)


@pytest.mark.parametrize(
    ("density", "message"),
    [
        (lambda s: np.exp(-s), "a = -1"),
        (lambda s: s**-2.0, "a = 1"),
        (lambda s: 1 / s, "finite integral"),
        (lambda s: (1 - s) / s, "give `upper`"),
        (lambda s: math.sqrt(1 - s) / s, "give `upper`"),
        (lambda s: (1 - float(s)) ** 0.5 / s, "give `upper`"),
        (lambda s: 1 / s if s < 0.7 else 0, "not continuous"),
        (lambda s: 0 * s, "infinitely many"),
        (2.0, "must be a function"),
    ],
)
def test_a_density_that_defines_no_nrmi_is_refused(density, message):
    with pytest.raises(InputError, match=message):
        NRMI(density)


@pytest.mark.parametrize(("log_latent", "mass"), [(0.5, 3.0), (300.0, 1e-3)])
def test_jumps_given_the_latent_have_the_generalized_gammas_moments(log_latent, mass):
    """In units of 1 / (1 + U), tables have Gamma(q - sigma) jumps, and the rest has mass c (1 + U)^sigma."""
    intensity, rng = written_gamma(0.03, mass).intensity, np.random.default_rng(1)
    tilted = TiltedIntensity(intensity, *intensity.rescaled(log_latent))
    unit, unseen = np.logaddexp(0, tilted.log_latent), mass * (1 + math.exp(log_latent)) ** 0.03
    tables = tilted.table_jumps(Restaurant.of_blocks(np.tile([1, 40], 3000)), rng)
    assert_mean(np.exp(tables + unit).reshape(-1, 2), [0.97, 39.97])
    totals = np.exp([tilted.spread(np.array([0.25, 0.75]), rng) + unit for _ in range(600)])
    assert_mean(totals, [0.25 * unseen, 0.75 * unseen])
    assert_mean((totals.sum(axis=1) - unseen) ** 2, 0.97 * unseen)
