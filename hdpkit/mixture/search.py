"""Pilot runs, which choose among the candidate models and find where the chains start.

With many variables a row is held fast by the cluster that it is in, so a chain keeps much of its start.
No draw of a pilot run is kept.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hdpkit.mcmc.chains import stream
from hdpkit.mcmc.execution_context import thread_map
from hdpkit.mixture.hyperparameters import initial_prior, initial_urns
from hdpkit.mixture.predict import ALL_GROUPS, Snapshot
from hdpkit.mixture.sampler import MixtureSampler, State, Target, sweep
from hdpkit.mixture.settings import Model
from hdpkit.mixture.starts import fewest_tables, grow_graph, k_means, merge_clusters, relabelled

FOLD_STREAM, PILOT_STREAM, SETTLING_STREAM = 1001, 1002, 1003
# One pilot for each fold, from this many k-means clusters.
STARTING_CLUSTERS = (12, 6, 20, 3)
FOLDS = len(STARTING_CLUSTERS)
FEWEST_ROWS_TO_HOLD_OUT = 12
MOST_PILOT_ROWS = 3000
SWEEPS_A_ROUND = 10
# The complete graph costs p² a row, and its shared correlations need more rows than variables.
MOST_COMPLETE_VARIABLES = 200
# Held-out nats a row by which the second candidate must beat the first, which is simpler.
MARGIN = 0.1
# A start is passed over if its mean log density trails the best by this many of the rows' sds.
TRAILING = 0.03


class Candidate(NamedTuple):
    name: str
    edges: np.ndarray | None
    shared: bool = False
    """Whether the clusters' prior has a full scale matrix, and not a diagonal one."""


@dataclass(frozen=True)
class Pilot:
    state: State
    """On all rows."""
    held_out: np.ndarray
    """The log density of each row of its fold."""


def candidates_for(model: Model, count: int, size: int, given: np.ndarray | None) -> list[Candidate]:
    """One or two candidates, the simpler first."""
    if given is not None:
        return [Candidate("given", given)]
    rivalled = 1 < size <= MOST_COMPLETE_VARIABLES and count >= FEWEST_ROWS_TO_HOLD_OUT
    found = [Candidate("learned", None)] if model.graph == "learn" and size > 1 else []
    if found and not rivalled:
        return found
    complete = Candidate("complete", np.column_stack(np.triu_indices(size, 1)))
    if rivalled and count >= 2 * size and model.fixed.scale is None:
        return [*(found or [complete]), Candidate("complete, shared correlations", complete.edges, True)]
    return [*found, complete]


def improve(target: Target, state: State, rounds: int, rng: np.random.Generator) -> tuple[Target, State]:
    for turn in range(rounds):
        if turn:
            state = merge_clusters(target, state)
        if target.edges is None:
            target, state = grow_graph(target, state)
        for _ in range(SWEEPS_A_ROUND):
            state, _ = sweep(target, state, rng, splits=3)
    return target, state


def run_pilot(target: Target, candidate: Candidate, fold: int) -> Pilot:
    """Fit the rows outside a fold, then score the fold and give every other row its likeliest cluster."""
    model, (count, size) = target.model, target.rows.shape
    order = stream(model.seed, FOLD_STREAM).permutation(count)
    held = order[fold::FOLDS] if count >= FEWEST_ROWS_TO_HOLD_OUT else order[:0]
    rng = stream(model.seed, PILOT_STREAM, fold)
    fitted = rng.permutation(np.setdiff1d(order, held))[:MOST_PILOT_ROWS]
    present, groups = np.unique(target.groups[fitted], return_inverse=True)
    part = Target(target.rows[fitted], groups, model, candidate.edges)

    labels = k_means(part.rows, min(STARTING_CLUSTERS[fold], math.ceil(len(fitted) / 8)), rng)
    edges = np.empty((0, 2), int) if candidate.edges is None else candidate.edges
    prior = initial_prior(model.fixed, size, candidate.shared)
    state = State(labels, fewest_tables(groups, labels), edges, prior, initial_urns(model.hierarchy))
    part, state = improve(part, state, 4, rng)

    renumbered = np.full(target.groups.max() + 1, ALL_GROUPS)
    renumbered[present] = np.arange(len(present))
    log_densities, shares = Snapshot(part, state).predict(target.rows, renumbered[target.groups])
    labels = shares[:, :-1].argmax(axis=1)
    labels[fitted] = state.labels
    return Pilot(relabelled(target, state, labels), log_densities[held])


def _compare(target: Target, candidates: list[Candidate]) -> list[list[Pilot]]:
    """Each candidate's pilots. The second half of the folds is spared a candidate that has plainly lost."""

    def run(candidate: Candidate, folds: range) -> list[Pilot]:
        return thread_map(partial(run_pilot, target, candidate), folds)

    pilots = [run(candidate, range(FOLDS // 2)) for candidate in candidates]
    lost = [False] * len(candidates)
    if len(candidates) == 2:
        gains = _held_out(pilots[1]) - _held_out(pilots[0]) - MARGIN
        error = 3 * gains.std() / math.sqrt(len(gains))
        lost = [gains.mean() > error, gains.mean() < -error]
    for candidate, found, out in zip(candidates, pilots, lost, strict=True):
        if not out:
            found += run(candidate, range(FOLDS // 2, FOLDS))
    return pilots


def _held_out(pilots: list[Pilot]) -> np.ndarray:
    return np.concatenate([pilot.held_out for pilot in pilots])


def _settle(target: Target, pilots: list[Pilot], fold: int) -> tuple[Target, State, np.ndarray]:
    rng = stream(target.model.seed, SETTLING_STREAM, fold)
    target, state = improve(target, pilots[fold].state, 2, rng)
    scores = np.zeros(len(target.rows))
    for _ in range(SWEEPS_A_ROUND):
        state, log_densities = sweep(target, state, rng)
        scores += log_densities / SWEEPS_A_ROUND
    return target, state, scores


def search(target: Target, candidates: list[Candidate]) -> tuple[MixtureSampler, Candidate, list[float]]:
    """The sampler for the best candidate, that candidate, and the mean held-out log density of each."""
    pilots = _compare(target, candidates)
    scores, best = [], 0
    if len(candidates) == 2:
        scores = [float(_held_out(found[: min(map(len, pilots))]).mean()) for found in pilots]
        best = int(scores[1] > scores[0] + MARGIN)
    target = replace(target, edges=candidates[best].edges)
    settled = thread_map(partial(_settle, target, pilots[best]), range(FOLDS))
    settled.sort(key=lambda start: -start[2].mean())
    target, _, leading = settled[0]
    starts = [state for _, state, own in settled if own.mean() >= leading.mean() - TRAILING * leading.std()]
    return MixtureSampler(target, starts), candidates[best], scores
