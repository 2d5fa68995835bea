"""What each stage of a run is asked to do.

A request is a file named by a hash of the stage's settings, its source code, and the request before it. The
first also holds the checksums of the input. So a stage is out of date exactly when its file does not exist,
whatever the time stamps say and whether or not Snakemake has any record of the last run.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hdpkit.study.checksums import digest
from hdpkit.study.config import Run, Study
from hdpkit.study.folder import REQUESTS, STATE, Folder, remove, write_json
from hdpkit.study.kinds import COMPARISON, code_fingerprint

Requests = dict[str, dict[str, Any]]


def run_requests(study: Study, run: Run, checksum: Callable[[Path], str | None]) -> Requests:
    contents: Requests = {
        stage: {"settings": given, "resolved": run.settings[stage].model_dump(mode="json")}
        for stage, given in run.given.items()
    }
    if "ingest" in contents:
        contents["ingest"]["checksums"] = {str(path): checksum(path) for path in run.files()}
    return _chain(run.kind, contents | {"plot": _plot(study, run.labels)})


def comparison_requests(study: Study, runs: list[tuple[Run, Requests]], problem: str | None) -> Requests:
    compared = [
        {"folder": run.name.partition("/")[2], "labels": run.labels, "key": requests["predict"]["key"]}
        for run, requests in runs
    ]
    return _chain(COMPARISON, {"compare": {"runs": compared, "problem": problem}, "plot": _plot(study, {})})


def _plot(study: Study, labels: dict[str, str]) -> dict[str, Any]:
    title = ", ".join([study.name, *(f"{key}: {label}" for key, label in labels.items())])
    return {
        "resolved": study.look.model_dump(mode="json"),
        "title": title,
        "description": study.common.description,
    }


def _chain(kind: str, contents: Requests) -> Requests:
    key = ""
    for stage, content in contents.items():
        content |= {"kind": kind, "code": code_fingerprint(kind, stage)}
        key = content["key"] = digest([key, content])
    return contents


def request_name(stage: str, request: dict[str, Any]) -> str:
    return f"{REQUESTS}/{stage}.{request['key']}.json"


def issue(folder: Folder, stage: str, requests: Requests, log: Path) -> None:
    """Withdraw what earlier settings made, and only then record the new ones."""
    request, stages = requests[stage], list(requests)
    place = stages.index(stage)
    if place == 0:
        folder.withdraw("prepare")
        folder.sweep()
        (folder.state / "claimed").touch()
        wanted = [folder.path / run["folder"] for run in request.get("runs", [])]
        for state in list(folder.path.glob(f"runs/*/{STATE}")):
            if state.parent not in wanted:
                _retire(Folder(state.parent))
    else:
        folder.withdraw(stage)
    for old in folder.path.glob(f"{REQUESTS}/[a-z]*"):
        if old.name.split(".")[0] not in stages[:place] and old.name != log.name:
            old.unlink()
    for saved in folder.state.glob("checkpoints/*"):
        if saved.name != requests.get("fit", {}).get("key"):
            remove(saved)
    write_json(folder.path / request_name(stage, request), request)
    log.write_text(f"Withdrew the results from {stage} on, and asked for {json.dumps(request)}\n")


def _retire(folder: Folder) -> None:
    """Remove a run that has left its study, but no file that the user put there."""
    folder.withdraw("prepare")
    folder.sweep()
    remove(folder.state)
    remove(folder.path / "logs")
    if not any(folder.path.iterdir()):
        folder.path.rmdir()
