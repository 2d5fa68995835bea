"""Running the sampler that a design calls for."""

from dataclasses import replace

import numpy as np

from hdpkit.mcmc.chains import run_chains
from hdpkit.mcmc.posterior import ConvergenceError, Posterior
from hdpkit.species.counts import Counts
from hdpkit.species.design import RARE_COUNTS, Design
from hdpkit.species.exact.franchise import active_cells
from hdpkit.species.exact.sampler import ExactSampler
from hdpkit.species.rare.sampler import RareCountSampler
from hdpkit.species.settings import Model

SNAPSHOTS = 100


def sample(
    counts: Counts, model: Model, design: Design, label: str
) -> tuple[Posterior, dict[str, np.ndarray]]:
    """The draws and, for an exact model, snapshots of the table counts.

    Snapshots are `table_counts` at [snapshot, cell], the `rows` of the table that those cells are, and the
    `draws` at which they were taken, counted chain after chain.
    """
    if design.method == RARE_COUNTS:
        return run_chains(RareCountSampler(counts, design.borrows), model, label), {}
    sampler = ExactSampler(counts, model, design)
    try:
        posterior = run_chains(sampler, model, label)
    except ConvergenceError as error:
        del error.posterior.draws["table_counts"]
        raise
    draws = dict(posterior.draws)
    table_counts = np.concatenate(draws.pop("table_counts"))
    kept = np.unique(np.linspace(0, len(table_counts) - 1, SNAPSHOTS).astype(int))
    snapshots = {
        "table_counts": table_counts[kept],
        "rows": active_cells(counts, design.roots)[0],
        "draws": (kept + 1) * sampler.block_draws - 1,
    }
    return replace(posterior, draws=draws), snapshots
