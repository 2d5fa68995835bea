import numpy as np
import pandas as pd
import pytest

from hdpkit.errors import InputError
from hdpkit.species.ingest.tidy import tidy_counts

FRAME = pd.DataFrame({"library": [10, 2, 2], "species": [" =a", "b", " =a"], "count": [1.0, 10**12, 3]})


def test_labels_come_back_unchanged():
    assert tidy_counts(FRAME).to_numpy().tolist() == [[2, " =a", 3], [2, "b", 10**12], [10, " =a", 1]]


def test_a_categorical_gives_the_order_of_its_libraries():
    frame = FRAME.assign(library=pd.Categorical(FRAME["library"], [10, 7, 2]))
    assert list(tidy_counts(frame)["library"].cat.categories) == [10, 2]


@pytest.mark.parametrize("largest", [5, 10**12])
def test_agrees_with_a_pandas_sort(largest):
    random = np.random.default_rng(0)
    pairs = random.permutation(20_000)
    frame = pd.DataFrame({"library": pairs % 3000, "species": (pairs // 2).astype(str)})
    frame["count"] = random.integers(1, largest, len(frame))
    assert (
        tidy_counts(frame).to_numpy().tolist()
        == frame.sort_values(["library", "species"]).to_numpy().tolist()
    )


def test_without_counts_each_row_is_a_read():
    assert tidy_counts(pd.DataFrame({"library": "A", "species": list("bab")}))["count"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.rename(columns={"count": "counts"}), 'Did you mean "counts"'),
        (FRAME.assign(count=[1, -1, 2]), "row 1: A count cannot be negative"),
        (FRAME.assign(count=[1, 0.5, 2]), "must be whole"),
        (FRAME.assign(count=[1, None, np.inf]), "must be a number"),
        (FRAME.assign(count=[0, 1, 2]), 'no reads in library "10"'),
        (FRAME.assign(species=["a", None, "b"]), "row 1: no label"),
        (FRAME.assign(species="a"), "rows 1 and 2: a species comes twice"),
        (FRAME[:0], "no rows"),
        ([1, 2], "DataFrame"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(InputError, match=message):
        tidy_counts(frame)
