import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from hdpkit.mcmc import ConvergenceError, execution
from hdpkit.mcmc.chains import run_chains
from hdpkit.mcmc.diagnostics import shortfall
from hdpkit.settings import Sampling


class State(NamedTuple):
    position: np.ndarray
    steps: int


class Autoregression:
    block_draws, warmup_blocks = 50, 2

    def __init__(self, memory, dies_at=None):
        self.memory, self.dies_at = memory, dies_at

    def start(self, rng):
        return State(rng.standard_normal(1), 0)

    def advance(self, state, rng, block):
        if block == self.dies_at:
            raise KeyboardInterrupt
        path = [state.position[0]]
        for noise in rng.standard_normal(self.block_draws) * np.sqrt(1 - self.memory**2):
            path.append(self.memory * path[-1] + noise)
        return State(np.array(path[-1:]), state.steps + 1), {"x": np.array(path[1:]), "fixed": np.ones(50)}

    def watch(self, draws):
        return draws


def test_slow_chains_run_longer_until_the_rule_is_met():
    quick, slow = (run_chains(Autoregression(memory), Sampling()) for memory in (0.0, 0.9))
    assert slow.draws["x"].shape[1] > 5 * quick.draws["x"].shape[1]
    (row,) = slow.diagnostics.itertuples()
    assert row.quantity == "x"
    assert min(row.ess_bulk, row.ess_tail) >= 400
    assert row.rhat <= 1.01


def test_the_seed_alone_decides_the_draws():
    def draws(threads, seed):
        with execution(threads):
            return run_chains(Autoregression(0.5), Sampling(seed=seed)).draws["x"].tolist()

    assert draws(1, 1) == draws(3, 1) != draws(1, 2)


def test_an_unconverged_run_names_the_quantity_and_keeps_its_draws():
    with pytest.raises(ConvergenceError, match="x has R-hat") as caught:
        run_chains(Autoregression(0.9999), Sampling(max_draws=300))
    assert caught.value.posterior.draws["x"].shape == (4, 300)


@pytest.mark.parametrize("dies_at", [1, 12])
def test_a_killed_run_resumes_to_the_same_draws(dies_at, tmp_path, caplog):
    with execution(1, tmp_path, 0), pytest.raises(KeyboardInterrupt):
        run_chains(Autoregression(0.9, dies_at), Sampling())
    with execution(1, tmp_path, 0), caplog.at_level(logging.INFO, "hdpkit"):
        resumed = run_chains(Autoregression(0.9), Sampling())
    assert "resumed" in caplog.text
    assert resumed.draws["x"].tolist() == run_chains(Autoregression(0.9), Sampling()).draws["x"].tolist()


@pytest.mark.parametrize(
    ("rhats", "converged"),
    [([1.015], False), ([1.015] + [1.0] * 19, True), ([1.015] * 2 + [1.0] * 18, False), ([np.nan], False)],
)
def test_one_r_hat_in_twenty_may_stray(rhats, converged):
    diagnostics = pd.DataFrame({"rhat": rhats, "ess_bulk": 500.0, "ess_tail": 500.0})
    assert (shortfall(diagnostics, 400) <= 1).all() == converged
