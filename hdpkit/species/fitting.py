"""From a table and settings to a fit."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from hdpkit.errors import InputError
from hdpkit.kind import Ingested
from hdpkit.species.counts import Counts
from hdpkit.species.denoised import refuse_denoised
from hdpkit.species.dependence import refuse_contained, refuse_overlapping
from hdpkit.species.design import RARE_COUNTS, choose_design
from hdpkit.species.fitted import Fit
from hdpkit.species.ingest.tidy import tidy_counts
from hdpkit.species.outlook import for_each_library, reads_by_library
from hdpkit.species.settings import Model, Outputs


def fit(
    counts: pd.DataFrame,
    *,
    labelled: bool = True,
    usable_fraction: float | Mapping[Any, float] | None = None,
    **settings: Any,
) -> Fit:
    """Fit a table of `library`, `species` and `count`.

    `settings` are the keys of `Model`: seed, chains, min_ess, max_draws, model, pooling, fixed, priors and
    singletons_removed. With `labelled=False`, species labels mean nothing across libraries, and none borrows.
    """
    model = Model.parse(settings)
    return _fit_table(tidy_counts(counts), model, labelled).with_usable_fraction(usable_fraction)


def fit_study(data: Ingested, model: Model) -> Fit:
    main = _fit_table(data.table, model, data.facts["labelled"])
    main.side_fit("backtest")
    if main.design.borrows:
        main.side_fit("alone")
    return main


def review(data: Ingested, model: Model, outputs: Outputs) -> None:
    counts = Counts.of(data.table)
    _vet(counts, model, data.facts["labelled"])
    reads_by_library(counts, outputs.additional)
    for key in ("usable_fraction", "cost"):
        for_each_library(counts, getattr(outputs, key) or 1, key)
    for name in chain.from_iterable(outputs.pairs or ()):
        counts.position(name)


def _vet(counts: Counts, model: Model, labelled: bool) -> None:
    if model.singletons_removed:
        raise InputError(
            "singletons_removed is true. The rarest species are the only evidence about the unseen ones, so "
            "no forecast is made. Use the table from before denoising or filtering."
        )
    if model.singletons_removed is None:
        refuse_denoised(counts)
    if choose_design(model, counts.libraries, labelled).borrows:
        refuse_contained(counts)


def _fit_table(table: pd.DataFrame, model: Model, labelled: bool) -> Fit:
    counts = Counts.of(table)
    _vet(counts, model, labelled)
    result = Fit.sample(counts, model, labelled)
    if result.design.borrows and result.design.method == RARE_COUNTS:
        forecaster = result.outlook().forecaster
        unseen = [
            forecaster.moments(library, np.zeros(1)).mean[-1].mean() for library in range(counts.libraries)
        ]
        refuse_overlapping(counts, np.array(unseen))
    return result
