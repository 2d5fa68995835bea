"""From a tidy table to a `Fit`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hdpkit.errors import InputError
from hdpkit.kind import Ingested
from hdpkit.mixture.convergence import converge
from hdpkit.mixture.ingest import as_table, tidy
from hdpkit.mixture.prepared import Prepared
from hdpkit.mixture.result import Fit
from hdpkit.mixture.search import candidates_for, choose, find_starts
from hdpkit.mixture.settings import Cleaning, Model

MAX_LEARNED_VARIABLES, MAX_CLIQUE = 5000, 500


class Keywords(Cleaning, Model):
    """What `fit` accepts."""


def fit(table: pd.DataFrame, **keywords: Any) -> Fit:
    """Cluster the rows of `table` on its numeric columns.

    The keywords are the keys of a mixture study: `graph`, `seed`, `columns`, `hierarchy` and so on. `graph`
    may also be a networkx graph, and `hierarchy` a law or a Hierarchy from `hdpkit.priors`.
    """
    settings = Keywords.parse(keywords)
    model = Model.parse({key: getattr(settings, key) for key in Model.model_fields})
    return fit_study(tidy(as_table(table, "The table"), settings), model)


def fit_study(data: Ingested, model: Model) -> Fit:
    prepared = Prepared.of(data, model)
    count, size = prepared.target.rows.shape
    if model.graph == "learn" and size > MAX_LEARNED_VARIABLES:
        raise InputError(
            f"A graph is learned on at most {MAX_LEARNED_VARIABLES:,} variables, and there are {size:,}. "
            "Keep fewer with columns.variables, or give the graph."
        )
    if model.graph == "complete":
        _refuse_large_clique(size)
    given = None if isinstance(model.graph, str) else _given_edges(model, prepared)
    candidates = candidates_for(model, count, size, given)
    # As in the chains, threads of linear algebra would compete with ours and make sums depend on the cores.
    with threadpool_limits(1):
        chosen, scores = choose(prepared.target, candidates)
        target, starts, start_scores = find_starts(prepared.target, chosen)
    posterior = converge(target, starts, start_scores)
    shift = float(np.log(prepared.scaling.units).sum())
    posterior.draws["log_density"] -= shift
    held_out = {candidate.name: score - shift for candidate, score in zip(candidates, scores, strict=False)}
    return Fit(replace(prepared, target=target), posterior, chosen.name, held_out)


def _refuse_large_clique(size: int) -> None:
    if size > MAX_CLIQUE:
        raise InputError(
            f"graph has a clique of {size:,} variables, and the most is {MAX_CLIQUE}. Set graph to learn."
        )


def _given_edges(model: Model, prepared: Prepared) -> np.ndarray:
    from hdpkit.graphs.decomposable import DecomposableGraph  # networkx is slow to import

    edges = [(edge[0], edge[1]) for edge in model.graph]
    prepared.positions([name for edge in edges for name in edge])
    graph = DecomposableGraph(edges, prepared.roles.variables, triangulate=model.triangulate)
    _refuse_large_clique(max(map(len, graph.cliques)))
    return graph.pairs
