"""Memory and time to ask of a cluster, from the size of the input and the length of the chains."""

import os

from hdpkit.study.config import Run

# Megabytes of memory and minutes: (whatever the input, for each megabyte of it as plain text).
MEMORY = {"prepare": (1500, 8), "ingest": (1000, 12), "fit": (1500, 40), "predict": (1200, 100)}
MINUTES = {"prepare": (10, 2), "ingest": (5, 0.02), "fit": (15, 5), "predict": (10, 1)}
MOST_MEMORY, MOST_MINUTES = 32_000, 240
LOCAL_MEMORY = 2000
PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".xlsx", ".parquet")


def input_megabytes(run: Run | None) -> float:
    """Roughly, as plain text."""
    files = [path for path in run.files() if os.path.isfile(path)] if run else []
    return sum(path.stat().st_size / 1e6 * (6 if path.suffix.lower() in PACKED else 1) for path in files)


def estimate(run: Run | None, stage: str) -> tuple[int, int]:
    """Megabytes and minutes for a first attempt. Retries double them, and a fit resumes."""
    if run is None or stage not in MEMORY:
        return 1000, 10
    size = input_megabytes(run)
    model = run.settings.get("fit")
    length = max(1, model.min_ess / 400) if model and stage in ("fit", "predict") else 1
    (memory, memory_rate), (minutes, minutes_rate) = MEMORY[stage], MINUTES[stage]
    return (
        round(min(MOST_MEMORY, memory + 50 * (length - 1) + memory_rate * size * length)),
        round(min(MOST_MINUTES, minutes + length - 1 + minutes_rate * size * length)),
    )
