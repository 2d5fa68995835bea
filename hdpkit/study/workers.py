"""The processes in which stages run. They serve job after job, since imports take longer than most stages."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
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

DRAWING_STAGES = ("compare", "plot", "report")
DRAWING_MODULES = (
    "hdpkit.study.stages.plot",
    "hdpkit.study.stages.report",
    "matplotlib.backends.backend_pdf",
)


class Workers:
    """With a core to spare, drawing has workers of its own, and the first imports while the fit runs."""

    def __init__(self, spare_core: bool) -> None:
        self.computing: list[subprocess.Popen[bytes]] = []
        self.drawing = [] if spare_core else self.computing
        self.drawing_wanted = threading.Semaphore(spare_core)
        atexit.register(self.dismiss)

    def perform(self, stage: str, **job: Any) -> str | None:
        """Run a job of `hdpkit.study.worker` and wait for it. Returns what went wrong, if anything."""
        if self.drawing_wanted.acquire(blocking=False):
            self.drawing.append(_start(*DRAWING_MODULES))
        idle = self.drawing if stage in DRAWING_STAGES else self.computing
        try:
            worker = idle.pop()
        except IndexError:
            worker = _start()
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            os.write(worker.stdin.fileno(), json.dumps({"stage": stage, **job}).encode() + b"\n")
        if reply := worker.stdout.readline():
            idle.append(worker)
            return json.loads(reply)
        worker.communicate()
        if worker.returncode == -signal.SIGINT:
            return "The job was interrupted. Run it again to resume."
        return (
            f"The job's process ended early (status {worker.returncode}), "
            "as happens when memory or time runs out. Run it again to resume."
        )

    def dismiss(self) -> None:
        for worker in {*self.computing, *self.drawing}:
            worker.communicate()


def _start(*modules: str) -> subprocess.Popen[bytes]:
    command = [INTERPRETER, "-P", "-m", "hdpkit.study.worker", *modules]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | ENVIRONMENT
    )
