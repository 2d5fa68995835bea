"""Histograms: how many species were seen once, twice, and so on."""

import numpy as np
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.long import column_for
from hdpkit.species.ingest.part import UNNAMED, Part, read_counts, sum_repeats
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import Tally, constant, without_unused
from hdpkit.tables.labels import Coded, header_key
from hdpkit.tables.limits import refuse_above
from hdpkit.tables.messages import Problems, listing, quote
from hdpkit.tables.missing import complete_rows
from hdpkit.tables.table import Table

MAX_SPECIES = 50_000_000


def is_histogram(table: Table, source: Input) -> bool:
    if source.layout or source.columns.frequency:
        return source.layout in (None, "histogram")
    if source.columns.species or source.columns.declined("species"):
        return False
    if not table.has_header:
        return len(table.names) == 2 and _is_bare_histogram(table)
    try:
        library, count, frequency = _columns(table, source)
    except InputError:
        return False  # The reader of long tables reports all the missing columns together.
    others = [name for name in table.names[:50] if name not in (library, count, frequency)]
    has_labels = any(not names.is_annotation(name) for name in others)
    return bool(count and frequency and not has_labels and table.is_numeric(frequency))


def _is_bare_histogram(table: Table) -> bool:
    """Two columns of numbers are preseq's histogram, or else numbered species with their counts."""
    counts, frequencies = (table.parse(column, whole=True).values for column in table.columns)
    if np.isnan(counts).mean() > 0.5 or not (np.diff(counts[~np.isnan(counts)]) > 0).all():
        return False
    if table.text(table.names[0]).among(["__no_feature", "no_feature"]).any():
        return False
    # A histogram falls from its singletons, and thins out into gaps between the large counts.
    falls = counts[0] <= 1 and frequencies[:2].max() == frequencies.max() > 10 * frequencies[-1]
    if falls and (np.diff(counts) > 1).any() and (frequencies[1:][np.diff(counts) > 1] <= 10).all():
        return True
    raise InputError(
        f"{table.where}: two columns of numbers without a header. "
        "If they are a count and the number of species with that count, set layout: histogram. "
        "If they are a species and its count, set layout: species_in_rows."
    )


def _columns(table: Table, source: Input) -> tuple[str | None, str | None, str | None]:
    library = column_for(table, source, "library", names.LIBRARY)
    frequency = column_for(table, source, "frequency", names.HISTOGRAM_FREQUENCY)
    usual = [name for name in names.HISTOGRAM_COUNT if header_key(name) != header_key(frequency or "")]
    return library, column_for(table, source, "count", usual), frequency


def read_histogram(table: Table, source: Input) -> Part:
    library, count, frequency = _columns(table, source)
    others = [name for name in table.names if name not in (library, count, frequency)]
    if len(others) == (count is None) + (frequency is None):
        count, frequency = count or others[0], frequency or others[-1]
    if not count or not frequency:
        raise InputError(
            f"{table.where}: which of {listing(table.names)} make the histogram? Name them with columns: "
            "{count: NAME, frequency: NAME}, where frequency is the number of species with that count."
        )
    problems, numbers = Problems(), {}
    for name in (count, frequency):
        with problems.gathering():
            numbers[name] = read_counts(table, name)
    problems.raise_any()
    libraries = table.spellings(library) if library else constant(UNNAMED, len(table))
    absent = {name: np.isnan(values) for name, values in numbers.items()}
    absent |= {library: libraries.among([""])} if library else {}
    complete = complete_rows(table, absent, source.missing == "drop")

    levels, codes = np.unique(numbers[count][complete].astype(np.int64), return_inverse=True)
    bars = Tally(
        without_unused(Coded(libraries.codes[complete], libraries.values)),
        Coded(codes, pa.array(levels).cast(pa.string())),
        numbers[frequency][complete],
    )
    bars = sum_repeats(table.keep(complete), count, bars, source.duplicates == "sum")
    counts = bars.species.values.cast(pa.int64()).to_numpy()[bars.species.codes]
    heights = np.where(counts > 0, np.asarray(bars.counts), 0)
    refuse_above(MAX_SPECIES, int(heights.sum()), "species in a histogram", table.where)
    table.notes.append(f"It is a histogram: {quote(frequency)} species were each seen {quote(count)} times.")
    library_codes = np.repeat(bars.library.codes, heights)
    # Species get their labels when the files are put together.
    nameless = constant("", len(library_codes))
    return Part(
        Tally(Coded(library_codes, bars.library.values), nameless, np.repeat(counts, heights)),
        table.notes,
        labelled=False,
    )
