"""Labels: their cleaning, their order, and how a config's spelling finds them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PADDING = " \t\r\n\0\ufeff\u200b"
TRUTH = {"true": "true", "t": "true", "yes": "true", "y": "true", "on": "true"}
TRUTH |= {"false": "false", "f": "false", "no": "false", "n": "false", "off": "false"}


class Coded(NamedTuple):
    """A column as its distinct values, and for each row the position of its value."""

    codes: np.ndarray
    values: pa.Array

    def rename(self, values: pa.Array) -> "Coded":
        """Replace the values one for one, and merge those that become equal."""
        if values.equals(self.values):
            return self
        merged = values.dictionary_encode()
        return Coded(merged.indices.to_numpy()[self.codes], merged.dictionary)

    def among(self, values: Sequence[str]) -> np.ndarray:
        """Which rows hold one of `values`."""
        return self.spread(pc.is_in(self.values, pa.array(values, pa.string())))

    def spread(self, results: pa.Array) -> np.ndarray:
        """One result for each row, from one for each value."""
        return results.to_numpy(zero_copy_only=False)[self.codes]

    def categorical(self, missing: Sequence[str] = ("",)) -> pd.Categorical:
        """In natural order, with NaN for `missing`."""
        labels = self.values.to_pylist()
        order = natural_order([label for label in labels if label not in missing])
        categories = pd.Index(order, dtype="str")
        return pd.Categorical.from_codes(categories.get_indexer(labels)[self.codes], categories)


def encode(column: pa.ChunkedArray) -> Coded:
    """The distinct values of `column`, as they are."""
    encoded = column.dictionary_encode(null_encoding="encode")
    if not len(encoded):
        return Coded(np.empty(0, np.int32), pa.array([], column.type))
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return Coded(codes, encoded.chunks[-1].dictionary)


def encode_text(column: pa.ChunkedArray) -> Coded:
    """The distinct values of `column` as text, less the differences that nobody can see."""
    coded = encode(column)
    text = coded.values.cast(pa.string()).fill_null("")
    if pc.all(pc.string_is_ascii(text)).as_py():
        return coded.rename(pc.ascii_trim(text, PADDING.encode("ascii", "ignore")))
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), r"\p{Zs}", " ")
    return coded.rename(pc.utf8_trim(text, PADDING))


def loose_spelling(values: pa.Array) -> pa.Array:
    """Equal for labels that a person would take for one."""
    folded = pc.utf8_lower(pc.utf8_normalize(values, "NFKC"))
    return pc.utf8_rtrim(pc.replace_substring_regex(folded, r"\s\s+|^(\d+)\.0$", r"\1 "), ". ")


def natural_order(labels: Sequence[Any]) -> list[Any]:
    """Sorted so that site2 comes before site10, and 0.25 before 0.5."""

    def key(label: Any) -> tuple[Any, ...]:
        text = str(label)
        if re.fullmatch(r"-?\d+(\.\d+)?", text):
            return 0, float(text), text
        parts = re.split(r"(\d+)", text.casefold())
        return 1, [float(part) if index % 2 else part for index, part in enumerate(parts)], text

    return sorted(labels, key=key)


def header_key(name: str) -> str:
    """Equal for `Overall survival`, `overall_survival` and `overall.survival`."""
    return re.sub(r"[\s_.#-]+", "", unicodedata.normalize("NFKC", name).casefold())


def matching(wanted: str, labels: Sequence[str]) -> list[str]:
    """The labels that a config means by `wanted`. YAML has turned 0.10 into 0.1, and `Yes` into true."""

    def meaning(label: str) -> float | str:
        folded = unicodedata.normalize("NFC", label).strip().casefold()
        return float(folded) if re.fullmatch(r"-?\d+(\.\d+)?", folded) else TRUTH.get(folded, folded)

    if wanted in labels:
        return [wanted]
    target = meaning(wanted)
    return [label for label in labels if meaning(label) == target]
