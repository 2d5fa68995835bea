"""Integrals and draws on the whole line, for smooth densities with one main peak of any place and width."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdpkit.errors import HdpkitError

# x = sinh(y) reaches 10^13, which a density with a tail of exp(-1e-11 x) needs.
REACH = 31.0
DEPTH = 36.0
TOLERANCE = 1e-9
MOST_NODES = 50_000


def log_sum(values: np.ndarray) -> np.ndarray:
    """log sum exp over the first axis."""
    peak = np.nan_to_num(values.max(axis=0), neginf=0.0)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(values - peak).sum(axis=0))


@dataclass(frozen=True)
class Resolved:
    """Log densities on an even grid of y = asinh(x), along the first axis, that covers their mass."""

    nodes: np.ndarray
    logs: np.ndarray
    step: float

    def log_integral(self) -> np.ndarray:
        return log_sum(self.logs) + np.log(self.step)

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Values of x, taking the density to be constant around each node."""
        cumulative = np.cumsum(np.exp(self.logs - self.logs.max()))
        chosen = np.searchsorted(cumulative, cumulative[-1] * rng.random(size))
        return np.sinh(self.nodes[chosen] + self.step * (rng.random(size) - 0.5))


def resolve(
    log_density: Callable[[np.ndarray], np.ndarray], floor: float = -np.inf, nodes: int | None = None
) -> Resolved:
    """Halve the trapezoid rule's step, and drop the empty ends, until every integral is steady.

    Integrals below exp(floor) are held to absolute accuracy only. With `nodes`, as for draws, halving instead
    goes on until that many cover the mass.
    """

    def evaluate(y: np.ndarray) -> np.ndarray:
        return (log_density(np.sinh(y)).T + np.log(np.cosh(y))).T

    y = np.arange(-REACH, REACH + 0.25, 0.5)
    grid = Resolved(y, evaluate(y), 0.5)
    while len(grid.nodes) < MOST_NODES:
        before = np.logaddexp(grid.log_integral(), floor)
        alive = np.flatnonzero((grid.logs > before - DEPTH).reshape(len(grid.nodes), -1).any(axis=1))
        if not len(alive):
            break
        kept = slice(max(alive[0] - 1, 0), alive[-1] + 2)
        y, logs = (np.repeat(values[kept], 2, axis=0)[:-1] for values in (grid.nodes, grid.logs))
        y[1::2] += grid.step / 2
        logs[1::2] = evaluate(y[1::2])
        grid = Resolved(y, logs, grid.step / 2)
        change = np.abs(np.logaddexp(grid.log_integral(), floor) - before)
        if len(y) >= nodes if nodes else np.all(change < TOLERANCE + 1e-14 * np.abs(before)):
            return grid
    raise HdpkitError("An integral over this Lévy density does not settle. Check that the density is smooth.")
