from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdpkit import survival
from hdpkit.mcmc import execution

EXAMPLES = Path(__file__).parents[2] / "workflow" / "examples"


@pytest.fixture(autouse=True)
def one_thread():
    with execution(threads=1):
        yield


@pytest.fixture(scope="session")
def lung():
    table = pd.read_csv(EXAMPLES / "lung.csv").dropna().rename(columns={"centre": "group"})
    return table.assign(event=(table.pop("status") == "dead").astype(int))


@pytest.fixture(scope="session")
def trial():
    """Three centres with exponential lifetimes.

    The drug halves the hazard, and older subjects get it more often.
    """
    rng = np.random.default_rng(2)
    centre = np.arange(900) % 3
    age = rng.normal(55 + 5 * centre, 10)
    treated = rng.random(900) < np.where(age > 60, 0.7, 0.3)
    untreated_rate = np.array([0.5, 1.0, 0.7])[centre] * np.exp(0.06 * (age - 60))
    time, censoring = rng.exponential(1 / untreated_rate) * (1 + treated), rng.uniform(0, 5, 900)
    columns = {
        "time": np.minimum(time, censoring),
        "event": time < censoring,
        "group": np.array(["site2", "site10", "site1"])[centre],
        "treatment": np.where(treated, "drug", "placebo"),
    }
    return pd.DataFrame(columns).assign(age=age, untreated_rate=untreated_rate)


@pytest.fixture(scope="session")
def trial_fit(trial):
    return survival.fit(trial, covariates=["age"], reference={"treatment": "placebo"}, min_ess=100)
