"""What a consolidated tally holds, in sentences."""

import numpy as np

from hdpkit.species.ingest import names
from hdpkit.species.ingest.part import matches
from hdpkit.species.ingest.tally import Tally
from hdpkit.tables.messages import counted, listing, quote

MOST_DESCRIBED = 30


def describe(tally: Tally, usable: dict[str, float], labelled: bool) -> list[str]:
    libraries, reads = tally.library.values.to_pylist(), tally.reads().astype(np.int64)
    bounds = np.searchsorted(tally.library.codes, np.arange(len(libraries) + 1, dtype=np.int32))
    lines = [
        f"{counted(len(libraries), 'library', 'libraries')} with {counted(int(reads.sum()), 'read')} of "
        f"{len(tally.species.values):,} species."
    ]
    for index, library in enumerate(libraries[:MOST_DESCRIBED]):
        counts = np.asarray(tally.counts)[bounds[index] : bounds[index + 1]]
        share = f", {usable[library]:.1%} of its reads assigned" if library in usable else ""
        lines.append(
            f"Library {quote(library)}: {counted(int(reads[index]), 'read')}, {len(counts):,} species, "
            f"{np.count_nonzero(counts == 1):,} seen once{share}."
        )
    if len(rest := reads[MOST_DESCRIBED:]):
        lines.append(
            f"{counted(len(rest), 'more library', 'more libraries')} of {rest.min():,} to "
            f"{rest.max():,} reads."
        )
    if len(libraries) > 1:
        lines.append(_describe_sharing(tally, labelled))
    dates = tally.species.values.filter(matches(tally.species.values, names.DATE_LABEL)).to_pylist()
    if dates:
        lines.append(
            f"The labels {listing(dates, 3)} look like gene names that a spreadsheet turned into dates."
        )
    return lines


def _describe_sharing(tally: Tally, labelled: bool) -> str:
    if not labelled:
        return "Species cannot be matched between libraries, so each library is fitted alone."
    presence = np.bincount(tally.species.codes)
    if presence.max() == 1:
        return (
            "The libraries share no species. Are their labels comparable? "
            "If each library was clustered or named on its own, set shared_labels: false."
        )
    everywhere = np.count_nonzero(presence == len(tally.library.values))
    return (
        f"Shared species: {np.count_nonzero(presence > 1):,} in more than one library, {everywhere:,} in all."
    )
