"""The counts in a wide table, told apart from its annotations."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.part import matches, read_counts
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import faulty_counts
from hdpkit.tables.labels import Coded, header_key
from hdpkit.tables.messages import Problems, counted, listing, quote
from hdpkit.tables.table import Table

CELLS_IN_BLOCK = 4_000_000
MOST_PROBLEMS = 5
NUMBER_WITH_UNIT = r"^([$€£<>~]\s?\d[\d.,]*|\d[\d.,]*(\s?%|\s\S{1,8}|[a-z]{2,6}))$"


class Cells(NamedTuple):
    """The cells that are not zero."""

    names: list[str]
    """Of the columns that hold counts."""
    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray


def read_cells(table: Table, source: Input, label: str | None, row_labels: Coded) -> Cells:
    # The zeros of a summary row are kept, since they say that every read was assigned.
    kept_rows = row_labels.where(matches(row_labels.values, names.UNASSIGNED_ROW))
    candidates, problems = _candidates(table, source, label, row_labels), Problems()
    found: list[str] = []
    cells, gaps, has_zeros = [], [], False
    step = CELLS_IN_BLOCK // len(table) + 1
    for start in range(0, len(candidates), step):
        block, matrix = _read_block(table, candidates[start : start + step], problems)
        absent = np.isnan(matrix)
        gaps += [(block[column], int(absent[column].sum())) for column in np.flatnonzero(absent.any(axis=1))]
        has_zeros = has_zeros or bool((matrix == 0).any())
        columns, rows = np.nonzero((matrix > 0) | (kept_rows & ~absent))
        cells.append((rows.astype(np.int32), (columns + len(found)).astype(np.int32), matrix[columns, rows]))
        found += block
    if gaps:
        with problems.gathering():
            _read_gaps_as_zero(table, gaps, allowed=source.missing == "drop" or not has_zeros)
    problems.raise_any()
    _check_names(table, found, label)
    return Cells(found, *map(np.concatenate, zip(*cells, strict=True)))


def _candidates(table: Table, source: Input, label: str | None, row_labels: Coded) -> list[int]:
    """Positions of the columns whose names allow them to be libraries or species."""

    def columns_among(wanted: list[str]) -> set[str | None]:
        # Where both sides are numbered, a name could be of either; it is left until the libraries are known.
        return {table.find(name) for name in wanted if not row_labels.among([name]).any()} - {None}

    chosen = columns_among(source.libraries or [])
    if len(chosen) < len(source.libraries or []):
        chosen = set()
    excluded = {label, *map(table.find, source.filter), *columns_among(source.ignore)}
    # Beside genes, "sample" is a library like "control"; beside sites, "plot" is one more label.
    of_species = label is not None and header_key(label) in map(header_key, names.SPECIES)
    label_keys = names.LABEL_KEYS - set(map(header_key, names.LIBRARY if of_species else []))
    if _are_coordinates(table):
        excluded |= {table.find("start"), table.find("end"), table.find("stop")}

    def allowed(name: str) -> bool:
        return (
            name in chosen if chosen else not names.is_annotation(name) and header_key(name) not in label_keys
        )

    candidates = [index for index, name in enumerate(table.names) if name not in excluded and allowed(name)]
    # Beside others, a column called reads is their total. N may be the northern site.
    totals = set() if chosen else {table.find(name) for name in names.COUNT if name != "n"}
    return [index for index in candidates if table.names[index] not in totals] or candidates


def _are_coordinates(table: Table) -> bool:
    """Whether start and end are a gene's, and not the libraries of an experiment's first and last day."""
    start, end = table.find("start"), table.find("end", "stop")
    if table.find("chr", "chrom", "chromosome", "seqnames", "strand") or not (start and end):
        return bool(start or end) and table.find(*names.LINEAGE, "chrom", "seqnames") is not None
    return not (table.parse(table.column(end)).values <= table.parse(table.column(start)).values).any()


def _read_block(table: Table, block: list[int], problems: Problems) -> tuple[list[str], np.ndarray]:
    """The columns of `block` that hold counts, and those counts with a row for each column.

    Columns are parsed together, since there may be a hundred thousand, and halved until a fault is cornered.
    """
    titles = [table.names[index] for index in block]
    nothing: tuple[list[str], np.ndarray] = [], np.empty((0, len(table)))
    if len(problems.found) >= MOST_PROBLEMS:
        return nothing
    if len(block) == 1:
        with problems.gathering():
            if (
                table.is_numeric(titles[0])
                or matches(table.text(titles[0]).values, NUMBER_WITH_UNIT).mean() > 0.5
            ):
                return titles, read_counts(table, titles[0])[np.newaxis]
        return nothing
    chunks = [chunk for index in block for chunk in table.columns[index].chunks]
    if len({chunk.type for chunk in chunks}) == 1 and not any(map(names.NORMALISED.search, titles)):
        values, unreadable, ambiguous = table.parse(pa.chunked_array([pa.concat_arrays(chunks)]), whole=True)
        if not any(
            fault is not None and fault.any() for fault in (unreadable, ambiguous)
        ) and not faulty_counts(values):
            matrix = values.reshape(len(block), -1)
            filled = ~np.isnan(matrix).all(axis=1)
            return [title for title, kept in zip(titles, filled, strict=True) if kept], matrix[filled]
    middle = len(block) // 2
    left, right = _read_block(table, block[:middle], problems), _read_block(table, block[middle:], problems)
    return left[0] + right[0], np.concatenate([left[1], right[1]])


def _read_gaps_as_zero(table: Table, gaps: list[tuple[str, int]], allowed: bool) -> None:
    """`gaps` has the number of empty cells in each column that has any."""
    cells, name = counted(sum(number for _, number in gaps), "cell"), gaps[0][0]
    if not allowed:
        remedy = (
            "no count, though other cells say 0. "
            f"Fill in the {cells} without one, or read them as 0 with missing: drop."
        )
        raise InputError(table.problem(name, np.isnan(table.numbers(name, whole=True)), remedy, show=False))
    table.notes.append(f"Read {cells} without a value as 0.")


def _check_names(table: Table, found: list[str], label: str | None) -> None:
    if not found:
        raise InputError(
            f"{table.where}: found no counts, and no columns library and species, "
            f"among {listing(table.names, 12)}. "
            "Name them, as in columns: {library: NAME, species: NAME, count: NAME}."
        )
    if table.has_header and (unnamed := [name for name in found if name in table.unnamed]):
        raise InputError(
            f"{table.where}: the counts in {quote(unnamed[0])} have no name. "
            "Give them one, or move the header a cell to the right if it has slipped over the row names."
        )
    used = {*found, label}
    if others := [name for name in table.names if name not in used]:
        table.notes.append(
            f"Left out the columns that hold no counts or are not asked for: {listing(others, 12)}."
        )
