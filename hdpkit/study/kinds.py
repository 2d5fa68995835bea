"""The kinds of study. A new kind needs its package and a line here."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from hdpkit.settings import Settings
from hdpkit.sources import fingerprint

KINDS = {
    "species": "hdpkit.species",
    "survival": "hdpkit.survival",
    "mixture": "hdpkit.mixture",
    "prior": "hdpkit.elicitation",
}
# A study that fans out is drawn and narrated like any other, by a kind that users do not name.
COMPARISON = "comparison"

# The export that holds each stage's keys.
GROUPS = {"ingest": "Input", "fit": "Model", "predict": "Outputs"}


def package(kind: str) -> Any:
    """The module that follows `hdpkit.kind.Kind`."""
    return import_module("hdpkit.study.comparison" if kind == COMPARISON else KINDS[kind])


@cache
def groups(kind: str) -> dict[str, type[Settings]]:
    """The settings of each stage that this kind has."""
    exports = package(kind)
    return {stage: getattr(exports, name) for stage, name in GROUPS.items() if name in dir(exports)}


@cache
def code_fingerprint(kind: str, stage: str) -> str:
    """A hash of the source that a stage runs, found without importing it."""
    ours = [f"hdpkit.study.stages.{name}" for name in ((stage, "report") if stage == "plot" else (stage,))]
    if kind == COMPARISON:
        return fingerprint(*ours, "hdpkit.study.comparison")
    called = {
        "ingest": ("Input", "read_input", "prepare"),
        "fit": ("Model", "fit_study"),
        "predict": ("Outputs", "load", "tabulate", "narrate"),
        "plot": ("draw",),
    }[stage]
    stub = Path(package(kind).__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    exports = re.findall(r"^from (\.[\w.]+) import (\w+)", stub, re.MULTILINE)
    return fingerprint(*ours, *sorted({KINDS[kind] + module for module, name in exports if name in called}))
