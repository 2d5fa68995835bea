"""From the user's units to those in which the priors are stated."""

from typing import NamedTuple

import numpy as np

# Share of each tail that is pulled in before the mean and sd are taken, so that one wild cell sets neither.
TAIL = 0.025
# In sds. It keeps the likelihood bounded where one column is an exact sum of others.
FINEST_RESOLUTION = 1e-3


class Scaling(NamedTuple):
    centres: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scaling":
        clipped = np.clip(values, *np.quantile(values, [TAIL, 1 - TAIL], axis=0))
        clipped = np.where(np.ptp(clipped, axis=0) > 0, clipped, values)
        ranges = np.ptp(clipped, axis=0)
        return cls(clipped.mean(axis=0), (clipped / ranges).std(axis=0) * ranges)

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((values - self.centres) / self.units)


def spread_ties(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Undo rounding with uniform noise, as wide as the column's usual step where a value is tied.

    A Gaussian mixture would otherwise give each repeated value a cluster of vanishing width.
    """
    widths = np.empty(rows.shape)
    for index, column in enumerate(rows.T):
        values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        step = np.quantile(np.diff(values), 0.5, method="lower")
        widths[:, index] = np.where(counts[places] > 1, max(step, FINEST_RESOLUTION), FINEST_RESOLUTION)
    return rows + widths * rng.uniform(-0.5, 0.5, rows.shape)
