"""A process that reads a job from each line of its input, and answers with null or what went wrong.

Its arguments name modules to import while it waits for the first.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from importlib import import_module
from queue import SimpleQueue

from hdpkit.errors import HdpkitError
from hdpkit.mcmc.execution_context import execution
from hdpkit.study.folder import Folder

logger = logging.getLogger("hdpkit")


def perform(stage: str, folder: str, log: str, threads: int, checkpoint_seconds: float) -> str | None:
    began, run = time.perf_counter(), Folder(folder)
    try:
        logging.basicConfig(filename=log, encoding="utf-8", format="%(asctime)s %(message)s", force=True)
        logger.info("%s began, on up to %d threads", stage, threads)
        run.withdraw("predict" if stage == "compare" else stage)
        run.sweep()
        with execution(threads, checkpoint_seconds=checkpoint_seconds):
            import_module(f"hdpkit.study.stages.{stage}").run(run)
    except HdpkitError as error:
        logger.error("%s", error)
        return str(error)
    except Exception as error:
        logger.exception("%s failed", stage)
        if isinstance(error, OSError):
            return f"{error}. See that {folder} can be written and its disk has room, and run again."
        if isinstance(error, MemoryError):
            return "Memory ran out. Allow the job more, or use less data."
        return f"A fault in hdpkit: {error!r}. Please report it, with {log}."
    logger.info("%s finished in %.2f s", stage, time.perf_counter() - began)
    return None


def main() -> None:
    replies = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    logger.setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a log that cannot be written must not bury the job's own message
    jobs: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            jobs.put(line)
        os._exit(0)  # the pipeline has ended or was killed, and no job may outlive it

    threading.Thread(target=listen, daemon=True).start()
    for module in sys.argv[1:]:
        import_module(module)
    while True:
        os.write(replies, json.dumps(perform(**json.loads(jobs.get()))).encode() + b"\n")


if __name__ == "__main__":
    main()
