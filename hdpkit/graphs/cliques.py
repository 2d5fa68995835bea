"""The cliques of a chordal graph in a perfect order, laid out flat for compiled code.

Each clique lists its separator first. A *packed* matrix holds the lower triangle of each clique's block,
row by row and end to end, so that the leading part of a clique's triangular factor is its separator's.
CS[f] stands for the sum of f over the cliques less its sum over the separators.
"""

from typing import NamedTuple

import numpy as np

from hdpkit.graphs.adjacency import Adjacency, places_within
from hdpkit.jit import bare_kernel


class Cliques(NamedTuple):
    members: np.ndarray
    starts: np.ndarray
    """Clique j is members[starts[j] : starts[j + 1]]."""
    separator_sizes: np.ndarray
    entry_starts: np.ndarray
    """Where the packed row of each member begins."""
    rows: np.ndarray
    columns: np.ndarray
    """The two vertices of each packed entry."""
    net_counts: np.ndarray
    """At each size, the number of cliques less the number of separators."""

    @classmethod
    def of(cls, size: int, edges: np.ndarray) -> "Cliques":
        """From the edges of a chordal graph on vertices 0..size-1."""
        graph = Adjacency.of(size, edges)
        members, starts = np.empty(size + len(edges), np.int64), np.zeros(size + 1, np.int64)
        separator_sizes = np.zeros(size, np.int64)
        count = _search_by_cardinality(graph, np.zeros(size, np.int64), members, starts, separator_sizes)
        members, starts, separator_sizes = (
            members[: starts[count]],
            starts[: count + 1],
            separator_sizes[:count],
        )
        sizes = np.diff(starts)
        lengths = places_within(sizes) + 1
        columns = members[np.repeat(np.repeat(starts[:-1], sizes), lengths) + places_within(lengths)]
        net_counts = np.bincount(sizes) - np.bincount(separator_sizes, minlength=sizes.max() + 1)
        # Unsigned indices spare compiled loops their test for negative ones.
        entry_starts = np.append(0, lengths.cumsum()).astype(np.uint32)
        rows = np.repeat(members, lengths).astype(np.uint32)
        return cls(
            members, starts, separator_sizes, entry_starts, rows, columns.astype(np.uint32), net_counts
        )

    def pack(self, matrix: np.ndarray) -> np.ndarray:
        """The packed form of a symmetric matrix, or of a diagonal one that is given as a vector."""
        if matrix.ndim == 1:
            return np.where(self.rows == self.columns, matrix[self.rows], 0.0)
        return matrix[self.rows, self.columns]

    def add_up(self, packed: np.ndarray) -> np.ndarray:
        """The symmetric matrix that is the sum of the cliques' blocks, each padded with zeros."""
        size = self.members.max() + 1
        lower = np.bincount(self.rows.astype(np.int64) * size + self.columns, packed, size * size)
        lower = lower.reshape(size, size)
        return lower + lower.T - np.diag(lower.diagonal())

    def neighbour_counts(self) -> np.ndarray:
        sizes = np.diff(self.starts)
        shared = np.repeat(self.separator_sizes, sizes)
        whole = np.repeat(sizes, sizes)
        return np.bincount(self.members, np.where(places_within(sizes) < shared, whole - shared, whole - 1))

    def add_up_diagonal(self, packed: np.ndarray) -> np.ndarray:
        return np.bincount(self.members, packed[self.entry_starts[1:] - 1])


@bare_kernel
def _search_by_cardinality(
    graph: Adjacency, seen: np.ndarray, members: np.ndarray, starts: np.ndarray, separator_sizes: np.ndarray
) -> int:
    """Maximum cardinality search (Tarjan and Yannakakis 1984). Returns the number of cliques."""
    count, filled, previous = 0, 0, len(seen)
    for _ in range(len(seen)):
        vertex, most = 0, -1
        for other in range(len(seen)):
            if seen[other] > most:
                vertex, most = other, seen[other]
        opens = most <= previous
        if opens:
            separator_sizes[count] = most
            count += 1
        seen[vertex], previous = -1, most
        for place in range(graph.degrees[vertex]):
            neighbour = graph.neighbours[vertex, place]
            if seen[neighbour] >= 0:
                seen[neighbour] += 1
            elif opens:
                members[filled] = neighbour
                filled += 1
        members[filled] = vertex
        filled += 1
        starts[count] = filled
    return count
