"""The posterior share of each seen species in each library."""

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from hdpkit.errors import InputError
from hdpkit.mcmc.chains import stream
from hdpkit.mcmc.posterior import Draws
from hdpkit.mcmc.summary import bounds
from hdpkit.priors.families import GeneralizedGamma, PitmanYor
from hdpkit.priors.seating import Restaurant
from hdpkit.species.discovery import seen_rates
from hdpkit.species.outlook import Columns, Outlook, stack
from hdpkit.species.streams import Stream

MEASURES = 400
MOST_ROWS = 20_000_000


def abundances(
    outlook: Outlook,
    libraries: list[int],
    draws: Draws,
    snapshots: dict[str, np.ndarray] | None,
    normalised: bool,
) -> pd.DataFrame:
    """`snapshots` are an exact model's table counts, with their places among `draws`."""
    counts, parts = outlook.counts, []
    if outlook.borrows and len(libraries) * len(counts.species_names) > MOST_ROWS:
        raise InputError(f"Abundances would take over {MOST_ROWS:,} rows. Ask for fewer libraries at a time.")
    for library in libraries:
        reads = counts.of_library(library)
        species = np.arange(len(reads)) if outlook.borrows else np.flatnonzero(reads)
        if snapshots is None:
            summary = _from_rates(outlook, library, reads[species])
        else:
            weights = _measures(outlook, library, species, draws, snapshots, normalised)
            lower, upper = bounds(weights, outlook.level, outlook.interval)
            summary = {"mean": weights.mean(axis=0, dtype=float), "lower": lower, "upper": upper}
        names = counts.species_names[species].to_numpy()
        parts.append({"library": outlook.name(library), "species": names, "count": reads[species]} | summary)
    return stack(parts)


def _measures(
    outlook: Outlook,
    library: int,
    species: np.ndarray,
    draws: Draws,
    snapshots: dict[str, np.ndarray],
    normalised: bool,
) -> np.ndarray:
    """Draws of the library's random measure on `species`."""
    counts, rng = outlook.counts, stream(outlook.seed, Stream.ABUNDANCE, library)
    family, cells = GeneralizedGamma if normalised else PitmanYor, counts.cells(library)
    reads, unseen = counts.of_library(library)[species], np.append(np.zeros(len(species)), 1.0)
    weights = np.empty((MEASURES, len(species)), np.float32)
    for measure in range(MEASURES):
        snapshot = measure * len(snapshots["draws"]) // MEASURES

        def law(level: str, at: int = snapshots["draws"][snapshot]) -> GeneralizedGamma | PitmanYor:
            values = (draws[level + name][at] for name in ("discount", "concentration"))
            return family(*(float(value[library] if value.ndim else value) for value in values))

        tables = np.ones(len(counts.count), np.int64)
        tables[snapshots["rows"]] = snapshots["table_counts"][snapshot]
        own = np.bincount(counts.species[cells], tables[cells], len(counts.species_names))[species].astype(
            np.int64
        )
        base = unseen
        if "root_discount" in draws:
            at_root = np.bincount(counts.species, tables).astype(np.int64) if outlook.borrows else own
            base = law("root_").cell_weights(Restaurant.of_blocks(at_root), unseen, rng)
        weights[measure] = law("").cell_weights(Restaurant(reads, own), base, rng)[:-1]
    return weights


def _from_rates(outlook: Outlook, library: int, reads: np.ndarray) -> Columns:
    """Gamma laws with the rare-count model's mean and variance of each species' rate."""
    n = outlook.counts.reads[library]
    distinct, places = np.unique(np.maximum(reads, 1), return_inverse=True)
    rates, scales = seen_rates(outlook, library, distinct)
    covered = 1 - outlook.forecaster.moments(library, np.zeros(1)).mean[-1].mean()
    unit = covered / rates.mean(axis=0)[places[reads > 0]].sum()
    rates, scales = rates * unit, scales * unit
    if outlook.borrows:
        # The chance of staying unseen is the rate's Laplace transform, whose first two terms give its
        # moments.
        step = 1e-3 * n
        once, twice = (
            -np.log1p(-outlook.forecaster.chances(library, reads).clip(max=1 - 1e-12))
            for reads in (step, 2 * step)
        )
        places = np.where(reads > 0, places, len(distinct) + outlook.forecaster.classes[0])
        rates, scales = np.hstack([rates, once / step]), np.hstack([scales, (2 - twice / once) / step])
    mean = rates.mean(axis=0)
    scale = np.maximum((rates * scales).mean(axis=0) + rates.var(axis=0), 1e-12 * mean**2) / mean
    lower, upper = (gammaincinv(mean / scale, (1 + sign * outlook.level) / 2) * scale for sign in (-1, 1))
    return {"mean": mean[places], "lower": lower[places], "upper": np.minimum(upper, 1)[places]}
