"""Answers known by quadrature or in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

from hdpkit import survival
from hdpkit.mcmc.summary import monte_carlo_error

# Dykstra-Laud kernel, rho = rho_0 = exp(-s) / s, c_0 = 3 and P_0 uniform on (0, 2).
THREE = pd.DataFrame({"time": [1.0, 0.5, 1.5], "event": [1, 0, 1], "group": ["a", "a", "b"]})
UNIT_MEASURES = {"concentration": 3, "root_concentration": 3, "level": 3}
LOG_MARGINAL, SURVIVAL = -1.7472564597, [0.4507093874, 0.5906357712]


def marginal_likelihood(exits, discount=0.0, root_discount=0.0):
    """Of an event at 1 in the first group and at 1.5 in the second, given each group's exit times."""

    def exposures(y):
        return [sum(max(time - y, 0) for time in own) for own in exits]

    def exponent(u, sigma):
        return ((1 + u) ** sigma - 1) / sigma if sigma else np.log1p(u)

    def root_exposure(y):
        return sum(exponent(exposure, discount) for exposure in exposures(y))

    def atom(y, groups):
        root = (1 + root_exposure(y)) ** (root_discount - len(groups)) * (1 - root_discount) ** (
            len(groups) - 1
        )
        return 1.5 * root * np.prod([(1 + exposures(y)[group]) ** (discount - 1) for group in groups])

    def integral(function, end, *arguments):
        return quad(function, 0, end, arguments, points=[p for p in (0.5, 1, 1.2, 1.5) if p < end])[0]

    unseen = np.exp(-1.5 * integral(lambda y: exponent(root_exposure(y), root_discount), 2))
    return unseen * (integral(atom, 1, [0]) * integral(atom, 1.5, [1]) + integral(atom, 1, [0, 1]))


def posterior_survival(**discounts):
    """S_g(1.2) is the chance of one more subject, censored at 1.2."""
    further = [[1, 0.5, 1.2], [1.5]], [[1, 0.5], [1.5, 1.2]]
    return [
        marginal_likelihood(exits, **discounts) / marginal_likelihood([[1, 0.5], [1.5]], **discounts)
        for exits in further
    ]


def test_the_quadrature_gives_the_reference_values():
    assert np.log(marginal_likelihood([[1, 0.5], [1.5]])) == pytest.approx(LOG_MARGINAL, abs=1e-9)
    assert posterior_survival() == pytest.approx(SURVIVAL, abs=1e-9)


@pytest.mark.parametrize("discounts", [{}, {"discount": 0.6, "root_discount": 0.4}])
def test_the_sampler_matches_the_quadrature(discounts):
    fit = survival.fit(
        THREE, kernel="dykstra_laud", cells=80, span=2, fixed=UNIT_MEASURES, min_ess=6000, **discounts
    )
    draws = fit.survival_draws([1.2])[..., 0]
    error = draws.mean(axis=(0, 1)) - posterior_survival(**discounts)
    assert (np.abs(error) < 4 * monte_carlo_error(draws)).all()


def test_coefficients_and_their_test_match_r_on_lung(lung):
    """coxph(Surv(time, event) ~ age + female + ecog + strata(group)) and cox.zph, in R survival 3.5-3."""
    fit = survival.fit(lung, covariates=["age", "sex", "ecog"], reference={"sex": "male"}, min_ess=100)
    table, errors = fit.coefficients(), np.array([0.01029185, 0.18184472, 0.13782283])
    assert table["covariate"].tolist() == ["age", "sex=female", "ecog"]
    # R's strata share nothing, while these small centres are nearly pooled.
    assert (np.abs(table["mean"] - [0.00956134, -0.54735668, 0.59725324]) < errors).all()
    assert table["sd"].to_numpy() == pytest.approx(errors, rel=0.2)
    assert fit.proportional_hazards()["p_value"].iloc[-1] == pytest.approx(0.365, abs=0.1)
