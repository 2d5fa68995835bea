"""Each limit is lowered, so that a small file passes it. tests/benchmarks/ingest.py tries the real ones."""

import gzip
import tracemalloc

import pandas as pd
import pytest

from hdpkit.errors import InputError
from hdpkit.tables import files, limits
from hdpkit.tables.read import read_table
from hdpkit.tables.settings import TableSource

FRAME = pd.DataFrame({"label": ["x" * 500] * 100, "a": 1, "b": 2})
WRITERS = {"csv": FRAME.to_csv, "csv.gz": FRAME.to_csv, "parquet": FRAME.to_parquet, "xlsx": FRAME.to_excel}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("limit", "size"), [("MAX_BYTES", 20_000), ("MAX_ROWS", 99), ("MAX_COLUMNS", 2), ("MAX_CELLS", 299)]
)
def test_every_format_is_held_to_every_limit(tmp_path, monkeypatch, suffix, limit, size):
    WRITERS[suffix](tmp_path / f"t.{suffix}", index=False)
    monkeypatch.setattr(files, "HELD_UNMEASURED", 1000)
    assert len(read_table(tmp_path / f"t.{suffix}", TableSource())) == 100
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match=f"more than {size:,}"):
        read_table(tmp_path / f"t.{suffix}", TableSource())


def test_a_compressed_file_is_refused_without_being_held(tmp_path, monkeypatch):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"x" * 2_000_000) * 500)
    monkeypatch.setattr(files, "HELD_UNMEASURED", 1000)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="once unpacked"):
        files.read_bytes(tmp_path / "t.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000_000
