import json

import numpy as np
import pandas as pd
import pytest

from hdpkit.atomic import replacing
from hdpkit.errors import InputError
from hdpkit.mcmc import Posterior, store

DRAWS = {
    "x": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "k": np.ones((2, 3), int),
    "none": np.ones((2, 3, 0)),
}
SIDE = store.Stored("toy", Posterior(DRAWS, pd.DataFrame({"quantity": ["x"], "rhat": [1.0]})))
FIT = store.Stored(
    "toy",
    SIDE.posterior,
    {"seed": 1},
    {"data": pd.DataFrame({"a": ["NA"]})},
    {"grid": np.eye(3)},
    {"side": SIDE},
)


def test_a_fit_comes_back_whole(tmp_path):
    for _ in range(2):
        store.save(tmp_path / "fit", FIT)
    opened = store.load(tmp_path / "fit", "toy")
    for name, values in DRAWS.items():
        np.testing.assert_array_equal(opened.parts["side"].posterior.draws[name], values, strict=True)
    np.testing.assert_array_equal(opened.arrays["grid"], np.eye(3))
    assert (opened.facts, opened.tables["data"]["a"].item()) == ({"seed": 1}, "NA")


def test_saving_never_replaces_other_files(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a stored fit"):
        store.save(tmp_path, FIT)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_the_wrong_folder_kind_or_version_is_explained(tmp_path):
    with pytest.raises(InputError, match="not a stored fit"):
        store.load(tmp_path, "toy")
    store.save(tmp_path, FIT)
    with pytest.raises(InputError, match="holds a toy fit"):
        store.load(tmp_path, "species")
    (tmp_path / "fit.json").write_text(json.dumps({"format_version": store.FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade hdpkit"):
        store.load(tmp_path, "toy")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "table").write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(tmp_path / "table") as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"table": "old"}
