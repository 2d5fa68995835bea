"""Clusters whose variables each depend on the one before."""

import numpy as np
import pandas as pd


def chain_clusters(count, size, clusters=3, gap=2.0, seed=0):
    rng = np.random.default_rng(seed)
    means, labels = gap * rng.normal(size=(clusters, size)), np.arange(count) % clusters
    rows = rng.normal(size=(count, size))
    for column in range(1, size):
        rows[:, column] = 0.6 * rows[:, column - 1] + 0.8 * rows[:, column]
    return pd.DataFrame(rows + means[labels]).add_prefix("x").assign(label=labels)
