"""The data without a model: numbers at risk, and the Kaplan-Meier, Aalen-Johansen and Turnbull curves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hdpkit.survival.cohort import Cohort

MOST_STEPS = 300
TURNBULL_ROUNDS, TURNBULL_TOLERANCE = 3000, 1e-7


def from_landmark(cohort: Cohort, landmark: float) -> Cohort:
    """The subjects known to be free of events at `landmark`, who enter no sooner."""
    if landmark <= cohort.entry.min():
        return cohort
    cohort = cohort.take(
        np.flatnonzero((cohort.lower > landmark) | (cohort.in_interval & (cohort.lower == landmark)))
    )
    return replace(cohort, entry=np.maximum(cohort.entry, landmark))


def at_risk(cohort: Cohort, times: np.ndarray) -> np.ndarray:
    """Subjects who have entered by each time, and are known to have had no event before it."""
    return np.searchsorted(np.sort(cohort.entry), times, "right") - np.searchsorted(
        np.sort(cohort.lower), times
    )


def steps(cohort: Cohort) -> pd.DataFrame:
    """time, survival, censored (since the row before), and incidence_1, ... if events compete."""
    table = _turnbull(cohort) if cohort.in_interval.any() else product_limit(cohort)
    table = table.iloc[_spread_over(len(table))]
    censored = np.searchsorted(np.sort(cohort.lower[cohort.cause == 0]), table["time"], "right")
    return table.assign(censored=np.diff(censored, prepend=0))


def _spread_over(count: int) -> np.ndarray:
    """At most MOST_STEPS evenly spaced places among `count`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, MOST_STEPS)).round().astype(int))


def product_limit(cohort: Cohort) -> pd.DataFrame:
    times, place = np.unique(cohort.lower, return_inverse=True)
    exits = np.bincount(cohort.cause * len(times) + place, minlength=(cohort.causes + 1) * len(times))
    events = exits.reshape(cohort.causes + 1, -1)[1:]
    # A subject is at risk after a delayed entry, not at it, unless it also leaves then.
    entering = cohort.entry[(cohort.entry > cohort.entry.min()) & (cohort.lower > cohort.entry)]
    late = np.searchsorted(np.sort(entering), times, "right") - np.searchsorted(np.sort(entering), times)
    hazards = events / (at_risk(cohort, times) - late)
    survival = np.cumprod(1 - hazards.sum(axis=0))
    table = pd.DataFrame({"time": times, "survival": survival})
    if cohort.causes > 1:
        for cause, hazard in enumerate(hazards, start=1):
            table[f"incidence_{cause}"] = np.cumsum(hazard * np.append(1.0, survival[:-1]))
    return table


def _turnbull(cohort: Cohort) -> pd.DataFrame:
    """The self-consistent estimate, by EM on discrete hazards so that delayed entry needs nothing more."""
    times = np.unique(cohort.last_seen)
    times = times[_spread_over(len(times))]
    size = len(times) + 1  # the last place is beyond all times
    last = np.searchsorted(times, cohort.upper)
    first = np.minimum(np.searchsorted(times, cohort.lower, "right"), last)
    entry = np.minimum(np.searchsorted(times, cohort.entry, "right"), first)
    waiting = len(entry) - np.cumsum(np.bincount(entry, minlength=size))
    spans, counts = np.unique(first * size + last, return_counts=True)
    first, last = np.divmod(spans, size)
    survival = np.linspace(1, 0, size + 1)
    for _ in range(TURNBULL_ROUNDS):
        density = counts / np.maximum(survival[first] - survival[last + 1], 1e-300)
        covering = np.cumsum(np.bincount(first, density, size + 1) - np.bincount(last + 1, density, size + 1))
        events = -np.diff(survival) * covering[:-1]
        exposed = np.cumsum(events[::-1])[::-1] - waiting
        hazard = np.clip(events / np.maximum(exposed, 1e-9), 0, 1 - 1e-6)
        survival, before = np.concatenate([[1.0], np.cumprod(1 - hazard[:-1]), [0.0]]), survival
        if np.abs(survival - before).max() < TURNBULL_TOLERANCE:
            break
    return pd.DataFrame({"time": times, "survival": survival[1:-1]})
