"""The cliques of a chordal graph in a perfect order, laid out flat for compiled code.

Each clique lists its separator first. A *packed* matrix holds the lower triangle of each clique's block,
row by row and end to end, so that the leading part of a clique's triangular factor is its separator's.
CS[f] stands for the sum of f over the cliques less its sum over the separators.
"""

from typing import NamedTuple

import numpy as np

from hdpkit.graphs.adjacency import Adjacency
from hdpkit.jit import kernel, subroutine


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
        return cliques_of(Adjacency.of(size, edges))

    def pack(self, matrix: np.ndarray) -> np.ndarray:
        """The packed form of a symmetric matrix, or of a diagonal one that is given as a vector."""
        return pack(self, np.array(matrix, float, order="C", ndmin=2))

    def add_up(self, packed: np.ndarray) -> np.ndarray:
        """The symmetric matrix that is the sum of the cliques' blocks, each padded with zeros."""
        size = self.members.max() + 1
        lower = np.bincount(self.rows.astype(np.int64) * size + self.columns, packed, size * size)
        lower = lower.reshape(size, size)
        return lower + lower.T - np.diag(lower.diagonal())

    def neighbour_counts(self) -> np.ndarray:
        return neighbour_counts(self, self.members.max() + 1)

    def add_up_diagonal(self, packed: np.ndarray) -> np.ndarray:
        return np.bincount(self.members, packed[self.entry_starts[1:] - 1])


@kernel
def pack(cliques: Cliques, matrix: np.ndarray) -> np.ndarray:
    """A matrix of one row stands for the diagonal one."""
    packed = np.zeros(len(cliques.rows))
    for entry in range(len(packed)):
        u, v = cliques.rows[entry], cliques.columns[entry]
        if len(matrix) > 1:
            packed[entry] = matrix[u, v]
        elif u == v:
            packed[entry] = matrix[0, v]
    return packed


@kernel
def neighbour_counts(cliques: Cliques, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    for clique in range(len(cliques.separator_sizes)):
        first, shared = cliques.starts[clique], cliques.separator_sizes[clique]
        whole = cliques.starts[clique + 1] - first
        for j in range(whole):
            counts[cliques.members[first + j]] += whole - (shared if j < shared else 1)
    return counts


@kernel
def cliques_of(graph: Adjacency) -> Cliques:
    size = len(graph.degrees)
    members, starts = np.zeros(size + graph.edge_count[0], np.int64), np.zeros(size + 1, np.int64)
    separator_sizes = np.zeros(size, np.int64)
    count = _search_by_cardinality(graph, np.zeros(size, np.int64), members, starts, separator_sizes)
    entries, largest = 0, 0
    for clique in range(count):
        whole = starts[clique + 1] - starts[clique]
        entries, largest = entries + whole * (whole + 1) // 2, max(largest, whole)
    # Unsigned indices spare compiled loops their test for negative ones.
    rows, columns = np.empty(entries, np.uint32), np.empty(entries, np.uint32)
    entry_starts, net_counts = np.empty(starts[count] + 1, np.uint32), np.zeros(largest + 1, np.int64)
    entry = entry_starts[0] = 0
    for clique in range(count):
        net_counts[starts[clique + 1] - starts[clique]] += 1
        net_counts[separator_sizes[clique]] -= 1
        for j in range(starts[clique], starts[clique + 1]):
            for i in range(starts[clique], j + 1):
                rows[entry], columns[entry] = members[j], members[i]
                entry += 1
            entry_starts[j + 1] = entry
    members, starts = members[: starts[count]], starts[: count + 1]
    return Cliques(members, starts, separator_sizes[:count], entry_starts, rows, columns, net_counts)


@subroutine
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
