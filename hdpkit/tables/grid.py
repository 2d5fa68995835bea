"""Cells as a file holds them, before anything is known of their meaning."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdpkit.errors import InputError
from hdpkit.tables import limits
from hdpkit.tables.header import COLUMNS_SEEN, Header, Row, filled, is_remark
from hdpkit.tables.messages import counted

CELLS_IN_BATCH = 1_000_000


class Grid(NamedTuple):
    names: list[str]
    columns: list[pa.ChunkedArray]
    start: int
    """Number of rows above the data."""
    format: str
    delimiter: str = ""


def gather_columns(rows: Iterable[Row], header: Header, where: str) -> list[pa.ChunkedArray]:
    """Columns of text from the `rows` below the header, which need not be of one length."""
    width, rows, total, size = len(header.names), iter(rows), 0, 0
    chunks = []
    while batch := list(islice(rows, CELLS_IN_BATCH // width + 1)):
        for index, row in enumerate(batch):
            if len(row) == width:
                continue
            if len(row) < header.required or "".join(row[width:]).strip():
                if not is_remark(row) and len(filled(row)) > 1:
                    raise InputError(
                        f"{where}, row {header.start + total + index + 1}: {counted(len(row), 'cell')} where "
                        f"the table has {counted(width, 'column')}. "
                        "Add the missing cells, or put quotes around text that holds the separator."
                    )
                row = [" ".join(row)]
            batch[index] = [*row[:width], *[""] * (width - len(row))]
        total += len(batch)
        limits.refuse_large_table(total, width, where)
        cells = list(chain.from_iterable(batch))
        # A workbook stores a text once, however many cells show it.
        size += sum(map(len, cells))
        limits.refuse_above(limits.MAX_BYTES, size, "bytes of text", where)
        chunks.append(pa.array(cells, pa.string()))
    by_row = pa.chunked_array(chunks, pa.string()).combine_chunks()
    by_column = by_row.take(np.arange(total * width, dtype=np.int32).reshape(total, width).T.ravel())
    return [pa.chunked_array([by_column.slice(index * total, total)]) for index in range(width)]


def is_blank(column: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_string(column.type):
        return column.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()


def repeated_headers(names: list[str], columns: list[pa.ChunkedArray]) -> np.ndarray:
    """Positions of the rows that repeat the header, as they do where files were joined end to end."""
    if not all(pa.types.is_string(column.type) for column in columns) or not names[-1] or len(columns) < 2:
        return np.empty(0, np.int64)
    rows = pc.indices_nonzero(pc.equal(columns[-1], names[-1]).combine_chunks()).to_numpy().astype(np.int64)
    for name, column in zip(names[:COLUMNS_SEEN], columns, strict=False):
        if len(rows):
            rows = rows[pc.equal(column.take(rows), name).fill_null(False).to_numpy()]
    return rows


def rows_without_data(columns: list[pa.ChunkedArray]) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the empty rows, and of the remarks: comments, and notes set apart below the table."""
    if pa.types.is_string(columns[-1].type) and len(columns) > 1:
        # Blank text sorts before "!", and comparing is much quicker than trimming.
        alone = pc.indices_nonzero(pc.less(columns[-1], "!").fill_null(True)).to_numpy().astype(np.int64)
    else:
        alone = np.arange(len(columns[0]))
    for column in columns[1:]:
        if not len(alone):
            return alone, alone
        alone = alone[is_blank(column.take(alone))]
    first = columns[0].take(alone)
    empty = is_blank(first)
    if len(columns) == 1 or not pa.types.is_string(first.type):
        return alone[empty], alone[:0]
    at_end = alone == np.arange(len(columns[0]) - len(alone), len(columns[0]))
    below_gap = np.cumsum(empty & at_end) > 0
    marked = pc.match_substring_regex(first, r"^\s*(#|```|\x1a)").fill_null(False).to_numpy()
    return alone[empty], alone[~empty & (marked | below_gap)]
