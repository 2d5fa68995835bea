import pytest

from hdpkit.species.ingest.reading import read_input
from hdpkit.species.ingest.settings import Input


@pytest.fixture
def ingest(tmp_path, monkeypatch):
    """Read a study whose `content` is that of its one file, or a mapping of file name to content."""
    monkeypatch.chdir(tmp_path)

    def read(content, **keys):
        files = content if isinstance(content, dict) else {"counts.txt": content}
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_input(Input.parse({"data": list(files) if len(files) > 1 else next(iter(files))} | keys))

    return read


@pytest.fixture
def cells(ingest):
    return lambda content, **keys: list(ingest(content, **keys).table.itertuples(index=False, name=None))
