"""Rising factorials (x)_n = Gamma(x + n) / Gamma(x), and ratios of them, without cancellation.

All arguments are floats. Differences of `lgamma` lose every digit when x or n is large or a shift is small,
so the differences are taken term by term in Stirling's series.
"""

import math

from hdpkit.jit import kernel

SERIES_FROM = 12.0
# Of z^-11, z^-9, ..., z^-1 in log Gamma(z); the next term is below 1e-16 from SERIES_FROM on.
SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
# A shift at which a difference quotient equals its limit in double precision.
VANISHING = 1e-100


@kernel
def _series_step(x: float, step: float) -> float:
    """The change in the power series of log Gamma from x to x + step, by Horner's divided difference."""
    here, there = 1.0 / x, 1.0 / (x + step)
    value, slope = 0.0, 0.0
    for coefficient in SERIES:
        slope = slope * there * there + value * (here + there)
        value = value * here * here + coefficient
    return -step * here * there * (value + there * slope)


@kernel
def log_rising(x: float, n: float) -> float:
    """log (x)_n, for x > 0 and x + n > 0."""
    if min(x, x + n) < SERIES_FROM:
        return math.lgamma(x + n) - math.lgamma(x) if n != 0.0 else 0.0
    return (x - 0.5) * math.log1p(n / x) + n * (math.log(x + n) - 1.0) + _series_step(x, n)


@kernel
def _log_cross_ratio(x: float, shift: float, n: float, terms: int) -> float:
    """The sum of log[z (z + shift + n) / ((z + shift) (z + n))] over z = x, x + 1, ..., x + terms - 1."""
    product, excess = 1.0, 0.0
    for term in range(terms):
        z = x + term
        scale = 1.0 / ((z + shift) * (z + n))
        excess -= product * shift * n * scale
        product *= z * (z + shift + n) * scale
    return math.log1p(excess) if excess > -0.5 else math.log(product)


@kernel
def log_rising_ratio(x: float, shift: float, n: float) -> float:
    """log[(x + shift)_n / (x)_n], for x > 0, x + shift > 0 and n >= 0, to relative accuracy."""
    if shift < 0.0:
        x, shift, sign = x + shift, -shift, -1.0
    else:
        sign = 1.0
    terms = math.ceil(SERIES_FROM - x) if x < SERIES_FROM else 0
    head = _log_cross_ratio(x, shift, n, terms)
    x += terms
    small, large = min(shift, n), max(shift, n)
    return sign * (
        (x - 0.5) * _log_cross_ratio(x, shift, n, 1)
        + shift * math.log1p(n / (x + shift))
        + n * math.log1p(shift / (x + n))
        + (_series_step(x + large, small) - _series_step(x, small))
        - head
    )


@kernel
def rising_excess(x: float, shift: float, n: float) -> float:
    """[(x + shift)_n / (x)_n - 1] / shift, which is digamma(x + n) - digamma(x) at shift 0.

    A Pitman-Yor urn with k blocks among m draws opens on average
    (concentration + k discount) * rising_excess(concentration + m, discount, n) blocks in n more.
    """
    if abs(shift) < VANISHING:
        shift = VANISHING
    return math.expm1(log_rising_ratio(x, shift, n)) / shift


@kernel
def log_pitman_yor_weight(n: float, k: float, discount: float, concentration: float) -> float:
    """log V(n, k) = log[prod_(r=1..k-1) (concentration + r discount) / (concentration + 1)_(n-1)].

    For 0 <= discount < 1 and concentration > -discount. V(0, 0) is 1.
    """
    if n == 0.0:
        return 0.0
    first = concentration + discount
    if discount * k < 1e-17 * first:
        opened = (k - 1.0) * math.log(first)
    else:
        opened = (k - 1.0) * math.log(discount) + log_rising(first / discount, k - 1.0)
    return opened - log_rising(concentration + 1.0, n - 1.0)
