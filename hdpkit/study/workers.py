"""The processes in which stages run. They serve job after job, since imports take longer than most stages."""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

INTERPRETER = sys.executable
ENVIRONMENT = {
    # Sums in linear algebra depend on the number of threads, and results must not.
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
    ),
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
}

_idle: list[subprocess.Popen[bytes]] = []


def _start() -> subprocess.Popen[bytes]:
    command = [INTERPRETER, "-P", "-m", "hdpkit.study.worker"]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | ENVIRONMENT
    )


def perform(**job: Any) -> str | None:
    """Run a job of `hdpkit.study.worker` and wait for it. Returns what went wrong, if anything."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _start()
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        os.write(worker.stdin.fileno(), json.dumps(job).encode() + b"\n")
    if reply := worker.stdout.readline():
        _idle.append(worker)
        return json.loads(reply)
    worker.communicate()
    return (
        f"The job was stopped from outside (status {worker.returncode}), "
        "as happens when memory or time runs out. Run it again to resume."
    )


@atexit.register
def _dismiss() -> None:
    for worker in _idle:
        worker.communicate()
