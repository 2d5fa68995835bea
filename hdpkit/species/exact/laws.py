"""A level's law: Pitman-Yor, or `normalised` generalised gamma with mass `concentration`.

Both have V(n, k) = integral of h(y) y^k over a latent mass y. The sampler holds y through a standardised
coordinate, so that y follows when the parameters move: `anchor` is a typical k, and any value is valid.
"""

import math

import numpy as np

from hdpkit.jit import kernel
from hdpkit.priors.generalized_gamma import (
    latent_mode,
    log_generalized_gamma_weight,
    log_latent_density,
    log_latent_variate,
    softplus,
)
from hdpkit.priors.rising import log_pitman_yor_weight, log_rising


@kernel
def log_weight(normalised: object, n: float, k: float, discount: float, concentration: float) -> float:
    """log V(n, k). `normalised` is None for Pitman-Yor, so that numba compiles only the law in use."""
    if normalised is not None:
        return log_generalized_gamma_weight(n, k, discount, concentration)
    return log_pitman_yor_weight(n, k, discount, concentration)


@kernel
def latent(
    normalised: object, n: float, anchor: float, discount: float, concentration: float, coordinate: float
) -> tuple[float, float]:
    """log y, and log h as a density of the coordinate."""
    if normalised is not None:
        mode, width = latent_mode(n, anchor, discount, concentration)
        t = mode + width * coordinate
        log_density = log_latent_density(t, n, 0.0, discount, concentration) + math.log(width)
        return math.log(concentration) + discount * softplus(t), log_density
    typical = concentration + anchor * discount
    width = math.sqrt(discount / typical)
    log_mass = math.log(typical) + width * coordinate
    log_density = -log_mass - log_rising(concentration + 1.0, n - 1.0)
    if discount == 0.0:
        return log_mass, log_density
    # y / discount is Gamma(shape), whose density is written about its mean to spare large shapes the
    # cancellation.
    shape = concentration / discount + 1.0
    log_ratio = math.log1p((anchor - 1.0) / shape) + width * coordinate
    if shape > 1e4:
        log_density += 0.5 * math.log(shape / (2.0 * math.pi)) - 1.0 / (12.0 * shape)
    else:
        log_density += shape * (math.log(shape) - 1.0) - math.lgamma(shape)
    return log_mass, log_density + shape * (log_ratio - math.expm1(log_ratio)) + math.log(width)


@kernel
def draw_coordinate(
    normalised: object,
    n: float,
    k: float,
    anchor: float,
    discount: float,
    concentration: float,
    rng: np.random.Generator,
) -> float:
    """The coordinate of y, given k blocks."""
    if normalised is not None:
        mode, width = latent_mode(n, anchor, discount, concentration)
        return (log_latent_variate(n, k, discount, concentration, rng) - mode) / width
    if discount == 0.0:
        return 0.0
    typical = concentration + anchor * discount
    mass = discount * rng.standard_gamma(concentration / discount + k)
    return math.log(max(mass, 1e-300) / typical) * math.sqrt(typical / discount)


@kernel
def opening_mass(normalised: object, n: float, k: float, discount: float, concentration: float) -> float:
    """The weight of a new block beside n - k discount for the old ones, in the next draw of the urn."""
    if normalised is not None:
        opened = log_generalized_gamma_weight(n + 1.0, k + 1.0, discount, concentration)
        return math.exp(opened - log_generalized_gamma_weight(n + 1.0, k, discount, concentration))
    return concentration + k * discount
