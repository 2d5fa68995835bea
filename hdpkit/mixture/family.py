"""All that the moves on partitions know of the components.

A family is a named tuple of arrays with the three methods of `Family`, written in the Python that numba
compiles and allocating nothing. Kernels reach them through the functions below.
"""

from typing import Any, Protocol

from numba.extending import overload

from hdpkit.mixture.gaussians import Gaussians

# Importing a family here makes compiled moves notice changes to its source.
FAMILIES = (Gaussians,)
# Inlined and without reference counts: a call would cost more than a small clique's arithmetic.
OPTIONS: Any = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": True,
}


class Family(Protocol):
    """Conjugate components with their parameters integrated out, one in each numbered slot."""

    def clear(self, slot: int) -> None:
        """Return the slot to the prior."""

    def update(self, slot: int, row: int, change: int) -> None:
        """Add a row of the data (`change` is 1) or take it out (-1)."""

    def log_predictive(self, slot: int, row: int, member: bool) -> float:
        """The log density of a row given the slot's other rows; `member` says that it is in the slot."""


def clear(family: Family, slot: int) -> None:
    family.clear(slot)


def update(family: Family, slot: int, row: int, change: int) -> None:
    family.update(slot, row, change)


def log_predictive(family: Family, slot: int, row: int, member: bool) -> float:
    return family.log_predictive(slot, row, member)


@overload(clear, jit_options=OPTIONS, strict=False)
def _clear(self: Any, slot: Any) -> Any:
    return self.instance_class.clear


@overload(update, jit_options=OPTIONS, strict=False)
def _update(self: Any, slot: Any, row: Any, change: Any) -> Any:
    return self.instance_class.update


@overload(log_predictive, jit_options=OPTIONS, strict=False)
def _log_predictive(self: Any, slot: Any, row: Any, member: Any) -> Any:
    return self.instance_class.log_predictive
