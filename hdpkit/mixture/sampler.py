"""One step of the chain, and the `Sampler` that repeats it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdpkit.graphs.adjacency import adjacency_of, edges_of
from hdpkit.graphs.cliques import Cliques, cliques_of
from hdpkit.graphs.conjugate import moments_of, samples_of
from hdpkit.jit import kernel
from hdpkit.mcmc.posterior import Draws
from hdpkit.mixture.franchise import MAX_CLUSTERS, NO_TABLE, Urns, franchise_of
from hdpkit.mixture.gaussians import gaussians_of
from hdpkit.mixture.graph_moves import edge_scores_of, update_edges
from hdpkit.mixture.hyperparameters import ComponentPrior, Learned, initial_urns, update_prior, update_urns
from hdpkit.mixture.partition_moves import gibbs_sweep, split_or_merge
from hdpkit.mixture.settings import Model

EDGE_PROPOSALS_A_VARIABLE = 20
SLOTS: Any = np.int64(MAX_CLUSTERS + 1)


class State(NamedTuple):
    labels: np.ndarray
    """Each of 0..k-1 is in use."""
    tables: np.ndarray
    edges: np.ndarray
    prior: ComponentPrior
    urns: Urns


class Problem(NamedTuple):
    """A `Target` as compiled code takes it."""

    rows: np.ndarray
    columns: np.ndarray
    groups: np.ndarray
    learned: Learned
    learns_graph: bool
    cliques: Cliques
    """Of the given graph, if there is one."""
    partners: np.ndarray
    max_clique: int


@dataclass(frozen=True)
class Target:
    """A posterior to sample: the standardised rows, their groups, and a graph that is given or learned."""

    rows: np.ndarray
    groups: np.ndarray
    model: Model
    edges: np.ndarray | None = None
    """The graph, unless it is learned."""
    partners: np.ndarray = field(default_factory=lambda: np.empty((0, 0), int))
    """Where it is learned, each variable's likeliest neighbours."""

    @cached_property
    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.T)

    @cached_property
    def problem(self) -> Problem:
        size, learns = self.rows.shape[1], self.edges is None
        return Problem(
            np.ascontiguousarray(self.rows),
            self.columns,
            self.groups,
            Learned.of(self.model, size),
            learns,
            Cliques.of(size, np.empty((0, 2)) if self.edges is None else self.edges),
            self.partners,
            self.model.max_clique,
        )

    def cliques(self, edges: np.ndarray) -> Cliques:
        return Cliques.of(self.rows.shape[1], edges) if self.edges is None else self.problem.cliques


@kernel
def compact(labels: np.ndarray) -> np.ndarray:
    """Renumbered in the same order, so that each of 0..k-1 is in use."""
    used_below, renumbered = np.zeros(MAX_CLUSTERS + 1, np.int64), np.empty(len(labels), np.int8)
    for label in labels:
        used_below[label + 1] = 1
    for label in range(MAX_CLUSTERS):
        used_below[label + 1] += used_below[label]
    for row in range(len(labels)):
        renumbered[row] = used_below[labels[row]]
    return renumbered


def sweep(
    target: Target, state: State, rng: np.random.Generator, splits: int = 1
) -> tuple[State, np.ndarray]:
    """Update everything once. Also returns each row's log density given the others."""
    copies = (np.array(part, np.int64, order="C") for part in state[:3])
    (labels, tables, edges, prior, urns), log_densities = _sweep(
        target.problem, State._make([*copies, state.prior.for_kernels(), state.urns]), splits, rng
    )
    return State(labels, tables, edges, prior.shaped_as(state.prior), urns), log_densities


@kernel
def _sweep(problem: Problem, state: State, splits: int, rng: np.random.Generator) -> tuple[State, np.ndarray]:
    """One call, since chains on other threads wait for the interpreter between calls. Overwrites `state`."""
    (labels, tables, edges, prior, urns), size = state, len(problem.columns)
    samples, cliques = samples_of(problem.columns, labels), problem.cliques
    if problem.learns_graph:
        graph, scale = adjacency_of(size, edges, size), np.zeros(size)
        for variable in range(size):
            scale[variable] = prior.degrees * prior.scale[0, variable]
        scores = edge_scores_of(samples, prior.degrees, scale, prior.spread, problem.max_clique)
        update_edges(graph, scores, problem.partners, EDGE_PROPOSALS_A_VARIABLE * size, rng)
        edges, cliques = edges_of(graph), cliques_of(graph)
    moments = moments_of(cliques, samples)
    prior, laws = update_prior(prior, problem.learned, cliques, moments, rng)

    family = gaussians_of(problem.rows, laws, moments, prior.spread, SLOTS)
    franchise, log_densities = franchise_of(urns, problem.groups, labels, tables), np.zeros(len(labels))
    gibbs_sweep(family, franchise, rng, np.zeros(SLOTS), log_densities)
    for _ in range(splits):
        split_or_merge(family, franchise, rng)
    urns = update_urns(franchise, problem.learned, rng)
    return State(compact(labels), tables, edges, prior, urns), log_densities


@dataclass
class MixtureSampler:
    target: Target
    starts: list[State]
    """One for each chain."""
    block_draws: int = 5
    warmup_blocks: int = 8

    def start(self, rng: np.random.Generator) -> State:
        (chain,) = rng.bit_generator.seed_seq.spawn_key  # type: ignore[attr-defined]
        return self.starts[chain]

    def advance(self, state: State, rng: np.random.Generator, block: int) -> tuple[State, Draws]:
        records = []
        for _ in range(self.block_draws):
            state, log_densities = sweep(self.target, state, rng)
            records.append({"log_density": log_densities.mean()} | record(self.target, state))
        return state, {name: np.array([draw[name] for draw in records]) for name in records[0]}

    def watch(self, draws: Draws) -> Draws:
        return {"log_density": draws["log_density"]}


def record(target: Target, state: State) -> dict[str, Any]:
    """A state as one draw, in arrays whose shapes do not change."""
    prior, size = state.prior, target.rows.shape[1]
    draw = {
        "clusters": int(state.labels.max()) + 1,
        "root_concentration": state.urns.root_concentration,
        "degrees_of_freedom": prior.degrees,
        "mean_spread": prior.spread,
        "labels": state.labels,
    }
    if prior.scale.ndim == 1:
        draw["scale"] = prior.scale
    else:
        draw["scale_triangle"] = prior.scale[np.tri(size, dtype=bool)]
    if state.tables[0] != NO_TABLE:
        draw |= {"concentration": state.urns.concentration, "tables": state.tables.astype(np.int32)}
    if target.edges is None:
        # No chordal graph with cliques of this size has more edges.
        padded = np.full(((min(target.model.max_clique, size) - 1) * size, 2), -1, np.int16)
        padded[: len(state.edges)] = state.edges
        draw |= {"edge_count": len(state.edges), "edges": padded}
    return draw


def restore(target: Target, draw: dict[str, Any]) -> State:
    """The inverse of `record`."""
    count, size = target.rows.shape
    if (scale := draw.get("scale")) is None:
        scale, lower = np.empty((size, size)), np.tri(size, dtype=bool)
        scale[lower] = scale.T[lower] = draw["scale_triangle"]
    urns = initial_urns(target.model.hierarchy)._replace(
        **{name: float(draw[name]) for name in ("root_concentration", "concentration") if name in draw}
    )
    return State(
        draw["labels"],
        draw.get("tables", np.full(count, NO_TABLE)),
        draw["edges"][: draw["edge_count"]] if target.edges is None else target.edges,
        ComponentPrior(float(draw["degrees_of_freedom"]), scale, float(draw["mean_spread"])),
        urns,
    )
