"""What makes a stage out of date, and what a job does when the ground moves under it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hdpkit.errors import HdpkitError
from hdpkit.study import checksums
from hdpkit.study.config import parse_config, parse_studies
from hdpkit.study.folder import REQUESTS, Folder
from hdpkit.study.requests import issue, run_requests
from hdpkit.study.resources import estimate
from hdpkit.study.stages import ingest

STAGES = ["ingest", "fit", "predict", "plot"]
COUNTS = "library,species,count\nA,x,1\nA,y,2\nA,z,1\nB,x,1\nB,w,3\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text(COUNTS)
    Path("mine", REQUESTS).mkdir(parents=True)
    return Folder("mine")


def study(**keys):
    return parse_studies(
        parse_config({"studies": {"mine": {"kind": "species", "data": "counts.csv", **keys}}})
    )[0]["mine"]


def requests(**keys):
    mine = study(**keys)
    return run_requests(mine, mine.runs[0], checksums.checksum)


def ask(folder, **keys):
    for stage in STAGES:
        issue(folder, stage, requests(**keys), Path("settings.log"))


def changed(before, after):
    return [stage for stage in STAGES if before[stage]["key"] != after[stage]["key"]]


@pytest.mark.parametrize(
    ("edit", "first"),
    [
        ({"filter": {"library": "A"}}, 0),
        ({"seed": 2}, 1),
        ({"level": 0.9}, 2),
        ({"figures": {"width": 3}}, 3),
    ],
)
def test_an_edit_reaches_its_stage_and_the_later_ones(edit, first):
    assert changed(requests(), requests(**edit)) == STAGES[first:]


@pytest.mark.parametrize("large_bytes", [1, 10**9])
def test_an_input_replaced_with_the_same_size_and_date_is_noticed(monkeypatch, large_bytes):
    monkeypatch.setattr(checksums, "LARGE_BYTES", large_bytes)
    os.utime("counts.csv", (0, 0))
    before = requests()
    assert changed(before, requests()) == []
    Path("other.csv").write_text(COUNTS.replace("3", "4"))
    os.utime("other.csv", (0, 0))
    Path("other.csv").replace("counts.csv")
    assert changed(before, requests()) == STAGES


def test_an_input_that_changes_after_planning_is_refused(folder):
    ask(folder)
    Path("counts.csv").write_text(COUNTS.replace("3", "4"))
    with pytest.raises(HdpkitError, match="changed after the run began"):
        ingest.run(folder)
    assert not (folder.path / "data.parquet").exists()


def test_a_job_that_outlives_its_settings_publishes_nothing(folder):
    ask(folder)
    folder.request("fit")
    with (
        pytest.raises(HdpkitError, match="replaced while this job ran"),
        folder.publishing("posterior") as draft,
    ):
        draft.mkdir()
        issue(Folder("mine"), "fit", requests(seed=2), Path("settings.log"))
    assert not (folder.path / "posterior").exists()


def test_a_job_killed_as_it_writes_leaves_no_part_in_view(folder):
    code = """
import os
from hdpkit.study.folder import Folder
with Folder("mine").publishing("tables") as draft:
    draft.mkdir()
    (draft / "half.csv").write_text("library,")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert not (folder.path / "tables").exists()
    assert list(folder.path.rglob("half.csv"))
    folder.sweep()
    assert not list(folder.path.rglob("half.csv"))


def test_resources_grow_with_the_input_and_the_chains():
    small, long = estimate(study().runs[0], "fit"), estimate(study(min_ess=4000).runs[0], "fit")
    os.truncate("counts.csv", 10_000_000)
    for larger in (long, estimate(study().runs[0], "fit")):
        assert larger[0] > small[0]
        assert larger[1] > small[1]
