"""The normal-HIW law on packed matrices, for several samples at once. The prior mean is zero.

V ~ HIW(degrees, scale), mu | V ~ N(0, spread V) and x | mu, V ~ N(mu, V).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from hdpkit.graphs.cliques import Cliques
from hdpkit.graphs.factors import draw_precisions, fill_scatters, whiten


class Samples(NamedTuple):
    """Rows sorted by sample, as deviations from their sample's mean."""

    centred: np.ndarray
    """Shaped variable, row."""
    bounds: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, labels: np.ndarray) -> "Samples":
        """From data shaped variable, row, and labels that use each of 0..k-1."""
        sizes = np.bincount(labels)
        bounds = np.append(0, sizes.cumsum())
        centred = columns.take(np.argsort(labels, kind="stable"), axis=1)
        means = np.add.reduceat(centred, bounds[:-1], axis=1) / sizes
        centred -= np.repeat(means, sizes, axis=1)
        return cls(centred, bounds, np.ascontiguousarray(means.T))


class Moments(NamedTuple):
    """Sufficient statistics of each sample. An empty sample comes last, and stands for the prior."""

    sizes: np.ndarray
    means: np.ndarray
    scatters: np.ndarray

    @classmethod
    def of(cls, cliques: Cliques, samples: Samples) -> "Moments":
        bounds = np.append(samples.bounds, samples.bounds[-1])
        scatters = np.empty((len(bounds) - 1, len(cliques.rows)))
        fill_scatters(cliques, samples.centred, bounds, scatters)
        return cls(np.diff(bounds), np.vstack([samples.means, np.zeros(len(samples.centred))]), scatters)

    def joined_with_earlier(self, cliques: Cliques, sample: int) -> "Moments":
        """The moments of the union of one sample with each of those before it."""
        own, others = self.sizes[sample], self.sizes[:sample, None]
        gaps, shares = self.means[:sample] - self.means[sample], others / (own + others)
        between = own * shares * gaps[:, cliques.rows] * gaps[:, cliques.columns]
        return Moments(
            np.append(own + others, 0),
            np.vstack([self.means[sample] + shares * gaps, self.means[-1]]),
            np.vstack([self.scatters[sample] + self.scatters[:sample] + between, self.scatters[-1]]),
        )


class Factored(NamedTuple):
    """Hyper inverse Wishart laws, one in each row."""

    cliques: Cliques
    degrees: np.ndarray
    whiteners: np.ndarray
    log_determinants: np.ndarray
    """CS[log|D_A|] and CS[a log|D_A|]."""

    @classmethod
    def of(cls, cliques: Cliques, degrees: np.ndarray, scales: np.ndarray) -> "Factored":
        """From packed scales, which are overwritten."""
        log_determinants = np.zeros((len(scales), 2))
        whiten(cliques, scales, np.empty(len(cliques.net_counts)), log_determinants)
        return cls(cliques, degrees, scales, log_determinants)

    def repeated(self, times: int) -> "Factored":
        return Factored(self.cliques, *(np.repeat(part, times, axis=0) for part in self[1:]))

    def log_normalisers(self) -> np.ndarray:
        """CS[(d+a-1)/2 log|D_A| - log Gamma_a((d+a-1)/2)], without the powers of pi in Gamma_a."""
        larger = self.cliques.net_counts[:0:-1].cumsum()[::-1]
        gammas = gammaln((self.degrees[:, None] + np.arange(len(larger))) / 2) @ larger
        return ((self.degrees - 1) * self.log_determinants[:, 0] + self.log_determinants[:, 1]) / 2 - gammas

    def draw_precisions(self, rng: np.random.Generator) -> np.ndarray:
        """One draw of V^-1 from each law, as packed blocks for `Cliques.add_up`."""
        blocks, work = np.zeros_like(self.whiteners), np.empty(len(self.cliques.net_counts))
        draw_precisions(self.cliques, self.whiteners, self.degrees, rng, work, blocks)
        return blocks


def posterior_means(moments: Moments, spread: float) -> np.ndarray:
    return moments.means * (1 - 1 / (1 + moments.sizes * spread))[:, None]


def posterior_scales(cliques: Cliques, moments: Moments, scale: np.ndarray, spread: float) -> np.ndarray:
    """D + W + n / (1 + n tau) xbar xbar', packed."""
    means = moments.means * np.sqrt(moments.sizes / (1 + moments.sizes * spread))[:, None]
    return scale + moments.scatters + means.take(cliques.rows, axis=1) * means.take(cliques.columns, axis=1)


def posteriors(
    cliques: Cliques, moments: Moments, degrees: float, scale: np.ndarray, spread: float
) -> Factored:
    scales = posterior_scales(cliques, moments, scale, spread)
    return Factored.of(cliques, moments.sizes + float(degrees), scales)


def log_evidences(laws: Factored, moments: Moments, spread: float) -> np.ndarray:
    """The log marginal density of each sample, given the `posteriors` of the same moments."""
    normalisers, variables = laws.log_normalisers(), moments.means.shape[1]
    volumes = variables / 2 * (moments.sizes * np.log(np.pi) + np.log1p(moments.sizes * spread))
    return normalisers[-1] - normalisers - volumes


def log_student_constants(cliques: Cliques, degrees: float, count: int) -> np.ndarray:
    """CS[log Gamma((d+a)/2) - log Gamma(d/2) - a/2 log pi], for d = degrees, ..., degrees + count - 1."""
    net = cliques.net_counts.astype(float)
    net[0] -= net.sum()
    gammas = gammaln((degrees + np.arange(count + len(net) - 1)) / 2)
    return np.correlate(gammas, net) - net @ np.arange(len(net)) / 2 * np.log(np.pi)
