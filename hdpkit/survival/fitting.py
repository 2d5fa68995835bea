"""Fitting a tidy table, from Python or as a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hdpkit.errors import InputError
from hdpkit.kind import Ingested
from hdpkit.mcmc.chains import run_chains
from hdpkit.survival.cohort import Cohort, tidy
from hdpkit.survival.covariates import position
from hdpkit.survival.grid import Grid
from hdpkit.survival.result import SurvivalFit
from hdpkit.survival.sampler.chain import HazardSampler
from hdpkit.survival.settings import Model, Outputs
from hdpkit.survival.validation import compare_poolings
from hdpkit.tables.messages import listing

MAX_CAUSES = 8


def fit(
    table: pd.DataFrame,
    covariates: Sequence[str] | None = None,
    reference: Mapping[str, Any] | None = None,
    causes: Sequence[str] | None = None,
    **model: Any,
) -> SurvivalFit:
    """Fit hierarchical hazards to a table with a row for each subject.

    The table has `time` and `event` (0 for censored, 1 for the event, 2, ... for competing ones), or else
    `time_lower` and `time_upper`; and optionally `group`, `entry` and `treatment`. A covariate with a numeric
    dtype gets one coefficient. Any other is categorical, and is measured against its first level or the one
    named in `reference`. `causes` names the events 1, 2, .... The remaining keywords are the fields of
    `Model`.
    """
    settings = Model.parse(model)
    return _fit(
        tidy(table, () if covariates is None else covariates, reference), settings, list(causes or [])
    )


def fit_study(data: Ingested, model: Model) -> SurvivalFit:
    return _fit(tidy(data.table, data.facts["covariates"]), model, data.facts["causes"])


def review(data: Ingested, model: Model, outputs: Outputs) -> None:
    cohort, _ = _vetted(tidy(data.table, data.facts["covariates"]), data.facts["causes"])
    for group in (outputs.versus, *(curve.group for curve in outputs.reference_curves)):
        if group is not None:
            position(group, cohort.groups, "the groups")
    for values in outputs.profiles.values():
        cohort.covariates.set_to(cohort.covariates.values[:1], values)
    cohort.start(outputs.landmark)


def _vetted(table: pd.DataFrame, causes: list[str]) -> tuple[Cohort, list[Any]]:
    """The cohort and the names of its causes."""
    cohort = Cohort.of(table)
    names = _cause_names(cohort, causes)
    if aliased := cohort.covariates.aliased():
        raise InputError(
            f"Other covariates determine {listing(aliased)} exactly. Remove one of those involved."
        )
    return cohort, names


def _fit(table: pd.DataFrame, model: Model, causes: list[str]) -> SurvivalFit:
    cohort, names = _vetted(table, causes)
    grid = Grid.lay(cohort, model)
    posterior = run_chains(HazardSampler(cohort, grid, model), model)
    comparison = compare_poolings(cohort, grid, model) if model.compare_pooling else None
    return SurvivalFit(
        table,
        model,
        grid,
        posterior,
        names,
        comparison,
    )


def _cause_names(cohort: Cohort, given: list[str]) -> list[Any]:
    """Unless the user has named the causes, codes that look like another coding are refused."""
    codes = np.unique(cohort.cause).tolist()
    found = f'table, column "event": found {listing(codes, 12, str)}.'
    if cohort.causes > MAX_CAUSES:
        raise InputError(f"{found} Use 0 for censored and at most {MAX_CAUSES} causes, numbered from 1.")
    if 0 < len(given) < cohort.causes:
        raise InputError(f"{found} Under causes, give a name for each of 1 to {cohort.causes}.")
    if not given and cohort.causes > 1 and codes != list(range(cohort.causes + 1)):
        raise InputError(
            f"{found} Use 0 for censored and 1 for the event. If these are competing events, name "
            "them under causes."
        )
    return given[: cohort.causes] or list(range(1, cohort.causes + 1))
