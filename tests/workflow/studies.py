"""Small studies for end-to-end runs."""

import re
import time

import numpy as np
import pandas as pd

QUICK_FIGURES = {"formats": ["png"], "dpi": 50}
SPECIES = {"kind": "species", "data": "counts.csv", "model": "hpy", "min_ess": 50, "additional": [50]}
DIRICHLET = {"family": "dirichlet", "concentration": 2}
PRIOR = {
    "kind": "prior",
    "sizes": [5, 5],
    "priors": {"A": {"root": DIRICHLET, "group": DIRICHLET}},
    "growth_to": 20,
}


def counts(libraries=("A", "B"), seed=0):
    rng = np.random.default_rng(seed)
    reads = [(library, f"gene{rank}") for library in libraries for rank in rng.zipf(1.4, 150)]
    table = pd.DataFrame(reads, columns=["library", "species"])
    return table.groupby(["library", "species"], sort=False).size().reset_index(name="count")


def jobs(output):
    """The stages that a run's output shows to have been started, by study."""
    started = {}
    for study, stage in re.findall(r"^ +log: results/(.+)/logs/(\w+)\.log$", output, re.MULTILINE):
        started.setdefault(study, []).append(stage)
    return started


def wait_until(condition, process):
    deadline = time.monotonic() + 900
    while not (value := condition()):
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
