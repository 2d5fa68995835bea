"""The one way from a file to a `Table`. The format is told from the content, never from the name."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from hdpkit.errors import InputError
from hdpkit.tables.delimited import read_delimited
from hdpkit.tables.files import read_bytes, reading
from hdpkit.tables.grid import Grid, is_blank, repeated_headers, rows_without_data
from hdpkit.tables.header import COLUMNS_SEEN, is_number
from hdpkit.tables.labels import header_key, natural_order
from hdpkit.tables.messages import counted, name_rows, quote
from hdpkit.tables.numbers import NO_NUMBER
from hdpkit.tables.settings import TableSource
from hdpkit.tables.table import ROW_NAMES, Table
from hdpkit.tables.typed import read_parquet, read_xport
from hdpkit.tables.workbook import read_workbook

SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|gesamt|summe):?", re.IGNORECASE)
MOST_SUMMARY_ROWS = 4
UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx without a password",
    b"\x89HDF": "an HDF5 file. If it is a BIOM table, run: biom convert -i FILE -o table.tsv --to-tsv",
    b'{"': "JSON. If it is a BIOM table, run: biom convert -i FILE -o table.tsv --to-tsv",
    b"X\n\0\0": "an R object. Write it out with write.csv",
    b"RDX": "an R workspace. Write the table out with write.csv",
    b"BZh9": "packed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
    b"%PDF": "a PDF document. Save the table as CSV",
}


def read_table(path: str | Path, source: TableSource, known: Iterable[str] = ()) -> Table:
    """The rows of a file that pass the filter. Column names that are `known` help to find the header."""
    return parse_table(read_bytes(Path(path)), Path(path), source, known)


def parse_table(data: bytes, path: Path, source: TableSource, known: Iterable[str] = ()) -> Table:
    """`read_table` for a file whose content is at hand."""
    with reading(path):
        grid = _read_grid(data, source, {header_key(name) for name in (*known, *source.filter)}, str(path))
        table = _rows_of_data(_named_columns(grid, source, str(path)))
        header = f", with the header in row {grid.start}" if grid.start > 1 else ""
        table.notes.insert(
            0,
            f"Read {path} as {grid.format}: {counted(len(table), 'row')} of "
            f"{counted(len(table.names), 'column')}{header if table.has_header else ', without a header'}.",
        )
        return table.filtered()


def _named_columns(grid: Grid, source: TableSource, where: str) -> Table:
    kept = [index for index, name in enumerate(grid.names) if name or not is_blank(grid.columns[index]).all()]
    if not kept:
        raise InputError(f"{where}: the file is empty.")
    has_header = any(grid.names)
    names = [grid.names[index] or f"column {index + 1}" for index in kept]
    if has_header and not grid.names[kept[0]]:
        names[0] = ROW_NAMES
    columns = [grid.columns[index] for index in kept]
    rows = np.arange(grid.start + 1, grid.start + 1 + len(columns[0]), dtype=np.int32)
    unnamed = frozenset(names) - set(grid.names)
    return Table(where, names, columns, rows, source, grid.delimiter, has_header, unnamed)


def _rows_of_data(table: Table) -> Table:
    wanted = np.ones(len(table), bool)
    if len(table):
        empty, remarks = rows_without_data(table.columns)
        headers = repeated_headers(
            ["" if name in table.unnamed else name for name in table.names], table.columns
        )
        wanted[empty] = wanted[remarks] = wanted[headers] = False
        for what, rows in (("remarks", remarks), ("repeated header", headers)):
            if len(rows):
                table.notes.append(f"Left out the {what} in {name_rows(table.rows[rows])}.")
    if not wanted.any():
        raise InputError(f"{table.where}: there are no rows of data below the header.")
    return _without_totals(table.keep(wanted))


def _without_totals(table: Table) -> Table:
    """Leave out the rows of sums or means with which a spreadsheet ends."""
    for _ in range(MOST_SUMMARY_ROWS):
        cells = [str(column[-1].as_py() or "").strip() for column in table.columns[:COLUMNS_SEEN]]
        words = [index for index, cell in enumerate(cells) if cell not in NO_NUMBER and not is_number(cell)]
        if len(table) < 2 or len(words) != 1 or not SUMMARY.fullmatch(cells[words[0]]):
            break
        column = table.columns[words[0]]
        if pc.index(column, column[-1]).as_py() < len(table) - 1:
            break  # It labels other rows too.
        table.notes.append(f"Left out row {table.rows[-1]}, {quote(cells[words[0]])}: it sums up the others.")
        table = replace(table, columns=[column[:-1] for column in table.columns], rows=table.rows[:-1])
    return table


def distinct_values(source: TableSource, column: str) -> list[str]:
    """The values that `column` takes in a study's files, within its filter and in natural order."""
    values: set[str] = set()
    for path in source.tables():
        table = read_table(path, source, [column])
        values.update(table.labels(table.require(column, "the runs of the study")).categories)
    return natural_order(list(values))


def _read_grid(data: bytes, source: TableSource, known: set[str], where: str) -> Grid:
    for signature, description in UNREAD_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{where}: this is {description}.")
    if not data.startswith((b"PK\x03\x04", b"PAR1\x15", b"HEADER RECORD*")):
        # mothur's rows end with their last OTU, and there are fewer at a wider distance.
        return read_delimited(data, source, known, data.startswith(b"label\tGroup\tnum"), where)
    try:
        if data.startswith(b"PK"):
            return read_workbook(data, source, known, where)
        return read_parquet(data, where) if data.startswith(b"PAR1") else read_xport(data, source.encoding)
    except (InputError, MemoryError, ModuleNotFoundError):
        raise
    except UnicodeDecodeError:
        raise InputError(
            f"{where}: its text is not UTF-8. For SAS on Windows, set encoding: cp1252."
        ) from None
    except Exception as error:  # The three libraries report a damaged file with a dozen types of error.
        raise InputError(
            f"{where}: not a whole .xlsx, Parquet or SAS transport file ({str(error)[:100]}). "
            "Copy it again, unpack it if it is an archive, or save it as CSV."
        ) from None
