"""Metropolis moves on the graph given the partition, with the components integrated out.

The prior of a decomposable graph with E of the M possible edges is proportional to 1 / choose(M, E).
"""

import math
from typing import NamedTuple

import numpy as np

from hdpkit.graphs.adjacency import Adjacency, can_add, can_remove, common_neighbours, place_of, toggle_edge
from hdpkit.graphs.conjugate import Samples
from hdpkit.graphs.factors import dot, whiten_block
from hdpkit.jit import bare_kernel, subroutine

SHORTLIST = 12
NO_VERTEX = -1


class EdgeScores(NamedTuple):
    """What the evidence for an edge depends on. The prior's scale matrix is diagonal."""

    samples: Samples
    degrees: float
    scale: np.ndarray
    spread: float
    max_clique: int
    members: np.ndarray
    block: np.ndarray
    work: np.ndarray

    @classmethod
    def of(
        cls, samples: Samples, degrees: float, scale: np.ndarray, spread: float, max_clique: int
    ) -> "EdgeScores":
        scratch = np.empty(len(scale), np.int64), np.empty(max_clique**2), np.empty(max_clique)
        return cls(samples, float(degrees), scale, float(spread), max_clique, *scratch)


@subroutine
def edge_gain(scores: EdgeScores, shared: int) -> float:
    """l(S+u+v) + l(S) - l(S+u) - l(S+v) over all clusters, where `members` lists S, then u and v."""
    centred, bounds, means = scores.samples
    members, block = scores.members, scores.block
    half = 0.5 * (scores.degrees + shared)
    prior = 0.5 * math.log(scores.scale[members[shared]] * scores.scale[members[shared + 1]])
    prior -= math.lgamma(half + 0.5) - math.lgamma(half)
    gain = 0.0
    for cluster in range(len(means)):
        size = bounds[cluster + 1] - bounds[cluster]
        weight, entry = size / (1.0 + size * scores.spread), 0
        for j in range(shared + 2):
            for i in range(j + 1):
                u, v = members[j], members[i]
                block[entry] = dot(centred, u, v, bounds[cluster], bounds[cluster + 1])
                block[entry] += weight * means[cluster, u] * means[cluster, v]
                entry += 1
            block[entry - 1] += scores.scale[members[j]]
        whiten_block(block, np.int64(0), shared + 2, scores.work)
        own, cross, last = block[entry - shared - 3], block[entry - 2], block[entry - 1]
        after = half + 0.5 * size
        gain += prior + math.lgamma(after + 0.5) - math.lgamma(after)
        gain += math.log(own * last) + after * math.log1p((cross / own) ** 2)
    return gain


@subroutine
def _toggle_above(graph: Adjacency, scores: EdgeScores, u: int, v: int, threshold: float) -> float:
    """Toggle an edge if that is allowed and gains more than `threshold`; return the gain, or else NaN."""
    members = scores.members
    shared, present = common_neighbours(graph, u, v, members), place_of(graph, u, v) >= 0
    if shared + 2 > scores.max_clique:
        return np.nan
    if not (can_remove(graph, members, shared) if present else can_add(graph, u, v, members, shared)):
        return np.nan
    members[shared], members[shared + 1] = u, v
    gain = -edge_gain(scores, shared) if present else edge_gain(scores, shared)
    if not gain > threshold:
        return np.nan
    toggle_edge(graph, u, v)
    return gain


@bare_kernel
def try_edges(
    graph: Adjacency,
    scores: EdgeScores,
    proposals: np.ndarray,
    thresholds: np.ndarray,
    edges: int,
    toll: float,
) -> None:
    """For each (u, v, w): toggle u-v if w is NO_VERTEX, or else swap u-v and u-w if just one is an edge.

    A move is made when the log posterior grows by more than its threshold. Each edge costs `toll` besides.
    """
    possible = len(graph.degrees) * (len(graph.degrees) - 1) // 2
    for index in range(len(proposals)):
        u, v, w = proposals[index, 0], proposals[index, 1], proposals[index, 2]
        present, threshold = place_of(graph, u, v) >= 0, thresholds[index]
        if w == NO_VERTEX:
            change, fewer = (-1, edges - 1) if present else (1, edges)
            threshold += change * (toll + math.log((possible - fewer) / (fewer + 1)))
            if u != v and not math.isnan(_toggle_above(graph, scores, u, v, threshold)):
                edges += change
        elif present != (place_of(graph, u, w) >= 0):
            old, new = (v, w) if present else (w, v)
            loss = _toggle_above(graph, scores, u, old, -np.inf)
            if not math.isnan(loss) and math.isnan(_toggle_above(graph, scores, u, new, threshold - loss)):
                toggle_edge(graph, u, old)


def shortlist_partners(samples: Samples) -> np.ndarray:
    """For each variable, the others that are most correlated with it within clusters, strongest first."""
    centred, size = samples.centred, len(samples.centred)
    strength = np.zeros((size, size), np.float32)
    for part in np.split(centred, samples.bounds[1:-1], axis=1):
        unit = (part / (np.linalg.norm(part, axis=1, keepdims=True) + 1e-300)).astype(np.float32)
        strength += (part.shape[1] - 1) * np.square(unit @ unit.T)
    np.fill_diagonal(strength, -1)
    return np.argsort(-strength, axis=1)[:, : min(SHORTLIST, size - 1)].copy()


def propose_edges(partners: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Proposals for `try_edges`. They do not depend on the graph, so each is its own reverse."""
    size, width = partners.shape
    kind, u, anyone, first, second = rng.integers([8, size, size, width, width], size=(count, 5)).T
    v, w = partners[u, first], partners[u, second]
    ends = np.where(kind == 0, anyone, np.where(kind == 1, w, u))
    return np.column_stack([ends, v, np.where(kind >= 5, w, NO_VERTEX)])


def move_edges(
    edges: np.ndarray, scores: EdgeScores, proposals: np.ndarray, thresholds: np.ndarray, toll: float = 0.0
) -> np.ndarray:
    size = len(scores.scale)
    graph = Adjacency.of(size, edges, spare=np.bincount(proposals.ravel() + 1)[1:].max())
    try_edges(graph, scores, proposals, thresholds, len(edges), toll)
    return graph.edges()
