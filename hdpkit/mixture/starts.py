"""Greedy moves, which find a good state fast but do not keep the posterior. Only pilot runs use them."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from hdpkit.graphs.conjugate import Moments, Samples
from hdpkit.mixture.franchise import NO_TABLE
from hdpkit.mixture.graph_moves import NO_VERTEX, move_edges, shortlist_partners
from hdpkit.mixture.sampler import State, Target, compact

# Extra log evidence asked of an edge, pass by pass: a weak edge that came early could block a strong one.
TOLLS = (1000.0, 300.0, 100.0, 50.0, 25.0, 12.0, 6.0, 3.0, 0.0)


def k_means(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = rows[rng.choice(len(rows), count, replace=False)]
    for _ in range(10):
        labels = compact(np.argmax(rows @ centres.T - np.square(centres).sum(axis=1) / 2, axis=1))
        centres = Samples.of(rows.T, labels).means
    return labels


def fewest_tables(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One table for each cluster in each group."""
    if not groups.any():
        return np.full(len(labels), NO_TABLE)
    sizes = np.bincount(groups)
    served = np.zeros((len(sizes), labels.max() + 1), int)
    served[groups, labels] = 1
    return ((sizes.cumsum() - sizes - 1)[:, None] + served.cumsum(axis=1))[groups, labels]


def relabelled(target: Target, state: State, labels: np.ndarray) -> State:
    labels = compact(labels)
    return state._replace(labels=labels, tables=fewest_tables(target.groups, labels))


def grow_graph(target: Target, state: State) -> tuple[Target, State]:
    """Shortlist partners for the present clusters, and build the graph anew, strongest edges first."""
    samples = Samples.of(target.columns, state.labels)
    partners = shortlist_partners(samples)
    size, width = partners.shape
    ends = np.tile(np.arange(size), width)
    proposals = np.column_stack([ends, partners.T.ravel(), np.full(len(ends), NO_VERTEX)])
    scores, edges = target.edge_scores(samples, state.prior), np.empty((0, 2), int)
    for toll in TOLLS:
        edges = move_edges(edges, scores, proposals, np.zeros(len(proposals)), toll)
    return replace(target, partners=partners), state._replace(edges=edges)


def merge_clusters(target: Target, state: State) -> State:
    """Merge pairs of clusters while that raises the posterior under a Dirichlet process of concentration 1."""
    cliques = target.cliques(state.edges)

    def log_posteriors(moments: Moments) -> np.ndarray:
        return (state.prior.log_evidences(cliques, moments) + gammaln(moments.sizes))[:-1]

    while True:
        moments = Moments.of(cliques, Samples.of(target.columns, state.labels))
        apart = log_posteriors(moments)
        gains = np.zeros((len(apart), len(apart)))
        for a in range(1, len(apart)):
            gains[a, :a] = log_posteriors(moments.joined_with_earlier(cliques, a)) - apart[a] - apart[:a]
        if gains.max() <= 0:
            return state
        into = np.arange(len(apart))
        while gains.max() > 0:
            pair = list(np.unravel_index(gains.argmax(), gains.shape))
            into[pair], gains[pair], gains[:, pair] = pair[0], 0, 0
        state = relabelled(target, state, into[state.labels])
