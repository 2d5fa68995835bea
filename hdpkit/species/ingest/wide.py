"""Tables with libraries along one side and species along the other."""

import numpy as np
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.long import column_for
from hdpkit.species.ingest.part import UNNAMED, Part, matches, read_counts, sum_repeats, without_summary_rows
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import Tally, consolidate, constant, faulty_counts, without_unused
from hdpkit.tables.labels import Coded, encode_text, header_key
from hdpkit.tables.messages import Problems, counted, listing, quote
from hdpkit.tables.missing import complete_rows
from hdpkit.tables.table import ROW_NAMES, Table

CELLS_IN_BLOCK = 4_000_000
MOST_PROBLEMS = 5
# With fewer species, one library could equal the sum of the others by chance.
FEWEST_FOR_TOTAL = 10


def read_wide(table: Table, source: Input) -> Part:
    _check_one_distance(table)
    label = _label_column(table, source)
    row_labels = table.spellings(label)
    # A spreadsheet's row of totals often has no label, or one that is not among the labels.
    totals = matches(row_labels.values, names.TOTAL_ROW)[row_labels.codes]
    if totals.any() and not totals.all():
        table.notes.append(f"Left out the totals in row {listing(table.rows[totals], show=str)}.")
        table = table.keep(~totals)
    table = table.keep(complete_rows(table, {label: table.text(label).among([""])}, source.missing == "drop"))
    row_labels = table.spellings(label)

    columns, rows, positions, counts = _read_cells(table, source, label)
    column_labels = encode_text(pa.chunked_array([[table.names[index] for index in columns]], pa.string()))
    in_rows = _species_in_rows(table, source, label, row_labels.values, column_labels.values)
    if len(column_labels.values) < len(columns) and source.duplicates != "sum":
        repeated = column_labels.values.filter(np.bincount(column_labels.codes) > 1).to_pylist()
        raise InputError(
            f"{table.where}: several columns are named {listing(repeated)}. Rename them, or set duplicates: sum."
        )
    one_a_row = Tally(constant(UNNAMED, len(table)), row_labels, np.ones(len(table)))
    sum_repeats(table, label, one_a_row, source.duplicates == "sum")
    if len(columns) == 1 and (not table.has_header or table.find(*names.COUNT)):
        column_labels = constant(UNNAMED, 1)

    by_row = Coded(row_labels.codes[rows], row_labels.values)
    by_column = Coded(column_labels.codes[positions], column_labels.values)
    tally = consolidate(Tally(by_column, by_row, counts) if in_rows else Tally(by_row, by_column, counts))
    table.notes.append(
        f"Each row is a {'species' if in_rows else 'library'}, named in {quote(label)}, and each column of "
        f"counts is a {'library' if in_rows else 'species'}."
    )
    return without_summary_rows(_without_pooled_library(tally, source, table.notes), table.notes)


def is_mothur(table: Table) -> bool:
    return all(map(table.find, ("label", "group"))) and table.find("numOtus", "numASVs") is not None


def _check_one_distance(table: Table) -> None:
    if not is_mothur(table):
        return
    if len(distances := table.text("label").values.to_pylist()) > 1:
        example = "0.03" if "0.03" in distances else distances[0]
        raise InputError(
            f"{table.where}: mothur clustered these reads at several distances, {listing(distances, 15)}. "
            f'Choose one, as in filter: {{label: "{example}"}}.'
        )


def _label_column(table: Table, source: Input) -> str:
    library = column_for(table, source, "library", names.LIBRARY)
    species = column_for(table, source, "species", names.SPECIES)
    if source.columns.library or source.layout == "species_in_columns":
        species = None
    if source.columns.species or source.layout == "species_in_rows":
        library = None
    first = table.names[0]
    named = species or library
    if named and (source.columns.species or source.columns.library or is_mothur(table)):
        return named
    # Row names that only number the rows give way to a column of labels beside them.
    if table.is_numeric(first) and first != named:
        text = (
            name
            for name in table.names[:1000]
            if not table.is_numeric(name) and _identifies_rows(table, name)
        )
        return named or (
            first if _identifies_rows(table, first) and not _counts_rows(table, first) else next(text, first)
        )
    return (
        first if not named or _identifies_rows(table, first) and not _identifies_rows(table, named) else named
    )


def _identifies_rows(table: Table, name: str) -> bool:
    return len(table.text(name).values) == len(table)


def _counts_rows(table: Table, name: str) -> bool:
    return name == ROW_NAMES and bool((np.diff(table.parse(table.column(name)).values) == 1).all())


def _read_cells(
    table: Table, source: Input, label: str
) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
    """The columns that hold counts; and for each cell to keep its row, its place among them, and its count."""
    ignored = {table.find(name) for name in source.ignore}
    chosen = {table.find(name) for name in source.libraries or []} - {None}
    candidates = [
        index
        for index, name in enumerate(table.names)
        if name != label
        and name not in ignored
        and (name in chosen if chosen else not _is_annotation(name, source))
    ]
    # Summary rows are kept even when zero, since they then say that every read was assigned.
    labels = table.text(label)
    summaries = matches(labels.values, names.UNASSIGNED_ROW)[labels.codes]
    problems, columns, cells = Problems(), [], []
    first_gap, zeros, gaps = None, False, 0
    step = CELLS_IN_BLOCK // len(table) + 1
    for start in range(0, len(candidates), step):
        block, matrix = _read_block(table, candidates[start : start + step], problems)
        absent = np.isnan(matrix)
        gaps, zeros = gaps + int(absent.sum()), zeros or bool((matrix == 0).any())
        if first_gap is None and absent.any():
            place = int(absent.any(axis=1).argmax())
            first_gap = table.names[block[place]], absent[place]
        places, rows = np.nonzero((matrix > 0) | (summaries & ~absent))
        cells.append((rows.astype(np.int32), (places + len(columns)).astype(np.int32), matrix[places, rows]))
        columns += block
    if first_gap and zeros and source.missing != "drop":
        remedy = f"no count, though other cells say 0 ({counted(gaps, 'such cell')}). Fill in, or read them as 0 with missing: drop."
        problems.add(table.problem(*first_gap, remedy, show=False))
    elif first_gap:
        table.notes.append(f"Read {counted(gaps, 'cell')} without a value as 0.")
    problems.raise_any()
    if not columns:
        raise InputError(
            f"{table.where}: found no counts, and no columns library and species, among {listing(table.names, 12)}. "
            "Name them, as in columns: {library: NAME, species: NAME, count: NAME}."
        )
    used = {table.names[index] for index in columns} | {label}
    if others := [name for name in table.names if name not in used]:
        table.notes.append(
            f"Left out the columns that hold no counts or are not asked for: {listing(others, 12)}."
        )
    rows, places, counts = (np.concatenate(values) for values in zip(*cells, strict=True))
    return columns, rows, places, counts


def _is_annotation(name: str, source: Input) -> bool:
    key = header_key(name)
    return (
        bool(names.ANNOTATION.fullmatch(key))
        or key in names.LABEL_KEYS
        or key in map(header_key, source.filter)
    )


def _read_block(table: Table, block: list[int], problems: Problems) -> tuple[list[int], np.ndarray]:
    """The columns of `block` that hold counts, and those counts with a row for each column.

    Columns are parsed together, since there may be a hundred thousand, and halved until a fault is cornered.
    """
    nothing: tuple[list[int], np.ndarray] = [], np.empty((0, len(table)))
    if len(problems.found) >= MOST_PROBLEMS:
        return nothing
    if len(block) == 1:
        name = table.names[block[0]]
        with problems.gathering():
            if table.is_numeric(name):
                return block, read_counts(table, name)[np.newaxis]
        return nothing
    chunks = [chunk for index in block for chunk in table.columns[index].chunks]
    if len({chunk.type for chunk in chunks}) == 1 and not any(
        names.NORMALISED.search(table.names[i]) for i in block
    ):
        values, *faults = table.parse(pa.chunked_array([pa.concat_arrays(chunks)]), whole=True)
        if not any(np.any(fault) for fault in faults) and not faulty_counts(values):
            matrix = values.reshape(len(block), -1)
            filled = ~np.isnan(matrix).all(axis=1)
            return np.compress(filled, block).tolist(), matrix[filled]
    left, right = (
        _read_block(table, half, problems) for half in (block[: len(block) // 2], block[len(block) // 2 :])
    )
    return left[0] + right[0], np.concatenate([left[1], right[1]])


def _species_in_rows(table: Table, source: Input, label: str, rows: pa.Array, columns: pa.Array) -> bool:
    if source.layout:
        return source.layout == "species_in_rows"
    if source.columns.species or source.columns.library:
        return bool(source.columns.species)
    if not table.has_header:
        return _check_headless(table, rows, len(columns))
    if label in map(table.find, names.LIBRARY):
        return False
    if label in map(table.find, names.SPECIES) or table.find(*names.LINEAGE) or len(columns) == 1:
        return True

    def looks_like_species(side: pa.Array, other: pa.Array) -> bool:
        library_like = matches(side, names.LIBRARY_LABEL)
        binomials = (matches(side, names.BINOMIAL) & ~library_like).mean() > 0.5 and len(side) > max(
            10, 2 * len(other)
        )
        return bool(
            binomials
            or matches(side, names.SPECIES_LABEL).mean() > 0.5
            or matches(side, names.UNASSIGNED_ROW).any()
            or matches(other, names.LIBRARY_LABEL).mean() > 0.5
        )

    in_rows = looks_like_species(rows, columns)
    if in_rows != looks_like_species(columns, rows):
        return in_rows
    raise InputError(
        f"{table.where}: are the species the rows ({listing(rows[:4].to_pylist(), 4)}, ...) or the columns "
        f"({listing(columns[:4].to_pylist(), 4)}, ...)? Set layout to species_in_rows or species_in_columns."
    )


def _check_headless(table: Table, rows: pa.Array, columns: int) -> bool:
    if columns > 1 and "N_noFeature" in rows.to_pylist():
        raise InputError(
            f"{table.where}: STAR counts one library three times: unstranded, forward and reverse, in columns 2, 3 "
            "and 4. Choose one, as in columns: {count: column 2}."
        )
    if columns > 1 and not matches(rows, names.UNASSIGNED_ROW).any():
        raise InputError(
            f"{table.where}: the first row looks like counts. If it names the columns, set header_row: "
            f"{table.rows[0]}. If not, set layout to species_in_rows or species_in_columns."
        )
    return True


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
