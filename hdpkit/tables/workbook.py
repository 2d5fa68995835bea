"""Excel workbooks."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from hdpkit.errors import InputError
from hdpkit.tables import limits
from hdpkit.tables.grid import Grid, gather_columns
from hdpkit.tables.header import Row, filled, find_header, is_number
from hdpkit.tables.labels import header_key, matching
from hdpkit.tables.messages import listing, quote, suggest
from hdpkit.tables.settings import TableSource

SAMPLE_ROWS = 400
LAST_ROW = 1_048_576


def read_workbook(data: bytes, source: TableSource, known: Collection[str], where: str) -> Grid:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(limits.MAX_WORKBOOK_BYTES, size, "bytes in a workbook once unpacked", where)
    with warnings.catch_warnings(
        action="ignore"
    ):  # They concern styles and extensions, which we do not read.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        samples = {
            sheet.title: list(islice(_rows(sheet, where), SAMPLE_ROWS + (source.header_row or 0)))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" or source.sheet
        }
        title = _choose_sheet(samples, source.sheet, known, where)
        width = max(map(len, samples[title]), default=0)
        sample = [[*row, *[""] * (width - len(row))] for row in samples[title]]
        header = find_header(sample, known, source.header_row, where)._replace(required=0)
        # Cells to the right of the table belong to no named column.
        rows = (row[:width] for row in islice(_rows(book[title], where), header.start, None))
        columns = gather_columns(rows, header, where)
    return Grid(header.names, columns, header.start, f"an Excel workbook, sheet {quote(title)}")


def _rows(sheet: Any, where: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.refuse_above(LAST_ROW, number, "rows in a sheet", where)
        row = [_cell_text(value) for value in values]
        while row and not row[-1]:
            row.pop()
        yield row


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value))
        return repr(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def _choose_sheet(
    samples: dict[str, list[Row]], wanted: str | None, known: Collection[str], where: str
) -> str:
    titles = list(samples)
    if wanted is not None:
        if found := matching(wanted, titles):
            return found[0]
        raise InputError(f"{where}: no sheet {quote(wanted)}. {suggest(wanted, titles)}")
    signs_of_data = (
        lambda row: len(filled(row)) > 0,
        lambda row: len(filled(row)) > 1,
        lambda row: (
            any(map(is_number, row)) or len({header_key(cell) for cell in row}.intersection(known)) > 1
        ),
    )
    for sign in signs_of_data:
        titles = [title for title in titles if any(map(sign, samples[title]))] or titles
    if len(titles) > 1:
        raise InputError(f"{where}: the sheets {listing(titles)} all hold tables. Name one under sheet.")
    return titles[0]
