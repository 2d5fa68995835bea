"""Words, tables and figures become report.html, beside provenance.json."""

import base64
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hdpkit import __version__
from hdpkit.study.folder import Folder, read_json, write_json
from hdpkit.study.records import load_findings, load_narrative
from hdpkit.tables.write import display

MOST_ROWS = 60
LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "numba", "arviz-stats", "matplotlib", "snakemake")
TEMPLATES = Environment(
    loader=PackageLoader("hdpkit.study", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def run(folder: Folder) -> None:
    request, findings, narrative = folder.request("plot"), load_findings(folder), load_narrative(folder)
    ingested = folder.state / "ingested.json"
    notes = read_json(ingested) if ingested.exists() else {"understood": [], "checksums": {}}
    provenance = _provenance(folder, notes["checksums"])
    pictures = folder.state / "pictures"
    page = TEMPLATES.get_template("report.html.j2").render(
        title=request["title"],
        description=request["description"],
        narrative=narrative,
        figures=[
            (name, caption, base64.b64encode((pictures / f"{name}.png").read_bytes()).decode())
            for name, caption in read_json(pictures / "captions.json").items()
        ],
        tables=[
            (name, caption, display(findings.tables[name].head(MOST_ROWS)), len(findings.tables[name]))
            for name, caption in narrative.main_tables.items()
        ],
        table_names=list(findings.tables),
        understood=notes["understood"],
        diagnostics=findings.tables.get("diagnostics"),
        provenance=provenance,
    )
    with folder.publishing("provenance.json") as draft:
        write_json(draft, provenance)
    with folder.publishing("report.html") as draft:
        draft.write_text(page, encoding="utf-8")


def _provenance(folder: Folder, checksums: dict[str, str]) -> dict[str, Any]:
    requests = folder.requests()
    plot = requests["plot"]
    settings = {"kind": plot["kind"]}
    for stage in ("ingest", "fit", "predict"):
        settings |= requests.get(stage, {}).get("resolved", {})
    return {
        "study": plot["title"],
        "inputs": {path: {"sha256": checksum} for path, checksum in checksums.items()},
        "settings": settings | {"figures": plot["resolved"]},
        "seed": settings.get("seed"),
        "runs": {run["folder"]: run["labels"] for run in requests.get("compare", {}).get("runs", [])},
        "versions": _versions(),
        "source_fingerprints": {stage: request["code"] for stage, request in requests.items()},
    }


@cache
def _versions() -> dict[str, str]:
    return {"hdpkit": __version__, "python": platform.python_version()} | {
        name: version(name) for name in LIBRARIES
    }
