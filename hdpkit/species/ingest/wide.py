"""Tables with libraries along one side and species along the other."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.cells import read_cells
from hdpkit.species.ingest.orientation import is_mothur, label_column, species_in_rows
from hdpkit.species.ingest.part import UNNAMED, Part, matches, without_summary_rows
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import Tally, consolidate, constant, serial_numbers, without_unused
from hdpkit.tables.labels import Coded, encode_text
from hdpkit.tables.messages import counted, listing, name_rows, quote
from hdpkit.tables.missing import complete_rows
from hdpkit.tables.table import Table

# With fewer species, one library could equal the sum of the others by chance.
FEWEST_FOR_TOTAL = 10


def read_wide(table: Table, source: Input) -> Part:
    _check_one_distance(table)
    label = label_column(table, source)
    table, row_labels = _labelled_rows(table, label, source) if label else (table, serial_numbers(len(table)))
    cells = read_cells(table, source, label, row_labels)
    column_labels = encode_text(pa.chunked_array([cells.names], pa.string()))
    in_rows = species_in_rows(table, source, label, row_labels.values, column_labels.values)
    if len(column_labels.values) < len(cells.names) and source.duplicates != "sum":
        repeated = column_labels.values.filter(np.bincount(column_labels.codes) > 1).to_pylist()
        raise InputError(
            f"{table.where}: several columns are named {listing(repeated)}. "
            "Rename them, or set duplicates: sum."
        )
    if in_rows and len(cells.names) == 1 and (not table.has_header or table.find(*names.COUNT)):
        column_labels = constant(UNNAMED, 1)

    by_row = Coded(row_labels.codes[cells.rows], row_labels.values)
    by_column = Coded(column_labels.codes[cells.columns], column_labels.values)
    library, species = (by_column, by_row) if in_rows else (by_row, by_column)
    tally = consolidate(Tally(library, species, cells.counts))
    table.notes.append(
        f"Each row is a {'species' if in_rows else 'library'}, "
        f"{f'named in {quote(label)}' if label else 'numbered'}, "
        f"and each column of counts is a {'library' if in_rows else 'species'}."
    )
    part = without_summary_rows(_without_pooled_library(tally, source, table.notes), table.notes)
    return replace(part, columns=table.names)


def _labelled_rows(table: Table, label: str, source: Input) -> tuple[Table, Coded]:
    """The rows that are no totals, and their labels."""
    labels = table.spellings(label)
    totals = matches(labels.values, names.TOTAL_ROW)[labels.codes]
    wanted = complete_rows(table, {label: labels.among([""])}, source.missing == "drop")
    if totals.any() and (wanted & ~totals).any():
        table.notes.append(f"Left out the totals in {name_rows(table.rows[totals])}.")
        wanted &= ~totals
    table, labels = table.keep(wanted), without_unused(Coded(labels.codes[wanted], labels.values))
    if len(labels.values) < len(table) and source.duplicates != "sum":
        remedy = (
            "These label more than one row. If such rows add up, set duplicates: sum. If each row is one "
            "count, name the columns, as in columns: {library: NAME, species: NAME, count: NAME}."
        )
        raise InputError(table.problem(label, labels.where(np.bincount(labels.codes) > 1), remedy))
    if merged := len(table) - len(labels.values):
        table.notes.append(f"Added {counted(merged, 'row')} to others with the same label.")
    return table, labels


def _check_one_distance(table: Table) -> None:
    if not is_mothur(table):
        return
    if len(distances := table.text("label").values.to_pylist()) > 1:
        example = "0.03" if "0.03" in distances else distances[0]
        raise InputError(
            f"{table.where}: mothur clustered these reads at several distances, {listing(distances, 15)}. "
            f'Choose one, as in filter: {{label: "{example}"}}.'
        )


def _without_pooled_library(tally: Tally, source: Input, notes: list[str]) -> Tally:
    """Leave out a library that is the sum of the others, whatever it is called."""
    reads = tally.reads()
    largest = int(reads.argmax())
    pooled = tally.library.codes == largest
    if (
        source.libraries
        or len(reads) < 3
        or 2 * reads[largest] != reads.sum()
        or pooled.sum() < FEWEST_FOR_TOTAL
    ):
        return tally
    if (
        np.bincount(tally.species.codes, np.where(pooled, -1, 1) * tally.counts).any()
        or (reads > 0).sum() < 3
    ):
        return tally
    notes.append(f"Left out {quote(tally.library.values[largest])}: it is the sum of the other libraries.")
    tally = tally.keep(~pooled)
    return tally._replace(library=without_unused(tally.library))
