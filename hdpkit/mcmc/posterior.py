"""The outcome of a run of chains."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdpkit.errors import HdpkitError

Draws = dict[str, np.ndarray]


@dataclass(frozen=True)
class Posterior:
    draws: Draws
    """Arrays shaped chain, draw, ..."""
    diagnostics: pd.DataFrame
    """quantity, rhat, ess_bulk, ess_tail"""


class ConvergenceError(HdpkitError, RuntimeError):
    """The chains reached their cap unconverged. `posterior` holds their draws, for inspection only."""

    def __init__(self, message: str, posterior: Posterior) -> None:
        super().__init__(message)
        self.posterior = posterior
