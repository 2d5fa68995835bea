"""Finding the row of column names among titles, comments and notes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from hdpkit.errors import InputError
from hdpkit.tables.labels import PADDING, header_key
from hdpkit.tables.numbers import LOOKS_NUMERIC, NO_NUMBER

Row = Sequence[str]
REMARKS = ("#", "```", "sep=")
# Further columns say nothing more about where a table starts.
COLUMNS_SEEN = 300


class Header(NamedTuple):
    names: list[str]
    """One for each column; empty where the file gives none."""
    start: int
    """Number of rows above the first row of data."""
    required: int
    """Fewest cells in a row. A shorter one has lost a cell, so the others may stand in the wrong columns."""


def filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row[:COLUMNS_SEEN]) if cell.strip(PADDING)}


def is_number(cell: str) -> bool:
    return LOOKS_NUMERIC.fullmatch(cell.strip()) is not None


def is_remark(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith(REMARKS)


def find_header(
    rows: Sequence[Row], known: Collection[str], header_row: int | None, where: str, delimiter: str = ""
) -> Header:
    """The header among a table's first `rows`. `known` holds the keys of names that are likely in it."""
    sizes = [len(filled(row)) for row in rows]
    occupied = [index for index, size in enumerate(sizes) if size]
    if not occupied:
        raise InputError(f"{where}: the file is empty.")
    plain = [index for index in occupied if not is_remark(rows[index])] or occupied
    body = [rows[index] for index in plain if sizes[index] > 1] or [rows[plain[-1]]]
    body = body[len(body) // 2 :]
    if header_row is None:
        position = _locate(rows, plain, body, known)
    elif header_row <= len(rows):
        position = header_row - 1 if header_row else None
    else:
        raise InputError(f"{where}: header_row is {header_row}, but the file has {len(rows)} rows.")

    width = Counter(map(len, body)).most_common(1)[0][0]
    if position is None:
        return Header([""] * width, _first_full_row(rows, plain, body), width)
    names = [cell.strip(PADDING + "\xa0") for cell in rows[position]]
    below = [rows[index] for index in plain if index > position and sizes[index] > 1]
    if not any(names):
        raise InputError(f"{where}: header_row is {header_row}, but that row is empty.")
    if _has_row_names(names, below, delimiter):
        names.insert(0, "")
    # People leave off the last cells of a row where those are usually empty, as remarks are.
    lengths = sorted(next(size for size in range(len(row), 0, -1) if row[size - 1]) for row in below)
    return Header(names, position + 1, min(len(names), lengths[len(lengths) // 2]) if lengths else 0)


def _has_row_names(names: list[str], below: list[Row], delimiter: str) -> bool:
    """R writes no name above its row names, which leaves the header one cell short."""
    if not below or any(len(row) != len(names) + 1 for row in below):
        return False
    # So does a separator after each row, but then the cell to spare is empty.
    if not any(cell.strip() for row in below for cell in row[len(names) - (not names[-1]) :]):
        return False
    # And so do decimal commas without quotes, which must not pass.
    labels = [row[0] for row in below]
    if delimiter == "," and all(label.isdecimal() for label in labels):
        return labels == [str(number + 1) for number in range(len(labels))]
    return delimiter != "," or len(set(labels)) == len(labels)


def _usual(columns: list[set[int]]) -> set[int]:
    """The columns that are in most of the sets."""
    tally = Counter(column for group in columns for column in group)
    return {column for column, times in tally.items() if 2 * times > len(columns)}


def _first_full_row(rows: Sequence[Row], plain: list[int], body: list[Row]) -> int:
    used = _usual([filled(row) for row in body])
    for place, index in enumerate(plain):
        cells = filled(rows[index])
        over_row_names = len(used) == 2 and cells == {max(used)}
        if (
            2 * len(cells) > len(used)
            or over_row_names
            or (cells <= used and _is_like_next(rows, plain[place : place + 2]))
        ):
            return index
    return plain[0]


def _locate(rows: Sequence[Row], plain: list[int], body: list[Row], known: Collection[str]) -> int | None:
    numeric = _usual([{column for column in filled(row) if is_number(row[column])} for row in body])

    def recognised(index: int) -> int:
        return len({header_key(cell) for cell in rows[index][:COLUMNS_SEEN]}.intersection(known))

    def is_data(index: int) -> bool:
        cells = [rows[index][column].strip() for column in sorted(numeric) if column < len(rows[index])]
        numbers = sum(map(is_number, cells))
        return numbers > 0 and 2 * (numbers + sum(cell in NO_NUMBER for cell in cells)) >= len(cells)

    first = _first_full_row(rows, plain, body)
    above_data = []
    for index in plain[plain.index(first) :][:30]:
        if is_data(index) and index != first and len(filled(rows[index])) >= len(filled(rows[first])):
            break
        above_data.append(index)
    best = max(above_data, key=recognised)
    # BIOM and QIIME start their header with #.
    above = rows[first - 1] if first else []
    marked = is_remark(above) and 2 * len(filled(above)) > len(filled(rows[first]))
    if recognised(best) >= 2:
        return best
    if marked and (recognised(first - 1) >= 2 or (is_data(first) and not recognised(first))):
        return first - 1
    if is_data(first):
        return first if recognised(first) or _numbers_are_names(rows[first], body) else None
    if numeric and not recognised(first) and _is_like_next(rows, plain[plain.index(first) :]):
        return None
    # Of the rows of text above numbers, the fullest: the others are export details or group names.
    if numeric and len(above_data) < 30:
        return max(
            above_data, key=lambda index: (len(filled(rows[index]) - {0}), not _gap_below(rows, index))
        )
    return first


def _is_like_next(rows: Sequence[Row], positions: list[int]) -> bool:
    """Whether the first row is labelled like the next, as gene1 is like gene2, and so is data with a slip."""
    stems = [re.sub(r"\d+", "0", rows[index][0]) for index in positions[:2]]
    return len(stems) == 2 and stems[0] == stems[1] and "0" in stems[0]


def _gap_below(rows: Sequence[Row], index: int) -> bool:
    return index + 1 < len(rows) and not filled(rows[index + 1])


def _numbers_are_names(row: Row, body: list[Row]) -> bool:
    """Whether a first row of numbers names the columns, as plots 1, 2, 3 or the years of a survey do."""
    if len(row) == len(body[-1]) - 1 or min(filled(row)) > min(filled(body[-1])):
        # Unless the table has no labels, and its first cell is merely missing.
        return not all(map(is_number, body[-1])) or len(row) > 2 or len(row) < len(body[-1])
    numbers = [int(cell) for cell in row if cell.strip().isdecimal() and len(cell) < 10]
    return len(numbers) >= max(3, len(row) - 1) and all(b - a == 1 for a, b in pairwise(numbers))
