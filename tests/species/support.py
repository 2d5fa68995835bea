"""Tables and tolerances that the species tests share."""

from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import stats

CITRUS = pd.read_csv(Path(__file__).parents[2] / "workflow" / "examples" / "citrus.csv")
# A right sampler exceeds this many standard errors once in 150,000 comparisons.
ERRORS = 4.5


def table(rows):
    """A tidy table from a row of counts for each library."""
    rows = np.asarray(rows)
    library, species = np.nonzero(rows)
    names = [f"s{index:06}" for index in species]
    return pd.DataFrame(
        {"library": [f"L{index}" for index in library], "species": names, "count": rows[library, species]}
    )


def value(forecast, library, additional, quantity):
    return forecast.set_index(["library", "additional", "quantity"]).loc[library, additional, quantity]


def assert_mean(draws, expected, its_error=0.0):
    """Draws shaped chain, draw have the expected mean, within Monte Carlo error."""
    error = np.hypot(draws.std() / np.sqrt(array_stats.ess(draws, method="mean")), its_error)
    assert abs(draws.mean() - expected) < ERRORS * error, (draws.mean(), expected, error)


def weighted_mean(values, log_weights):
    """An importance-sampling estimate and its standard error."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ values
    return mean, np.sqrt(weights**2 @ (values - mean) ** 2)


def assert_uniform(ranks):
    """Calibration ranks in (0, 1), a column for each quantity, are neither shifted, squeezed nor spread."""
    for column in np.asarray(ranks).T:
        for folded in (column, np.abs(2 * column - 1)):
            assert abs(folded.mean() - 0.5) < ERRORS / np.sqrt(12 * len(folded))
        assert stats.kstest(column, "uniform").pvalue > 1e-5


def rank(truth, draws, rng):
    return ((draws < truth).sum(axis=0) + rng.random(np.shape(truth))) / (len(draws) + 1)
