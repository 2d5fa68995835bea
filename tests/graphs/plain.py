"""Slow, plain twins of the compiled laws, written from the formulas on whole matrices."""

from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.special import multigammaln


def over_cliques(graph, function):
    """CS[function], which is given a list of positions."""
    sums = [
        sum(function(graph.positions(names)) for names in sets if names)
        for sets in (graph.cliques, graph.separators)
    ]
    return sums[0] - sums[1]


def log_evidence(graph, rows, degrees, scale, spread, mean=0.0):
    n, centre = len(rows), rows.mean(axis=0)
    after = (
        scale
        + (rows - centre).T @ (rows - centre)
        + n / (1 + n * spread) * np.outer(centre - mean, centre - mean)
    )

    def on_set(places):
        a, block = len(places), np.ix_(places, places)
        return (
            -n * a / 2 * np.log(np.pi)
            - a / 2 * np.log1p(n * spread)
            + multigammaln((degrees + n + a - 1) / 2, a)
            - multigammaln((degrees + a - 1) / 2, a)
            + (degrees + a - 1) / 2 * np.linalg.slogdet(scale[block])[1]
            - (degrees + n + a - 1) / 2 * np.linalg.slogdet(after[block])[1]
        )

    return over_cliques(graph, on_set)


@cache
def all_graphs(size):
    """Whether networkx finds each set of edges chordal."""
    pairs = list(combinations(range(size), 2))
    subsets = (edges for count in range(len(pairs) + 1) for edges in combinations(pairs, count))
    return {edges: not edges or nx.is_chordal(nx.Graph(edges)) for edges in subsets}


def chordal_graphs(size):
    return [edges for edges, chordal in all_graphs(size).items() if chordal]
