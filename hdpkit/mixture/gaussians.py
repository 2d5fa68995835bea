"""The `Family` of Gaussians under a normal-HIW prior with mean zero. Their predictive is the hyper t."""

from typing import NamedTuple

import numpy as np

from hdpkit.graphs.cliques import Cliques
from hdpkit.graphs.conjugate import Factored, Moments, log_student_constants, posterior_means
from hdpkit.graphs.factors import add_outer, log_growth


class Gaussians(NamedTuple):
    """The posterior of each slot's component. The last slot keeps the prior."""

    rows: np.ndarray
    cliques: Cliques
    degrees: float
    spread: float
    constants: np.ndarray
    """For a component with n rows, the terms of the log predictive that depend on n alone."""
    sizes: np.ndarray
    means: np.ndarray
    whiteners: np.ndarray
    log_determinants: np.ndarray
    deviation: np.ndarray
    products: np.ndarray
    work: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, laws: Factored, moments: Moments, spread: float, slots: int) -> "Gaussians":
        """Samples take the first slots. The others, but for the last, must be cleared before use."""

        def slotted(values: np.ndarray) -> np.ndarray:
            result = np.empty((slots + 1, *values.shape[1:]), values.dtype)
            result[: len(values)], result[-1] = values, values[-1]
            return result

        degrees, counts = float(laws.degrees[-1]), np.arange(moments.sizes.sum() + 1)
        constants = log_student_constants(laws.cliques, degrees, len(counts))
        constants -= rows.shape[1] / 2 * np.log1p(spread / (1 + counts * spread))
        parts = moments.sizes, posterior_means(moments, spread), laws.whiteners, laws.log_determinants[:, 0]
        scratch = np.empty(rows.shape[1]), np.ones(len(laws.cliques.net_counts)), np.empty(rows.shape[1])
        arrays = [constants, *map(slotted, parts), *scratch]
        return cls(rows, laws.cliques, degrees, float(spread), *arrays)

    def clear(self, slot: int) -> None:
        self.sizes[slot], self.log_determinants[slot] = 0, self.log_determinants[-1]
        for variable in range(self.means.shape[1]):
            self.means[slot, variable] = 0.0
        for entry in range(self.whiteners.shape[1]):
            self.whiteners[slot, entry] = self.whiteners[-1, entry]

    def update(self, slot: int, row: int, change: int) -> None:
        spread = self.spread / (1.0 + self.sizes[slot] * self.spread)
        weight = change / (1.0 + change * spread)
        for variable in range(len(self.deviation)):
            self.deviation[variable] = self.rows[row, variable] - self.means[slot, variable]
            self.means[slot, variable] += weight * spread * self.deviation[variable]
        growth = add_outer(self.cliques, self.whiteners[slot], self.deviation, weight, self.work)
        self.log_determinants[slot] += growth
        self.sizes[slot] += change

    def log_predictive(self, slot: int, row: int, member: bool) -> float:
        size = self.sizes[slot]
        spread = self.spread / (1.0 + size * self.spread)
        for variable in range(len(self.deviation)):
            self.deviation[variable] = self.rows[row, variable] - self.means[slot, variable]
        weight = -1.0 / (1.0 - spread) if member else 1.0 / (1.0 + spread)
        plain, sized = log_growth(self.cliques, self.whiteners[slot], self.deviation, weight, self.products)
        if member:
            size, kernel = size - 1, (self.degrees + size - 2.0) * plain + sized
        else:
            kernel = -(self.degrees + size) * plain - sized
        return self.constants[size] + 0.5 * (kernel - self.log_determinants[slot])
