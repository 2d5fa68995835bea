"""A run's folder: what is in it, and what must leave it when a stage runs again."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hdpkit.atomic import replacing
from hdpkit.errors import HdpkitError

# What passes between stages, and is of no use to a reader of the results.
STATE = ".pipeline"
REQUESTS = f"{STATE}/requests"
FAILURE = "FAILED.txt"

# In the order in which they are made.
PRODUCTS = {
    "prepare": ("prepared",),
    "ingest": ("data.parquet", f"{STATE}/ingested.json"),
    "fit": ("posterior", "unconverged"),
    "predict": ("tables", f"{STATE}/findings"),
    "plot": ("figures", f"{STATE}/pictures"),
    "report": ("report.html", "provenance.json"),
}


def is_replaced_by_runs(path: Path, study: Path) -> bool:
    """Whether running the study with this folder would move or remove `path`, or what it links to."""
    ours = {name for names in PRODUCTS.values() for name in names} | {STATE, FAILURE, "logs", "runs"}
    folder, places = study.resolve(), (path.resolve(), path.parent.resolve() / path.name)
    return any(folder in place.parents and place.relative_to(folder).parts[0] in ours for place in places)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def remove(path: Path) -> None:
    """A folder is renamed before it is emptied, so that a kill cannot leave half of it in place."""
    if path.is_dir() and not path.is_symlink():
        doomed = path.with_name(f".partial-{path.name}")
        shutil.rmtree(doomed, ignore_errors=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(path.rename(doomed), ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.state = self.path / STATE
        self._obeyed: set[Path] = set()

    def requests(self) -> dict[str, dict[str, Any]]:
        """What each stage was asked. Jobs never read the config, which may change as they wait."""
        return {
            path.name.split(".")[0]: read_json(path) for path in sorted(self.path.glob(f"{REQUESTS}/*.json"))
        }

    def request(self, stage: str) -> dict[str, Any]:
        for path in self.path.glob(f"{REQUESTS}/{stage}.*.json"):
            self._obeyed.add(path)
            return read_json(path)
        raise HdpkitError("The study's settings were replaced before this job began. Run it again.")

    @contextmanager
    def publishing(self, name: str) -> Iterator[Path]:
        """Make `name` whole or not at all, and only if what this job was asked still stands."""
        with replacing(self.path / name) as draft:
            yield draft
            if not all(path.exists() for path in self._obeyed):
                raise HdpkitError("The study's settings were replaced while this job ran. Run it again.")

    def withdraw(self, stage: str) -> None:
        """Remove all that `stage` and the later ones made, the most final first."""
        stages = list(PRODUCTS)
        for later in reversed(stages[stages.index(stage) :]):
            for name in PRODUCTS[later]:
                remove(self.path / name)

    def sweep(self) -> None:
        """Remove what failed and killed jobs left."""
        (self.path / FAILURE).unlink(missing_ok=True)
        for draft in (*self.path.glob(".partial-*"), *self.state.glob(".partial-*")):
            shutil.rmtree(draft, ignore_errors=True)

    def set_aside(self) -> Path | None:
        """In a folder that is new to the pipeline, move away the user's files whose names it needs."""
        paths = [self.path / name for names in (*PRODUCTS.values(), [FAILURE]) for name in names]
        taken = [path for path in paths if path.exists()]
        if not taken or (self.state / "claimed").exists():
            return None
        refuge = Path(tempfile.mkdtemp(prefix="earlier-", dir=self.path))
        for path in taken:
            path.rename(refuge / path.name)
        return refuge
