"""Checksums of settings and files, and a memory for what is slow to work out on every start."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdpkit.atomic import replacing

MEMORY = Path(".snakemake", "hdpkit")
LARGE_BYTES = 20_000_000


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def remembered(question: Any, answer: Callable[[], Any]) -> Any:
    """`answer()`, or what it gave when last asked this `question`. Both are JSON values."""
    path = MEMORY / f"{digest(question)}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = answer()
    with suppress(OSError), replacing(path) as draft:
        draft.write_text(json.dumps(value))
    return value


def checksum(path: Path) -> str | None:
    """The SHA-256 of a file. None if it cannot be read, which ingest will explain."""

    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    try:
        if not path.is_file():
            return None
        status = path.stat()
        if status.st_size < LARGE_BYTES:
            return read()
        # Copying can set the time of modification to any date, but not the time of the inode's last change.
        identity = [
            str(path.resolve()),
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        ]
        return remembered(identity, read)
    except OSError:
        return None
