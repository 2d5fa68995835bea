"""The values that each family's parameters may take. Settings import this module, so it imports little."""

import math
from numbers import Real

from hdpkit.errors import InputError

PARAMETERS = {
    "dirichlet": ("concentration",),
    "stable": ("discount",),
    "pitman_yor": ("discount", "concentration"),
    "generalized_gamma": ("discount", "mass"),
    "inverse_gaussian": ("mass",),
}


def check_range(
    name: str, value: object, lower: float, upper: float = math.inf, closed: bool = False
) -> None:
    """Require lower < value < upper, where `closed` admits the lower end too."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if lower < number < upper or (closed and number == lower):
            return
    allowed = f"{'at least' if closed else 'above'} {lower + 0.0:g}"
    if upper < math.inf:
        allowed += f" and below {upper:g}"
    raise InputError(f"{name} is {value}: it must be a number {allowed}.")


def check_parameters(family: str, **parameters: float) -> None:
    """Check those of a family's parameters that are given."""
    if "discount" in parameters:
        check_range("discount", parameters["discount"], 0.0, 1.0, closed=family != "stable")
    if "concentration" in parameters:
        lowest = -parameters.get("discount", 1.0) if family == "pitman_yor" else 0.0
        name = "concentration (which exceeds minus the discount)" if lowest else "concentration"
        check_range(name, parameters["concentration"], lowest)
    if "mass" in parameters:
        check_range("mass", parameters["mass"], 0.0)
