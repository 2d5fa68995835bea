"""Recognising tables whose rarest species were removed, from which nothing can be said of the unseen.

However abundances vary, r f_r / f_(r-1) does not fall with r in expectation. So the species with a few more reads
set a floor under the number with fewer, and a filter shows as a cliff far below that floor.
"""

import numpy as np
from scipy.special import pdtr

from hdpkit.errors import InputError
from hdpkit.species.counts import Counts
from hdpkit.tables.messages import listing

LARGEST_CUT = 100
# A cliff is less than this share of the floor, and too far below it for chance.
SHARE, CHANCE = 0.3, 1e-5


def lowest_kept(spectra: np.ndarray) -> np.ndarray:
    """For each row of species by reads, the count below which species look removed; 1 where none do."""
    below = np.cumsum(spectra, axis=1)
    cuts = np.arange(2, LARGEST_CUT + 1)
    width = np.maximum(cuts // 2, 1)
    fewer, near, far = (
        below[:, cuts - 1],
        *np.diff(below[:, cuts - 1 + np.arange(3)[:, None] * width], axis=1).swapaxes(0, 1),
    )
    # Each window is taken a standard error on the side that lowers the floor.
    near, far = np.maximum(near - np.sqrt(near), 0), far + np.sqrt(far) + 1
    floor = 2 / 3 * near * np.minimum(near / far, 1) ** np.where(cuts == 2, 1, 2)
    chance = np.where(fewer < SHARE * floor, pdtr(fewer, floor), 1)
    return np.where(chance.min(axis=1) < CHANCE, cuts[chance.argmin(axis=1)], 1)


def refuse_denoised(counts: Counts) -> None:
    largest = 2 * LARGEST_CUT
    pooled = np.bincount(np.minimum(counts.pooled, largest + 1), minlength=largest + 1)[: largest + 1]
    *own, overall = lowest_kept(np.vstack([counts.spectrum(largest), pooled]))
    cut = [name for name, lowest in zip(counts.library_names, own, strict=True) if lowest > 1]
    if not cut and overall == 1:
        return
    lowest = max(own) if cut else overall
    missing = "singletons" if lowest == 2 else f"species with fewer than {lowest} reads"
    where = f"Library {listing(cut)} has" if cut else "Over all libraries, the table has"
    raise InputError(
        f"{where} far too few {missing} beside the next counts, as after denoising (DADA2, Deblur, UNOISE) or a "
        "filter on low counts. The rarest species are the only evidence about the unseen ones, so no forecast is "
        "made. Use the table from before that step, or leave such libraries out. If nothing was removed, set "
        "singletons_removed: false."
    )
