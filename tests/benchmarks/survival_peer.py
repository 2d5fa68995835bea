"""The peer, run by PEER_PYTHON: a hierarchical piecewise-exponential model in PyMC, sampled by nutpie.

The log hazard of group g in bin k is a + walk_k + u_g + walk_gk + x'beta, non-centred, on 20 bins of equal
events. Without covariates the likelihood needs only the table of events and exposure. Prints one JSON value.

    python -m tests.benchmarks.survival_peer speed TABLE.csv [COVARIATE ...]
    python -m tests.benchmarks.survival_peer accuracy FIRST_SEED SEEDS
"""

import json
import sys
import time

import arviz
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from tests.benchmarks.survival_scenarios import SCENARIOS, score, simulate

BINS = 20


def time_in_bins(times, edges):
    return np.clip(np.asarray(times)[:, None] - edges[:-1], 0, np.diff(edges))


def binned(table, reach=0):
    """The bins' edges, and the model's data."""
    inner = np.quantile(table["time"][table["event"] == 1], np.arange(1, BINS) / BINS)
    edges = np.unique([0, *inner, max(table["time"].max(), reach)])
    group = pd.factorize(table["group"], sort=True)[0]
    events, exposure = np.zeros((2, group.max() + 1, len(edges) - 1))
    np.add.at(events, (group, np.searchsorted(edges[1:-1], table["time"])), table["event"])
    np.add.at(exposure, group, time_in_bins(table["time"], edges))
    return edges, {"events": events, "exposure": exposure, "crude": np.log([events.sum() / exposure.sum()])}


def compiled(table, covariates=()):
    edges, data = binned(table)
    groups, bins = data["events"].shape
    walk = np.tril(np.ones((bins, bins - 1)), -1)
    walk -= walk.mean(axis=0)
    with pm.Model() as model:
        events, exposure, crude = (pm.Data(name, values) for name, values in data.items())
        common = pm.HalfNormal("common_sd", 0.5) * pt.dot(walk, pm.Normal("common", shape=bins - 1))
        levels = pm.HalfNormal("level_sd", 1) * pm.ZeroSumNormal("levels", shape=groups)
        own = (
            pm.HalfNormal("own_sd", 0.25) * pt.dot(walk, pm.ZeroSumNormal("own", shape=(bins - 1, groups))).T
        )
        log_hazard = pm.Deterministic(
            "log_hazard", crude[0] + pm.Normal("a", 0, 2) + common + levels[:, None] + own
        )
        expected = (exposure * pt.exp(log_hazard)).sum()
        if covariates:
            values = table[list(covariates)].apply(lambda own: (own - own.mean()) / own.std()).to_numpy()
            beta, spent = pm.Normal("beta", 0, 2, shape=len(covariates)), time_in_bins(table["time"], edges)
            risk, expected = pt.exp(pt.dot(values, beta)), -pt.dot(table["event"].to_numpy() @ values, beta)
            for group, rows in enumerate(table.groupby("group").indices.values()):
                expected += pt.dot(pt.dot(spent[rows], pt.exp(log_hazard[group])), risk[rows])
        pm.Potential("likelihood", (events * log_hazard).sum() - expected)
    return nutpie.compile_pymc_model(model)


def sample(model, seed, chains=4, draws=1000, tune=500):
    options = {"cores": 1, "target_accept": 0.9, "progress_bar": False, "save_warmup": False}
    return nutpie.sample(model, chains=chains, draws=draws, tune=tune, seed=seed, **options)


def survival_draws(trace, edges, times):
    return np.exp(-np.exp(trace.posterior["log_hazard"].to_numpy()) @ time_in_bins(times, edges).T)


def speed(path, *covariates):
    """The least effective draws of S(t) at the events' quartiles, and the CPU seconds of sampling."""
    table = pd.read_csv(path)
    model, began = compiled(table, covariates), time.process_time()
    trace = sample(model, 1)
    seconds = time.process_time() - began
    draws = survival_draws(
        trace, binned(table)[0], np.quantile(table["time"][table["event"] == 1], [0.25, 0.5, 0.75])
    )
    return float(arviz.ess(arviz.convert_to_dataset(draws))["x"].min()), seconds


def accuracy(first_seed, seeds):
    """Each scenario's mean error and coverage."""
    models, results = {}, {}
    for name in SCENARIOS:
        scores = []
        for seed in range(int(first_seed), int(first_seed) + int(seeds)):
            table, times, truth = simulate(name, seed)
            edges, data = binned(table, times[-1])
            if len(truth) not in models:
                models[len(truth)] = compiled(table)
            trace = sample(models[len(truth)].with_data(**data), seed + 1, chains=1, tune=300)
            scores.append(score(survival_draws(trace, edges, times), times, truth))
        results[name] = np.mean(scores, axis=0).tolist()
    return results


if __name__ == "__main__":
    print(json.dumps({"speed": speed, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:])))
