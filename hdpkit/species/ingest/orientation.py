"""Which column of a wide table labels its rows, and whether those are species or libraries."""

import numpy as np
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.long import column_for, species_names
from hdpkit.species.ingest.part import matches
from hdpkit.species.ingest.settings import Input
from hdpkit.tables.labels import header_key
from hdpkit.tables.messages import listing, quote
from hdpkit.tables.table import Table

COLUMNS_SEARCHED = 50


def is_mothur(table: Table) -> bool:
    return all(map(table.find, ("label", "group"))) and table.find("numOtus", "numASVs") is not None


def label_column(table: Table, source: Input) -> str | None:
    """None if the table has nothing but counts."""
    given = source.columns
    library = column_for(table, source, "library", names.LIBRARY)
    species = column_for(table, source, "species", species_names(table))
    if given.species or given.library or is_mothur(table):
        return species if given.species else library
    by_layout = {"species_in_rows": species, "species_in_columns": library}
    named = by_layout.get(source.layout or "", species or library)
    first = table.names[0]
    # A lone column without a name holds the row names, wherever it stands.
    if table.has_header and len(table.unnamed) == 1 and table.is_numeric(first):
        (first,) = table.unnamed
    first_has_labels = identifies_rows(table, first) and not _counts_rows(table, first)
    if named and (identifies_rows(table, named) or not first_has_labels):
        return named
    if not table.is_numeric(first) or not table.has_header:
        return first
    ends = [*table.names[:COLUMNS_SEARCHED], *table.names[-COLUMNS_SEARCHED:]]
    text = [name for name in ends if not table.is_numeric(name) and identifies_rows(table, name)]
    text = [name for name in text if name != table.find(*names.LINEAGE) and not names.is_annotation(name)]
    if first in table.unnamed or names.is_annotation(first) or header_key(first) in names.LABEL_KEYS:
        # Row names that only number the rows give way to labels beside them.
        return text[0] if text and _counts_rows(table, first) else first
    if text or not identifies_rows(table, first):
        return next(iter(text), None)
    raise InputError(
        f"{table.where}: does the column {quote(first)} label the rows, or hold counts? If it labels them, "
        "name it with columns: {species: NAME} or columns: {library: NAME}. If not, add a column of labels."
    )


def identifies_rows(table: Table, name: str) -> bool:
    return len(table.text(name).values) == len(table)


def _counts_rows(table: Table, name: str) -> bool:
    return bool((np.diff(table.parse(table.column(name)).values) == 1).all())


def species_in_rows(
    table: Table, source: Input, label: str | None, rows: pa.Array, columns: pa.Array
) -> bool:
    if source.layout:
        return source.layout == "species_in_rows"
    if source.columns.species or source.columns.library:
        return bool(source.columns.species)
    if not table.has_header:
        return _check_headless(table, rows, len(columns))
    if label and label in map(table.find, names.LIBRARY):
        return False
    if (label and label in map(table.find, names.SPECIES)) or table.find(*names.LINEAGE) or len(columns) == 1:
        return True
    in_rows = _look_like_species(rows, columns)
    if in_rows != _look_like_species(columns, rows):
        return in_rows
    raise InputError(
        f"{table.where}: are the species the rows ({listing(rows[:4].to_pylist(), 4)}, ...) or the columns "
        f"({listing(columns[:4].to_pylist(), 4)}, ...)? Set layout to species_in_rows or species_in_columns."
    )


def _look_like_species(side: pa.Array, other: pa.Array) -> bool:
    if matches(other, names.LIBRARY_LABEL).mean() > 0.5 or matches(side, names.UNASSIGNED_ROW).any():
        return True
    # A few libraries may well be called Clone1 or Upper valley, so such labels count only on the longer side.
    if len(side) >= len(other) and matches(side, names.SPECIES_LABEL).mean() > 0.5:
        return True
    binomials = matches(side, names.BINOMIAL) & ~matches(side, names.LIBRARY_LABEL)
    return bool(len(side) > max(10, 2 * len(other)) and binomials.mean() > 0.5)


def _check_headless(table: Table, rows: pa.Array, columns: int) -> bool:
    if columns > 1 and "N_noFeature" in rows.to_pylist():
        raise InputError(
            f"{table.where}: STAR counts one library three times: unstranded, forward and reverse, "
            "in columns 2, 3 and 4. Choose one, as in columns: {count: column 2}."
        )
    if columns > 1 and not matches(rows, names.UNASSIGNED_ROW).any():
        raise InputError(
            f"{table.where}: the first row looks like counts. If it names the columns, "
            f"set header_row: {table.rows[0]}. If not, set layout to species_in_rows or species_in_columns."
        )
    return True
