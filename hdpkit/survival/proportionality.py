"""The score test of proportional hazards (Grambsch and Therneau 1994), stratified by group.

It asks whether a coefficient drifts with the rank of the event time. Ties are Breslow's, and an
interval-censored event stands at the middle of its interval.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from hdpkit.survival.cohort import Cohort

ALL = "all covariates"


def proportionality_test(cohort: Cohort, cause: int, coefficients: np.ndarray) -> pd.DataFrame:
    """covariate, chi_square, degrees_of_freedom and p_value, with a last row for all covariates together."""
    terms, values = len(coefficients), cohort.covariates.values - cohort.event_centre(cause)
    risk, values = np.exp(values @ coefficients), values / cohort.covariates.scales
    times, happened = cohort.midpoint, cohort.cause == cause
    ordered = np.sort(times[happened])
    # Over powers of the drift: scores for powers 0 and 1, and information for 0, 1 and 2.
    score, information = np.zeros((2, terms)), np.zeros((3, terms, terms))
    for rows in cohort.members():
        event_times, counts = np.unique(times[rows][happened[rows]], return_counts=True)
        drift = (np.searchsorted(ordered, event_times) + np.searchsorted(ordered, event_times, "right")) / 2
        powers = (drift / max(len(ordered), 1) - 0.5) ** np.arange(3)[:, None]
        own, own_risk, own_happened = values[rows], risk[rows], happened[rows]
        stop = np.searchsorted(event_times, times[rows], "right")
        start = np.minimum(np.searchsorted(event_times, cohort.entry[rows], "right"), stop - own_happened)
        start[cohort.entry[rows] == 0] = 0
        sums = np.zeros((len(event_times) + 1, terms + 1))
        weighted = own_risk[:, None] * np.column_stack([np.ones(len(rows)), own])
        np.add.at(sums, stop, weighted)
        np.subtract.at(sums, start, weighted)
        sums = np.cumsum(sums[::-1], axis=0)[::-1][1:]
        means = sums[:, 1:] / sums[:, :1]
        places = stop[own_happened] - 1
        score += powers[:2, places] @ (own[own_happened] - means[places])
        for power, weights in enumerate(powers * counts):
            running = np.append(0.0, np.cumsum(weights / sums[:, 0]))
            information[power] += (own.T * (own_risk * (running[stop] - running[start]))) @ own
            information[power] -= (means.T * weights) @ means
    projection = information[1] @ _inverse(information[0], len(ordered))[0]
    residual, variance = score[1] - projection @ score[0], information[2] - projection @ information[1]
    columns = np.array([term.column for term in cohort.covariates.terms])
    tested = {name: columns == name for name in dict.fromkeys(columns.tolist())} | {ALL: np.full(terms, True)}
    results = []
    for name, chosen in tested.items():
        inverse, freedom = _inverse(variance[np.ix_(chosen, chosen)], len(ordered))
        statistic = residual[chosen] @ inverse @ residual[chosen]
        results.append((name, statistic, freedom, chdtrc(freedom, statistic) if freedom else np.nan))
    return pd.DataFrame(results, columns=["covariate", "chi_square", "degrees_of_freedom", "p_value"])


def _inverse(matrix: np.ndarray, events: int) -> tuple[np.ndarray, int]:
    """The pseudo-inverse and the rank. A covariate that is constant within groups has no information here."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-10 * max(events, 1)
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T, int(kept.sum())
