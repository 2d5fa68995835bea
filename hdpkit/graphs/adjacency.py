"""Chordal graphs on vertices 0..p-1 as neighbour lists, and the changes of one edge that they allow."""

from typing import Any, NamedTuple

import numpy as np

from hdpkit.jit import kernel, subroutine


class Adjacency(NamedTuple):
    neighbours: np.ndarray
    """Row v starts with the `degrees[v]` neighbours of v."""
    degrees: np.ndarray
    edge_count: np.ndarray
    marks: np.ndarray
    """Scratch, all False between calls."""
    queue: np.ndarray

    @classmethod
    def of(cls, size: int, edges: np.ndarray, growing: bool = False) -> "Adjacency":
        """From an array of pairs, with room for any further edge if it is `growing`."""
        return _adjacency(size, np.ascontiguousarray(edges, np.int64), size if growing else 0)

    def edges(self) -> np.ndarray:
        """The pairs (u, v) with u < v."""
        return _edges(self)


@kernel
def _adjacency(size: int, edges: np.ndarray, room: int) -> Adjacency:
    degrees, edge_count = np.zeros(size, np.int64), np.zeros(1, np.int64)
    for edge in range(len(edges)):
        for side in range(2):
            degrees[edges[edge, side]] += 1
            room = max(room, degrees[edges[edge, side]])
    neighbours, degrees = np.empty((size, room), np.int32), np.zeros(size, np.int64)
    for edge in range(len(edges)):
        for side in range(2):
            end = edges[edge, side]
            neighbours[end, degrees[end]] = edges[edge, 1 - side]
            degrees[end] += 1
    edge_count[0] = len(edges)
    return Adjacency(neighbours, degrees, edge_count, np.zeros(size, np.bool_), np.zeros(size, np.int64))


@kernel
def _edges(graph: Adjacency) -> np.ndarray:
    pairs, count = np.empty((graph.edge_count[0], 2), np.int64), 0
    for u in range(len(graph.degrees)):
        for place in range(graph.degrees[u]):
            if u < graph.neighbours[u, place]:
                pairs[count, 0], pairs[count, 1] = u, graph.neighbours[u, place]
                count += 1
    return pairs


@subroutine
def place_of(graph: Adjacency, u: int, v: int) -> int:
    """Where v stands among the neighbours of u, or -1."""
    for place in range(graph.degrees[u]):
        if graph.neighbours[u, place] == v:
            return place
    return -1


@subroutine
def toggle_edge(graph: Adjacency, u: int, v: int) -> None:
    graph.edge_count[0] += 1 if place_of(graph, u, v) < 0 else -1
    for end, other in ((u, v), (v, u)):
        place = place_of(graph, end, other)
        if place < 0:
            graph.neighbours[end, graph.degrees[end]] = other
            graph.degrees[end] += 1
        else:
            graph.degrees[end] -= 1
            graph.neighbours[end, place] = graph.neighbours[end, graph.degrees[end]]


@subroutine
def common_neighbours(graph: Adjacency, u: int, v: int, common: np.ndarray) -> int:
    """Write the common neighbours into `common` and return their number."""
    if graph.degrees[u] > graph.degrees[v]:
        u, v = v, u
    count = 0
    for place in range(graph.degrees[u]):
        other: Any = np.int64(graph.neighbours[u, place])
        if place_of(graph, v, other) >= 0:
            common[count] = other
            count += 1
    return count


@subroutine
def can_remove(graph: Adjacency, common: np.ndarray, count: int) -> bool:
    """An edge can go exactly when the common neighbours of its ends are all joined."""
    for first in range(count):
        for second in range(first):
            if place_of(graph, common[first], common[second]) < 0:
                return False
    return True


@subroutine
def can_add(graph: Adjacency, u: int, v: int, common: np.ndarray, count: int) -> bool:
    """An edge can be added exactly when the common neighbours of its ends separate them."""
    marks, queue = graph.marks, graph.queue
    for index in range(count):
        queue[index] = common[index]
        marks[common[index]] = True
    queue[count], marks[u] = u, True
    head, tail = count, count + 1
    while head < tail and not marks[v]:
        vertex = queue[head]
        head += 1
        for place in range(graph.degrees[vertex]):
            other: Any = np.int64(graph.neighbours[vertex, place])
            # In a chordal graph a shortest way round the common neighbours stays adjacent to each of them.
            if not marks[other] and (count == 0 or place_of(graph, other, common[0]) >= 0):
                queue[tail], marks[other] = other, True
                tail += 1
    separated = not marks[v]
    for index in range(tail):
        marks[queue[index]] = False
    return separated
