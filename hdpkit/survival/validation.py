"""Cross-validation of the three poolings: how well each predicts subjects that it has not seen."""

from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from hdpkit.mcmc.chains import run_chains, stream
from hdpkit.survival.cohort import Cohort
from hdpkit.survival.grid import Grid
from hdpkit.survival.predict.curves import cumulative_baseline
from hdpkit.survival.predict.predictor import Predictor
from hdpkit.survival.sampler.chain import HazardSampler
from hdpkit.survival.settings import Model, Pooling

FOLDS = 5
FOLD_STREAM = 1000
SCORED_DRAWS = 500
ROWS_AT_ONCE = 4000


def compare_poolings(cohort: Cohort, grid: Grid, model: Model) -> pd.DataFrame:
    """pooling, log_score (summed over subjects), its difference from the best, and that difference's se."""
    order = cohort.canonical_order()
    shuffled = order[stream(model.seed, FOLD_STREAM).permutation(len(order))]
    # Dealing the subjects out group by group gives each fold its share of every group and of its events.
    dealt = shuffled[np.lexsort((cohort.cause[shuffled], cohort.group[shuffled]))]
    poolings = get_args(Pooling)
    scores = np.zeros((len(poolings), len(order)))
    for row, pooling in enumerate(poolings):
        side_model = model.model_copy(update={"pooling": pooling, "min_ess": min(model.min_ess, 200)})
        for fold in range(min(FOLDS, len(order))):
            held_out = dealt[fold::FOLDS]
            training = cohort.take(np.setdiff1d(order, held_out))
            label = f"fit of fold {fold + 1} with pooling {pooling}"
            draws = run_chains(HazardSampler(training, grid, side_model), side_model, label).draws
            scores[row, held_out] = log_predictive(Predictor(training, grid, draws), cohort.take(held_out))
    differences = scores - scores[scores.sum(axis=1).argmax()]
    return pd.DataFrame(
        {
            "pooling": poolings,
            "log_score": scores.sum(axis=1),
            "difference": differences.sum(axis=1),
            "se": differences.std(axis=1) * np.sqrt(len(order)),
        }
    )


def log_predictive(predictor: Predictor, cohort: Cohort) -> np.ndarray:
    """The log posterior predictive density, or probability if censored, of what was seen of each subject."""
    kept = slice(None, None, max(1, len(predictor.hazards[0]) // SCORED_DRAWS))
    grid, result = predictor.grid, np.empty(len(cohort.group))
    for group, members in enumerate(cohort.members()):
        for rows in np.array_split(members, 1 + len(members) // ROWS_AT_ONCE):
            part, log_likelihood = cohort.take(rows), np.zeros((1, len(rows)))
            for cause, baseline in enumerate(predictor.baselines(group)):
                hazard = baseline[kept]
                risk = np.exp(
                    predictor.coefficients[cause, kept]
                    @ (part.covariates.values - predictor.centres[cause]).T
                )
                entry, lower, upper = (
                    risk * cumulative_baseline(grid, hazard, times)
                    for times in (part.entry, part.lower, part.last_seen)
                )
                density = risk * hazard[:, grid.locate(grid.scaled(part.lower))[0]] / grid.scale
                event = np.where(part.in_interval, -np.expm1(lower - upper), density)
                with np.errstate(divide="ignore"):
                    log_likelihood = (
                        log_likelihood + entry - lower + np.log(np.where(part.cause == cause + 1, event, 1))
                    )
            result[rows] = logsumexp(log_likelihood, axis=0) - np.log(len(log_likelihood))
    return result
