"""The tidy table of counts, from a DataFrame."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hdpkit.errors import InputError
from hdpkit.species.ingest.tally import (
    MAX_LIBRARIES,
    Tally,
    as_frame,
    consolidate,
    faulty_counts,
    repeated_rows,
    without_unused,
)
from hdpkit.tables.labels import Coded
from hdpkit.tables.limits import refuse_above
from hdpkit.tables.messages import Problems, listing, name_rows, quote, suggest


def tidy_counts(frame: pd.DataFrame) -> pd.DataFrame:
    """Check a table of `library`, `species` and `count`, and put it in the form in which it is fitted.

    Without `count`, each row is one read. The result has a row for each positive count. Libraries are in
    natural order, or in that of the frame's own categorical, and species in the order of their text. Labels
    keep their values and types.
    """
    _check_columns(frame)
    problems = Problems()

    def complain(column: str, faulty: np.ndarray, complaint: str) -> None:
        problems.add(f"counts, column {quote(column)}, {name_rows(frame.index[faulty])}: {complaint}")

    library, library_labels = _encode(frame["library"])
    species, species_labels = _encode(frame["species"])
    for column, coded in (("library", library), ("species", species)):
        if (coded.codes < 0).any():
            complain(
                column, coded.codes < 0, "no label. pandas reads NA as missing unless keep_default_na=False."
            )
    counts = None
    if "count" in frame:
        counts = pd.to_numeric(frame["count"], errors="coerce").to_numpy(float, na_value=np.nan)
        for faulty, remedy in [(np.isnan(counts), "Each count must be a number."), *faulty_counts(counts)]:
            if faulty.any():
                complain("count", faulty, remedy)
    problems.raise_any()

    given = Tally(without_unused(library), species, counts)
    refuse_above(MAX_LIBRARIES, len(given.library.values), "libraries", "counts")
    own_order = isinstance(frame["library"].dtype, pd.CategoricalDtype)
    tally = consolidate(given, given.library.values.to_pylist() if own_order else None)
    if counts is not None and len(tally.library.codes) < len(frame):
        complain(
            "species", repeated_rows(given), "a species comes twice in one library. Sum such rows first."
        )
    if empty := tally.library.values.filter(tally.reads() == 0).to_pylist():
        problems.add(f"counts: no reads in library {listing(empty)}. Leave it out.")
    problems.raise_any()

    tally = tally.keep(np.asarray(tally.counts) > 0)
    tally = tally._replace(species=without_unused(tally.species))
    return as_frame(
        tally,
        _original(tally.library, library, library_labels),
        _original(tally.species, species, species_labels),
    )


def _check_columns(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError("counts must be a pandas DataFrame with the columns library, species and count.")
    names = [str(name) for name in frame.columns]
    needed = ["library", "species"]
    # Another column of numbers may be the counts under a different name.
    if any(pd.api.types.is_numeric_dtype(kind) for name, kind in frame.dtypes.items() if name not in needed):
        needed.append("count")
    problems = Problems(
        f"counts: needs one column {quote(name)}. {suggest(name, names)}"
        for name in needed
        if names.count(name) != 1
    )
    if frame.empty:
        problems.add("counts: the table has no rows.")
    problems.raise_any()


def _encode(column: pd.Series) -> tuple[Coded, pd.Index]:
    """The labels as text, which sets their order as it does for a file, and as they were given."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, labels = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, labels = pd.factorize(column)
    text = labels.astype("str")
    if labels.dtype == object and not text.is_unique:
        raise InputError(f"counts, column {quote(column.name)}: a label comes both as a number and as text.")
    return Coded(codes, pa.table({"text": text})["text"].combine_chunks().cast(pa.string())), labels


def _original(result: Coded, given: Coded, labels: pd.Index) -> pd.Index | None:
    if pd.api.types.is_string_dtype(labels):
        return None
    return labels.take(pd.Index(given.values.to_pandas()).get_indexer(result.values.to_pandas()))
