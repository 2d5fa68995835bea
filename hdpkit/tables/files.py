"""A user's file as bytes or text, unpacked and within the limit of size."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hdpkit.errors import InputError
from hdpkit.tables import limits

HELD_UNMEASURED = 100_000_000
BLOCK = 1 << 22


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which reading `path` can fail into messages."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Paths are relative to {Path.cwd()}.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder. Under data, name the files in it.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise InputError(f"{path}: the compressed file is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    except MemoryError:
        raise InputError(f"{path}: too large for the memory that this job may use.") from None
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: this format needs {error.name}: pip install 'hdpkit[formats]'.") from None


def read_bytes(path: Path) -> bytes:
    with reading(path), path.open("rb") as raw:
        limits.refuse_above(limits.MAX_BYTES, path.stat().st_size, "bytes", str(path))
        stream = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
        if stream is raw and path.is_file():
            return raw.read()
        data = stream.read(HELD_UNMEASURED)
        # Measure the rest before holding it, so that a refusal takes no memory.
        size, lines = len(data), count_lines(data)
        while block := stream.read(BLOCK):
            size, lines = size + len(block), lines + count_lines(block)
            limits.refuse_above(limits.MAX_ROWS, lines, "rows", str(path))
            limits.refuse_above(limits.MAX_BYTES, size, "bytes once unpacked", str(path))
        if size > len(data):
            stream.seek(0)
            data = stream.read(size)
        return data


def count_lines(data: bytes, start: int = 0) -> int:
    """Line ends from `start` on, of whichever kind the text mostly has."""
    blocks = np.array_split(np.frombuffer(data, np.uint8)[start:], len(data) // BLOCK + 1)
    ends = [end for end in b"\n\r" if end in data]
    return max((sum(int(np.count_nonzero(block == end)) for block in blocks) for end in ends), default=0)


def as_utf8(data: bytes, encoding: str | None, where: str) -> tuple[bytes, str]:
    """`data` in UTF-8 without a byte-order mark, and the encoding that it had."""
    if encoding is None and data.isascii():
        return data, "utf_8"
    from charset_normalizer import from_bytes

    # What spreadsheets write. The library's own ranking takes some short UTF-8 for Windows-1252.
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    fitting = from_bytes(data, cp_isolation=candidates, threshold=float("inf"), preemptive_behaviour=False)
    match = min(fitting, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(
            f"{where}: not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as CSV UTF-8, or name its encoding under encoding."
        )
    return str(match).encode(), match.encoding
