"""Slow, plain twins of the partition laws, and a check of Monte Carlo means."""

import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np

from hdpkit.priors import NRMI, PitmanYor


def set_partitions(items):
    if not items:
        yield []
        return
    for rest in set_partitions(items[1:]):
        yield [[items[0]], *rest]
        for index, block in enumerate(rest):
            yield [*rest[:index], [items[0], *block], *rest[index + 1 :]]


@cache
def eppf(law, sizes):
    """Pitman-Yor's by running its urn; any other law's from the law itself."""
    if not isinstance(law, PitmanYor):
        return math.exp(law.log_eppf(sizes))
    chance, seated = 1.0, 0
    for opened, size in enumerate(sizes):
        for present in range(size):
            weight = present - law.discount if present else law.concentration + opened * law.discount
            chance *= weight / (law.concentration + seated) if seated else 1.0
            seated += 1
    return chance


def block_sizes(partition):
    return tuple(sorted(map(len, partition)))


def franchise(prior, sizes):
    """The probability of each partition of the (group, draw) pairs, summed over seatings and servings."""
    law = Counter()
    draws = [[(group, draw) for draw in range(size)] for group, size in enumerate(sizes)]
    for seating in product(*(list(set_partitions(group)) for group in draws)):
        chance = math.prod(map(eppf, prior.group_laws(len(sizes)), map(block_sizes, seating)))
        for serving in set_partitions([table for group in seating for table in group]):
            partition = frozenset(frozenset(draw for table in dish for draw in table) for dish in serving)
            law[partition] += chance * eppf(prior.root, block_sizes(serving))
    return law


def counts_of(partition, groups):
    columns = sorted(
        np.bincount([group for group, _ in block], minlength=groups).tolist() for block in partition
    )
    return tuple(zip(*columns, strict=True))


def written_gamma(discount, mass, tilt=1.0):
    return NRMI(lambda s: s ** (-1 - discount) * np.exp(-tilt * s) / math.gamma(1 - discount), mass)


# Neither has a partition probability of Gibbs form.
BETA = NRMI(lambda s: (1 - s) ** -0.5 / s, mass=1.5, upper=1)
BLEND = NRMI(lambda s: math.exp(-s) / s + s**-1.3 * math.exp(-5 * s))


def assert_mean(draws, expected):
    """Independent draws average to `expected`, within 4.5 standard errors."""
    draws = np.asarray(draws, dtype=float)
    error = draws.std(axis=0, ddof=1) / math.sqrt(len(draws))
    np.testing.assert_array_less(np.abs(draws.mean(axis=0) - expected), 4.5 * error + 1e-12)
