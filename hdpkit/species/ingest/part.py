"""What one file contributes to a study."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import WHY_RAW_COUNTS, Tally, consolidate, faulty_counts, repeated_rows
from hdpkit.tables.messages import counted, listing, quote
from hdpkit.tables.table import Table

UNNAMED = ""
"""The library of a file that names none."""


@dataclass(frozen=True)
class Part:
    tally: Tally
    """Consolidated, if it is labelled."""
    notes: list[str]
    labelled: bool = True
    unassigned: dict[str, float] = field(default_factory=dict)
    """Reads of each library that the file counts under no species."""
    columns: list[str] = field(default_factory=list)
    """Those of a wide table, which `ignore` may name."""


def library_names(source: Input) -> list[tuple[str, Path]]:
    """Each file, with the name that its library takes if it holds just one."""
    if isinstance(source.data, dict):
        return list(source.data.items())
    return [
        ((path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem, path)
        for path in source.tables()
    ]


def read_counts(table: Table, name: str) -> np.ndarray:
    """A column of counts, with NaN where one is missing."""
    counts = table.numbers(name, whole=True)
    if faults := faulty_counts(counts):
        raise InputError(*(table.problem(name, cells, remedy) for cells, remedy in faults))
    if names.NORMALISED.search(name):
        raise InputError(
            f"{table.where}, column {quote(name)}: these are normalised values. {WHY_RAW_COUNTS}"
        )
    return counts


def matches(labels: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(labels, pattern).to_numpy(zero_copy_only=False)


def sum_repeats(table: Table, name: str, tally: Tally, allowed: bool) -> Tally:
    """Consolidate a tally that has a row for each of the table's."""
    result = consolidate(tally)
    merged = len(table) - len(result.library.codes)
    if merged and tally.counts is not None:
        if not allowed:
            remedy = (
                "These come more than once in a library. If such rows add up, set duplicates: sum. "
                "If another column tells the libraries apart, name it: columns: {library: NAME}."
            )
            raise InputError(table.problem(name, repeated_rows(tally), remedy))
        table.notes.append(f"Added {counted(merged, 'row')} to others of the same library and species.")
    return result


def without_summary_rows(tally: Tally, notes: list[str]) -> Part:
    """Set aside totals, and the reads that HTSeq or STAR assigned to no gene."""
    labels = tally.species.values
    summary = matches(labels, f"(?:{names.UNASSIGNED_ROW})|(?:{names.TOTAL_ROW})")
    if not summary.any():
        return Part(tally, notes)
    notes.append(f"Left out {listing(labels.filter(summary).to_pylist())}: summaries, not species.")
    lost = tally.keep(tally.species.where(matches(labels, names.UNASSIGNED_ROW)))
    reads = lost.reads()
    libraries = tally.library.values.to_pylist()
    unassigned = {libraries[code]: float(reads[code]) for code in np.unique(lost.library.codes)}
    return Part(tally.keep(~tally.species.where(summary)), notes, unassigned=unassigned)
