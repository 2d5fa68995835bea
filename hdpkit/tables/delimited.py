"""Text with one row to a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.csv

from hdpkit.errors import InputError
from hdpkit.tables.files import as_utf8, count_lines
from hdpkit.tables.grid import Grid, gather_columns
from hdpkit.tables.header import REMARKS, Header, find_header, is_number
from hdpkit.tables.limits import MAX_COLUMNS, refuse_above, refuse_large_table
from hdpkit.tables.settings import TableSource

# In order of precedence: lineages in a tab-separated file hold semicolons, and decimals hold commas.
DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
ONE_NUMBER = re.compile(r"-?\d+,\d+|-?\d+|NA")
# Arrow spends 10 kB on each column, however short.
MOST_ARROW_COLUMNS = 20_000
MOST_REMARKS = 5000
SAMPLE_LINES = 400
SAMPLE_BYTES = 2_000_000
LONGEST_LINE = 100_000_000


def read_delimited(
    data: bytes, source: TableSource, known: Collection[str], ragged: bool, where: str
) -> Grid:
    data, encoding = as_utf8(data, source.encoding, where)
    lines = _first_lines(data, source.header_row or 0, where)
    if sum(line.count("\0") for line in lines) > sum(map(len, lines)) / 4:
        raise InputError(f"{where}: this is not a table. Save it as CSV, TSV, Excel (.xlsx) or Parquet.")
    refuse_above(
        MAX_COLUMNS, max((line.count(mark) for line in lines for mark in "\t,"), default=0), "columns", where
    )
    delimiter = _delimiter(lines)
    sample = [_split(line, delimiter) for line in lines]
    header = find_header(sample, known, source.header_row, where, delimiter)
    if ragged:
        header = header._replace(required=0)
    offset = sum(len(line.encode()) for line in lines[: header.start])
    height = count_lines(data, offset) + (len(data) > offset and not data.endswith((b"\n", b"\r")))
    refuse_large_table(height, len(header.names), where)

    columns = None
    padded_quotes = any(f'{delimiter} "' in line for line in lines)
    if delimiter != " " and not padded_quotes and len(header.names) <= MOST_ARROW_COLUMNS:
        columns = _read_regular(pa.py_buffer(data)[offset:], header, delimiter, height, max(map(len, lines)))
    if columns is None:
        columns = gather_columns(_rows(data, offset, delimiter, header.start, where), header, where)
    spelling = "" if encoding == "utf_8" else f" in {encoding}"
    return Grid(
        header.names, columns, header.start, f"{DELIMITERS[delimiter]}-separated text{spelling}", delimiter
    )


def _text(data: bytes, offset: int = 0) -> io.TextIOWrapper:
    stream = io.BytesIO(data)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8", newline="")


def _first_lines(data: bytes, header_row: int, where: str) -> list[str]:
    """The first rows as text. A spreadsheet's cell may hold a line break, so a row may span a few lines."""
    lines: list[str] = []
    text, size, remarks = _text(data), 0, 0
    while line := text.readline(LONGEST_LINE + 1):
        refuse_above(LONGEST_LINE, len(line), "characters in a line", where)
        if lines and _ends_inside_quotes(lines[-1]) and lines[-1].count("\n") < 5:
            lines[-1] += line
        elif len(lines) >= max(header_row, min(remarks, MOST_REMARKS)) + (
            SAMPLE_LINES if size < SAMPLE_BYTES else 12
        ):
            break
        else:
            lines.append(line)
            remarks += line.startswith(REMARKS)
        size += len(line)
    return lines


def _ends_inside_quotes(line: str) -> bool:
    opening = line.rfind('"')
    return line.count('"') % 2 == 1 and line[opening - 1 : opening] in "\t;," and not line.startswith("#")


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [line]


def _delimiter(lines: list[str]) -> str:
    """The separator that cuts most lines alike. `csv.Sniffer` gives up on featureCounts, mothur and AIRR."""
    lines = [line for line in lines if line.strip() and not line.startswith(REMARKS)][:60]
    if (
        lines
        and "," not in lines[0]
        and all(ONE_NUMBER.fullmatch(line.strip()) for line in lines[1:] or [""])
    ):
        return ";" if any("," in line for line in lines) else ","  # One column, perhaps with decimal commas.

    def evenness(delimiter: str) -> float:
        rows = [row for line in lines if len(row := _split(line, delimiter)) > 1]
        alike = max(Counter(map(len, rows)).values(), default=0)
        with_numbers = sum(any(map(is_number, row[:50])) for row in rows)
        if delimiter == " ":
            # Labels hold spaces, so a space separates only where nothing else does, and not a list of names.
            tabular = with_numbers + sum('" "' in line for line in lines)
            return min(alike, len(lines) / 4) if tabular >= len(lines) / 2 and " " in lines[0] else 0
        return len(rows) + (alike + with_numbers) / 4

    return max(DELIMITERS, key=evenness) if lines else ","


def _read_regular(
    body: pa.Buffer, header: Header, delimiter: str, height: int, line_length: int
) -> list[pa.ChunkedArray] | None:
    """The columns at Arrow's speed, or None unless every line is one whole row."""
    names = [str(index) for index in range(len(header.names))]
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(max(1 << 22, 2000 * line_length), 1 << 28)
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        # A quote that is never closed swallows the lines below it, and Arrow does not object.
        if len(table) == height:
            return table.columns
    return None


def _rows(data: bytes, offset: int, delimiter: str, start: int, where: str) -> Iterator[list[str]]:
    lines = map(str.strip, _text(data, offset)) if delimiter == " " else _text(data, offset)
    number = start
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            yield row
    except csv.Error:
        raise InputError(
            f'{where}, row {number + 1}: a quote (") is not closed where the cell ends.'
        ) from None
