"""The priors on the hyperparameters, and their updates. docs/models/mixture.md gives the formulas."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hdpkit.graphs.cliques import Cliques
from hdpkit.graphs.conjugate import Factored, Moments, log_evidences, posteriors
from hdpkit.mixture.franchise import Franchise, Urns
from hdpkit.mixture.settings import Fixed, Weights
from hdpkit.priors.rising import log_pitman_yor_weight


class LogNormal(NamedTuple):
    """The prior of floor + exp(z), for a normal z."""

    floor: float
    median_excess: float
    log_sd: float

    @property
    def median(self) -> float:
        return self.floor + self.median_excess

    def log_density(self, excess: float) -> float:
        """Of z, up to a constant."""
        return -0.5 * (math.log(excess / self.median_excess) / self.log_sd) ** 2


class Gamma(NamedTuple):
    shape: float
    rate: float
    floor: float = 0.0

    def log_density(self, excess: float) -> float:
        """Of the logarithm, up to a constant."""
        return self.shape * math.log(excess) - self.rate * excess


DEGREES = LogNormal(2.0, 3.0, 1.0)
# Of concentration + discount. Many clusters that nearly coincide fit any Gaussian, so the tail must be light.
CONCENTRATION = Gamma(2.0, 2.0)
# A group's concentration is large wherever groups are alike.
GROUP_CONCENTRATION = LogNormal(0.0, 3.0, 1.5)
MEAN_SCALE = 0.5


def spread_prior(variables: int) -> LogNormal:
    """The squared Mahalanobis distance of two means is about 2 tau p. The floor keeps clusters apart."""
    return LogNormal(max(0.1, 5 / variables), 2.0, 1.0)


class ComponentPrior(NamedTuple):
    """The normal-HIW prior: d, S and tau, where the scale matrix D is `strength` times S."""

    degrees: float
    scale: np.ndarray
    """The diagonal of S; or all of S, where the clusters of a complete graph share their correlations."""
    spread: float

    @property
    def strength(self) -> float:
        return self.degrees + (len(self.scale) - 1 if self.scale.ndim == 2 else 0)

    def packed_scale(self, cliques: Cliques) -> np.ndarray:
        return self.strength * cliques.pack(self.scale)

    def posteriors(self, cliques: Cliques, moments: Moments) -> Factored:
        return posteriors(cliques, moments, self.degrees, self.packed_scale(cliques), self.spread)

    def log_evidences(self, cliques: Cliques, moments: Moments) -> np.ndarray:
        return log_evidences(self.posteriors(cliques, moments), moments, self.spread)


def initial_prior(fixed: Fixed, variables: int, shared: bool) -> ComponentPrior:
    scale = np.full(variables, fixed.scale or MEAN_SCALE)
    return ComponentPrior(
        fixed.degrees_of_freedom or DEGREES.median,
        np.diag(scale) if shared else scale,
        fixed.mean_spread or spread_prior(variables).median,
    )


def initial_urns(weights: Weights) -> Urns:
    root, group = (
        1.0 if level.concentration is None else level.concentration for level in (weights.root, weights.group)
    )
    return Urns(weights.root.discount, root, weights.group.discount, group)


def random_walk(
    value: float,
    prior: LogNormal | Gamma,
    log_likelihood: Callable[[float], float],
    current: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """A Metropolis step from `value`, whose log likelihood is `current`; returns both as they become.

    The step's size is itself random, over a range that suits few rows and many.
    """
    excess = value - prior.floor
    proposed = excess * math.exp(rng.standard_normal() * 2.0 * 0.02 ** rng.random())
    following = log_likelihood(prior.floor + proposed)
    gain = following - current + prior.log_density(proposed) - prior.log_density(excess)
    return (prior.floor + proposed, following) if gain > -rng.standard_exponential() else (value, current)


def update_prior(
    prior: ComponentPrior, fixed: Fixed, cliques: Cliques, moments: Moments, rng: np.random.Generator
) -> ComponentPrior:
    laws = prior.posteriors(cliques, moments)
    if fixed.scale is None:
        precision = laws.draw_precisions(rng)[:-1].sum(axis=0)
        prior = prior._replace(scale=draw_scale(prior, cliques, precision, len(moments.sizes) - 1, rng))

    def evidence(**change: float) -> float:
        return prior._replace(**change).log_evidences(cliques, moments).sum()  # type: ignore[arg-type]

    current = evidence()
    if fixed.degrees_of_freedom is None:
        degrees, current = random_walk(prior.degrees, DEGREES, lambda d: evidence(degrees=d), current, rng)
        prior = prior._replace(degrees=degrees)
    if fixed.mean_spread is None:
        law = spread_prior(len(prior.scale))
        spread, current = random_walk(prior.spread, law, lambda tau: evidence(spread=tau), current, rng)
        prior = prior._replace(spread=spread)
    return prior


def draw_scale(
    prior: ComponentPrior, cliques: Cliques, precision: np.ndarray, clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """S given the sum of the clusters' precision matrices: gamma entries, or a Wishart matrix."""
    if prior.scale.ndim == 1:
        rate = 1 / MEAN_SCALE + prior.degrees * cliques.add_up_diagonal(precision) / 2
        return rng.standard_gamma(1 + clusters * (prior.degrees + cliques.neighbour_counts()) / 2) / rate
    size = len(prior.scale)
    inverse = prior.strength * cliques.add_up(precision) + (size + 1) / MEAN_SCALE * np.eye(size)
    wishart = Factored.of(cliques, np.array([2 + clusters * prior.strength]), cliques.pack(inverse)[None])
    return cliques.add_up(wishart.draw_precisions(rng)[0])


def update_urns(franchise: Franchise, weights: Weights, rng: np.random.Generator) -> Urns:
    """The concentrations, given the numbers of rows, tables and clusters."""
    urns, rows, tables = franchise.urns, franchise.row_counts[:, -1], franchise.table_counts[:, -1]
    if weights.root.concentration is None:
        counts = [(float(tables[-1]), float(franchise.cluster_count[0]))]
        urns = urns._replace(root_concentration=_update_concentration(*urns[:2], CONCENTRATION, counts, rng))
    if weights.group.concentration is None and franchise.grouped:
        counts = np.column_stack([rows, tables])[:-1].astype(float).tolist()
        urns = urns._replace(concentration=_update_concentration(*urns[2:], GROUP_CONCENTRATION, counts, rng))
    return urns


def _update_concentration(
    discount: float,
    concentration: float,
    prior: LogNormal | Gamma,
    counts: list[tuple[float, float]],
    rng: np.random.Generator,
) -> float:
    def log_likelihood(shifted: float) -> float:
        return sum(log_pitman_yor_weight(n, k, discount, shifted - discount) for n, k in counts)

    shifted = concentration + discount
    current = log_likelihood(shifted)
    for _ in range(3):
        shifted, current = random_walk(shifted, prior, log_likelihood, current, rng)
    return shifted - discount
