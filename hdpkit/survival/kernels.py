"""The classical kernels k(t, y), each given by its integral over t up to a lag t - y."""

from collections.abc import Callable

import numpy as np

from hdpkit.errors import InputError
from hdpkit.survival.grid import Grid, locations
from hdpkit.survival.settings import WITHOUT_WIDTH, Model

TABULATED_WIDTHS = 40


def dykstra_laud(lag: np.ndarray, width: np.ndarray) -> np.ndarray:
    """k = 1 from y on."""
    return np.maximum(lag, 0)


def ornstein_uhlenbeck(lag: np.ndarray, width: np.ndarray) -> np.ndarray:
    """k = sqrt(2 kappa) exp(-kappa (t - y)) from y on, with kappa = 1 / width."""
    return -np.sqrt(2 * width) * np.expm1(-np.maximum(lag, 0) / width)


def rectangular(lag: np.ndarray, width: np.ndarray) -> np.ndarray:
    """k = 1 within `width` of y."""
    return np.clip(lag, -width, width)


INTEGRALS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "dykstra_laud": dykstra_laud,
    "ornstein_uhlenbeck": ornstein_uhlenbeck,
    "rectangular": rectangular,
}


def candidate_widths(grid: Grid, model: Model) -> np.ndarray:
    """In the user's unit: the one fixed width, or a geometric series from a cell's length to the whole span."""
    span = grid.scale * (1 - grid.edges[0])
    narrowest = span / model.cells
    if model.kernel in WITHOUT_WIDTH:
        return np.array([span])
    if model.fixed.width is None:
        return np.geomspace(narrowest, span, TABULATED_WIDTHS)
    if model.fixed.width < narrowest:
        raise InputError(
            f"fixed.width is {model.fixed.width:g}, but the kernel's locations are {narrowest:.3g} apart, "
            "which would leave gaps in the hazard. Raise cells or the width."
        )
    return np.array([model.fixed.width])


def kernel_table(grid: Grid, model: Model) -> np.ndarray:
    """width, location, bin: the kernel's mean over the bin, as a hazard per `grid.scale`."""
    lags = grid.scale * (grid.edges - locations(grid.edges[0], model.cells)[:, None])
    integrals = INTEGRALS[model.kernel](lags[None], candidate_widths(grid, model)[:, None, None])
    return np.diff(integrals) / grid.widths
