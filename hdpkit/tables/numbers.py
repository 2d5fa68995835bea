"""Numbers as people and spreadsheets in different countries write them."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdpkit.tables.chunks import assemble, look_up
from hdpkit.tables.labels import encode_text

NO_LABEL = [
    *("", "#N/A", "#NULL!", "<NA>"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]", "'--"),
]
NO_VALUE = [*NO_LABEL, "NA", "N/A", "n/a", "NaN", "nan", "NULL", ".", "?"]
NO_NUMBER = [*NO_VALUE, "n.a.", "None", "-", "--", "–", "—", "Unknown", "Missing", "Not reported"]

LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,' \xa0\u202f]{0,40}([eE][-+]?\d+)?")
OTHER_MARK = {".": ",", ",": "."}


class Parsed(NamedTuple):
    values: np.ndarray
    """NaN where a cell is missing or unreadable."""
    unreadable: np.ndarray | None = None
    """Which cells are neither numbers nor missing."""
    ambiguous: np.ndarray | None = None
    """Which cells have one value with a decimal point and another with a decimal comma."""


def parse_numbers(
    column: pa.ChunkedArray, decimal: str | None, delimiter: str, whole: bool, missing: list[str]
) -> Parsed:
    """Read `column`, whose decimal mark is `decimal` if that is known. `whole` says that it holds counts."""
    quick = None if missing else _cast(column, decimal, delimiter, whole)
    if quick is not None:
        return Parsed(quick)
    coded = encode_text(column)
    text = pc.replace_substring(pc.utf8_normalize(coded.values, "NFKC"), "−", "-")
    absent = pc.is_in(pc.utf8_lower(text), pa.array([code.lower() for code in (*NO_NUMBER, *missing)]))
    text = pc.if_else(absent, None, text)
    point, comma = _read_with(".", text), _read_with(",", text)
    if not pa.types.is_string(column.type):
        decimal = "."
    decimal = decimal or _evident_mark(point, comma, delimiter, whole)
    values = comma if decimal == "," else point
    unreadable = np.isnan(values) & ~absent.to_numpy(zero_copy_only=False)
    ambiguous = (np.abs(point - comma) > 0) & (decimal is None)
    values[np.isin(values, _read_with(".", pa.array(missing, pa.string())))] = np.nan
    return Parsed(look_up(values, coded.codes), coded.where(unreadable), coded.where(ambiguous))


def _cast(column: pa.ChunkedArray, decimal: str | None, delimiter: str, whole: bool) -> np.ndarray | None:
    """Arrow's own reading, where that cannot be wrong."""
    if pa.types.is_float32(column.type):
        return None  # By way of its text, 1.1 stays 1.1 and does not become 1.100000024.
    is_text = pa.types.is_string(column.type)
    point_is_certain = not (whole or decimal == "," or (delimiter == ";" and decimal is None))
    chunks = column.chunks

    def cast(chunk: pa.Array) -> np.ndarray:
        if is_text:
            kind = pa.float64() if point_is_certain else pa.int64()
            try:
                chunk = chunk.cast(kind)
            except pa.ArrowInvalid:
                chunk = pc.if_else(pc.is_in(chunk, pa.array(["", "NA"])), None, chunk).cast(kind)
        return chunk.cast(pa.float64()).to_numpy(zero_copy_only=False)

    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cast(column[:1000].combine_chunks())  # A cast that fails is slow, so let it fail on a few.
        values = assemble(lambda index: cast(chunks[index]), chunks, np.float64)
        return None if np.isinf(values).any() else values
    return None


def _read_with(mark: str, text: pa.Array) -> np.ndarray:
    """Each text's value if `mark` is the decimal mark, and NaN if it then is no finite number."""
    separator = f"[{OTHER_MARK[mark]} '’]"
    digits = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+)"
    valid = pc.match_substring_regex(text, rf"^[-+]?({digits}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$")
    plain = pc.replace_substring_regex(pc.if_else(valid, text, None), separator, "")
    values = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _evident_mark(point: np.ndarray, comma: np.ndarray, delimiter: str, whole: bool) -> str | None:
    """The decimal mark, from the two readings of the distinct values; None if 1,234 leaves it open."""
    only_point = np.count_nonzero(np.isnan(comma) & ~np.isnan(point))
    only_comma = np.count_nonzero(np.isnan(point) & ~np.isnan(comma))
    if only_point or only_comma:
        return "." if only_point >= only_comma else ","
    with_comma, with_point = (np.abs(point) > np.abs(comma)).any(), (np.abs(point) < np.abs(comma)).any()
    # Thousands are grouped in every large number or in none, and small numbers stand bare beside them.
    bare = np.abs(point[point == comma])
    grouped = len(bare) > 0 and bare.max() < 1000
    if with_comma and not with_point:
        if delimiter == ";":
            return None if whole else ","
        return "." if grouped and (whole or delimiter == ",") else None
    if with_point and not with_comma:
        if grouped and whole and delimiter == ";":
            return ","
        return None if grouped and (whole or delimiter == ";") else "."
    return None
