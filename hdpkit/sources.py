"""Fingerprints of our own source, by which caches and pipeline steps notice that the code has changed."""

import hashlib
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent

# Cheaper than parsing by a factor of a hundred, which matters on every start of the pipeline.
IMPORT = re.compile(r"^ *from (hdpkit[\w.]*|\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _file(module: str) -> Path | None:
    stem = ROOT.joinpath(*module.split("."))
    candidates = (stem.with_suffix(".py"), stem / "__init__.pyi", stem / "__init__.py")
    return next((path for path in candidates if path.is_file()), None)


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's text and the modules that it imports from."""
    path = _file(module)
    if path is None:
        return b"", frozenset()
    text = path.read_text(encoding="utf-8")
    imported = set()
    for origin, names in IMPORT.findall(text):
        origin = module + origin.rstrip(".") if origin.startswith(".") else origin
        for name in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", names)):
            imported.add(f"{origin}.{name}" if _file(f"{origin}.{name}") else origin)
    return text.encode(), frozenset(imported)


@cache
def fingerprint(*modules: str) -> str:
    """A hash of the given modules and of all that they import from hdpkit, directly or not."""
    reached: set[str] = set()
    waiting = set(modules)
    while waiting:
        reached |= waiting
        waiting = {imported for module in waiting for imported in _read(module)[1]} - reached
    return hashlib.sha256(b"\0".join(_read(module)[0] for module in sorted(reached))).hexdigest()[:16]
