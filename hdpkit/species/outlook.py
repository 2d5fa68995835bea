"""A fit as predictions see it: a forecaster over some of its draws, and the draws of the future."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hdpkit.errors import InputError
from hdpkit.mcmc.chains import stream
from hdpkit.mcmc.summary import Interval, bounds, monte_carlo_error
from hdpkit.species.count_law import count_quantiles
from hdpkit.species.counts import Counts
from hdpkit.species.forecaster import QUANTITIES, Forecaster
from hdpkit.species.settings import MOST_READS
from hdpkit.species.streams import Stream
from hdpkit.tables.messages import listing

Additional = float | Iterable[float] | Mapping[Any, float | Iterable[float]]
Columns = dict[str, Any]
# A probability is drawn as a count out of this many.
RESOLUTION = 1e18


@dataclass(frozen=True)
class Outlook:
    counts: Counts
    forecaster: Forecaster
    borrows: bool
    chains: int
    draws: int
    futures: int
    """Simulated futures behind an interval; a multiple of `draws`."""
    seed: int
    level: float
    interval: Interval

    def simulate(self, mean: np.ndarray, variance: np.ndarray, ceiling: np.ndarray | float) -> np.ndarray:
        """Futures of counts with these moments, which are shaped draw, column.

        Each future keeps its quantile from column to column and call to call, so curves come out smooth.
        """
        normal = ndtri((stream(self.seed, Stream.FUTURE).permutation(self.futures) + 0.5) / self.futures)
        ceiling = np.full(mean.shape[1], ceiling, float)
        return count_quantiles(np.ascontiguousarray(mean), np.ascontiguousarray(variance), ceiling, normal)

    def forecast(
        self, library: int, additional: np.ndarray, quantities: Iterable[str]
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each quantity, its mean given each draw and its futures."""
        moments, result = self.forecaster.moments(library, additional), {}
        for quantity in quantities:
            mean, variance = (part[QUANTITIES.index(quantity)] for part in moments)
            if quantity == "discovery_probability":
                futures = self.simulate(mean * RESOLUTION, variance * RESOLUTION**2, RESOLUTION) / RESOLUTION
            elif quantity == "seen_elsewhere":
                absent = len(self.counts.species_names) - self.counts.richness[library]
                futures = self.simulate(mean, variance, np.minimum(additional, absent))
            else:
                futures = self.simulate(mean, variance, additional)
            result[quantity] = mean, futures
        return result

    def summary(self, means: np.ndarray, futures: np.ndarray | None = None) -> Columns:
        """mean, lower, upper and mcse of each column; without futures, the interval is that of the means."""
        lower, upper = bounds(means if futures is None else futures, self.level, self.interval)
        error = monte_carlo_error(means.reshape(self.chains, -1, means.shape[1]))
        return {"mean": means.mean(axis=0), "lower": lower, "upper": upper, "mcse": error}

    def name(self, library: int) -> Any:
        return self.counts.library_names[library]

    def require_borrowing(self, question: str) -> None:
        if not self.borrows:
            raise InputError(
                f"{question} needs a joint fit of two or more libraries with comparable species labels, "
                "and in this fit each library stands alone."
            )


def stack(parts: Iterable[Columns]) -> pd.DataFrame:
    """One table from several sets of the same columns, in which single values are repeated."""
    parts = list(parts)
    sizes = [np.broadcast(*part.values()).size for part in parts]
    return pd.DataFrame(
        {
            name: np.concatenate(
                [np.broadcast_to(part[name], size) for part, size in zip(parts, sizes, strict=True)]
            )
            for name in parts[0]
        }
    )


def reads_by_library(counts: Counts, additional: Additional | None) -> dict[int, np.ndarray]:
    """The numbers of reads asked about for each library; by default a grid on the scale of the libraries."""
    if additional is None:
        alike = counts.reads.max() <= 4 * counts.reads.min()
        depths = np.full(counts.libraries, np.median(counts.reads)) if alike else counts.reads
        units = 10 ** np.floor(np.log10(depths))
        rounded = np.floor(2 * depths / units) * units / 2
        return {
            library: np.unique(np.ceil(depth * np.array([0.5, 1, 2, 4])))
            for library, depth in enumerate(rounded)
        }
    if isinstance(additional, Mapping) and additional:
        return dict(
            sorted((counts.position(name), whole_numbers(values)) for name, values in additional.items())
        )
    return dict.fromkeys(range(counts.libraries), whole_numbers(additional))


def whole_numbers(
    values: Any, what: str = "Numbers of reads", least: int = 0, most: int = MOST_READS
) -> np.ndarray:
    problem = InputError(
        f"{what} must be one or more whole numbers from {least} to {most:,}, not {values!r}."
    )
    try:
        numbers = np.atleast_1d(np.array(values, float))
    except (TypeError, ValueError):
        raise problem from None
    if (
        numbers.ndim != 1
        or not numbers.size
        or not ((numbers >= least) & (numbers <= most) & (numbers % 1 == 0)).all()
    ):
        raise problem
    return numbers


def for_each_library(counts: Counts, values: float | Mapping[Any, float], key: str) -> np.ndarray:
    """A setting that is one number, or a number for every library."""
    if not isinstance(values, Mapping):
        return np.full(counts.libraries, float(values))
    numbers = np.full(counts.libraries, np.nan)
    for name, value in values.items():
        numbers[counts.position(name)] = value
    if np.isnan(numbers).any():
        missing = list(counts.library_names[np.isnan(numbers)])
        raise InputError(
            f"{key} has no value for library {listing(missing)}. Give one for each, or one for all."
        )
    return numbers
