"""The numbers behind a trace plot."""

import numpy as np
import pandas as pd


def trace_table(draws: dict[str, np.ndarray], points: int = 100) -> pd.DataFrame:
    """quantity, chain, draw and value at evenly spaced draws of arrays shaped chain, draw."""
    parts = []
    for quantity, values in draws.items():
        kept = np.linspace(0, values.shape[1] - 1, min(points, values.shape[1])).astype(int)
        chain, draw = (grid.ravel() for grid in np.meshgrid(range(len(values)), kept, indexing="ij"))
        columns = {"quantity": quantity, "chain": chain + 1, "draw": draw + 1, "value": values[chain, draw]}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
