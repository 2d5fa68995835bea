import math
import tracemalloc
from functools import cache
from itertools import product

import numpy as np
import pytest

from hdpkit.errors import InputError
from hdpkit.priors import Dirichlet, GeneralizedGamma, Hierarchy, InverseGaussian, PitmanYor, Stable, peppf
from tests.priors.enumeration import BETA, BLEND, counts_of, franchise

COUNTS = [[3, 1, 0], [1, 0, 2]]
HPY = Hierarchy(root=PitmanYor(0.5, 3), group=PitmanYor(0.25, 2))
HDP = Hierarchy(root=Dirichlet(3), group=Dirichlet(2))
STABLE = Hierarchy(root=Stable(0.5), group=Stable(0.25))
HNGG = Hierarchy(root=GeneralizedGamma(0.5, 3), group=GeneralizedGamma(0.25, 2))
UNEQUAL = Hierarchy(InverseGaussian(1), [Dirichlet(0.7), PitmanYor(0.6, -0.3), Dirichlet(4)])


@pytest.mark.parametrize(
    ("prior", "probability", "correlation", "pmf"),
    [
        (HPY, 0.0011157608032226563, 4 / 11, [0.0099526882, 0.0696688175, 0.2054261971]),
        (HDP, 0.0021825396825396826, 1 / 2, [0.0433862434, 0.2302777778, 0.3776752646]),
        (STABLE, 0.0003167470296223958, 4 / 7, [0.4060487747, 0.4060487747, 0.1500873566]),
    ],
)
def test_reference_values(prior, probability, correlation, pmf):
    assert math.exp(prior.log_peppf(COUNTS)) == pytest.approx(probability, rel=1e-13)
    assert prior.correlation() == pytest.approx(correlation, abs=1e-14)
    np.testing.assert_allclose(prior.cluster_count_pmf([4, 3])[:4], [0, *pmf], rtol=0, atol=1e-10)


def test_reference_correlation_and_discovery_probability():
    assert HNGG.correlation() == pytest.approx(0.353544299622, abs=1e-12)
    assert HPY.predictive(COUNTS)[0, 2:].sum() == pytest.approx(0.2932792574, abs=1e-10)


@pytest.mark.parametrize(
    ("prior", "sizes"),
    [
        *product([HPY, HDP, STABLE, HNGG, UNEQUAL], [(3, 2, 2)]),
        (Hierarchy(PitmanYor(1 - 1e-9, 1), GeneralizedGamma(1e-9, 1)), (2, 0, 3)),
        (Hierarchy(BETA, Stable(0.3)), (2, 2, 1)),
        (Hierarchy(Dirichlet(1), BLEND), (3, 1, 1)),
        (Hierarchy(BLEND, BETA), (4, 0, 1)),
    ],
)
def test_three_groups_match_the_enumerated_franchise(prior, sizes):
    probability, pmf = cache(lambda counts: math.exp(prior.log_peppf(counts))), np.zeros(sum(sizes) + 1)
    for partition, expected in franchise(prior, sizes).items():
        found = probability(counts_of(partition, 3))
        assert math.isclose(found, expected, rel_tol=1e-10)
        pmf[len(partition)] += found
    assert pmf.sum() == pytest.approx(1, abs=1e-11)
    np.testing.assert_allclose(prior.cluster_count_pmf(sizes), pmf, rtol=1e-10)


def test_correlation_of_unequal_groups_comes_from_the_chances_of_a_tie():
    across, first, second = (
        UNEQUAL.cluster_count_pmf(sizes)[1] for sizes in [(0, 1, 1), (0, 2, 0), (0, 0, 2)]
    )
    assert UNEQUAL.correlation(1, 2) == pytest.approx(across / math.sqrt(first * second))


@pytest.mark.parametrize("prior", [HNGG, UNEQUAL, Hierarchy(Dirichlet(2), BETA)])
def test_joint_probabilities_sum_over_table_counts(prior):
    counts = [[3, 1], [0, 0], [2, 2]]
    tables = [[[a, 1], [0, 0], [b, c]] for a, b, c in product([1, 2, 3], [1, 2], [1, 2])]
    total = np.logaddexp.reduce([prior.log_peppf(counts, each) for each in tables])
    assert total == pytest.approx(prior.log_peppf(counts), abs=1e-11)


def test_both_orders_of_summation_agree():
    counts, laws = np.array([[30, 4, 0], [7, 12, 9], [1, 20, 3]]), UNEQUAL.group
    by_species = peppf._by_species(UNEQUAL.root, laws, counts, peppf._axes(laws, counts))
    assert by_species == pytest.approx(peppf._by_group(UNEQUAL.root, laws, counts), abs=1e-10)


@pytest.mark.parametrize(("prior", "shape"), [(HPY, (2, 150)), (HPY, (70, 2)), (HDP, (12, 20))])
def test_large_tables_ignore_order_and_empty_columns(prior, shape):
    counts = np.random.default_rng(1).poisson(1.0, shape)
    shuffled = np.pad(counts[::-1, ::-1], 1)
    assert prior.log_peppf(shuffled) == pytest.approx(prior.log_peppf(counts), rel=1e-12)


def test_a_hopeless_sum_is_refused():
    with pytest.raises(InputError, match="too long a sum"):
        HPY.log_peppf(np.full((20, 20), 50))


def test_cluster_counts_match_the_plain_mixture_in_the_tails_too():
    prior = Hierarchy(GeneralizedGamma(0.7, 5), PitmanYor(0.8, 20))
    tables = np.convolve(prior.group.cluster_count_pmf(70), prior.group.cluster_count_pmf(45))
    expected = sum(p * np.pad(prior.root.cluster_count_pmf(t), (0, 115 - t)) for t, p in enumerate(tables))
    np.testing.assert_allclose(prior.cluster_count_pmf([70, 45]), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "law",
    [
        Dirichlet(5),
        Dirichlet(1e7),
        Stable(1e-9),
        Stable(0.999),
        PitmanYor(0.9, 1000),
        GeneralizedGamma(0.95, 50),
    ],
    ids=repr,
)
def test_ten_thousand_observations_sum_to_one_in_little_memory(law):
    Hierarchy(law, law).cluster_count_pmf([3, 3])
    tracemalloc.start()
    pmf = Hierarchy(law, law).cluster_count_pmf([6000, 4000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(pmf) == 10_001
    assert pmf.sum() == pytest.approx(1, abs=1e-9)
    assert peak < 50e6


def test_mean_and_quantiles():
    count = Hierarchy(Dirichlet(1), Dirichlet(1)).cluster_count([1, 1])
    assert (count.mean, count.sd) == pytest.approx((1.5, 0.5))
    assert count.quantile([0.01, 0.5, 0.51]).tolist() == [1, 1, 2]
    assert HPY.cluster_count_pmf([0, 0]).tolist() == [1]


@pytest.mark.parametrize(
    ("root", "group", "rate"),
    [
        (Dirichlet(1), Dirichlet(1), "log log N"),
        (Dirichlet(1), Stable(0.5), "log N"),
        (Stable(0.5), Dirichlet(1), "(log N)^0.5"),
        (InverseGaussian(1), PitmanYor(0.6, 1), "N^0.3"),
    ],
)
def test_growth_rates_compose(root, group, rate):
    assert str(Hierarchy(root, group).growth()) == rate


@pytest.mark.parametrize("counts", [[1, 2], [[1, 2], [1]], [[1, -1]], [[1.5]], [[np.nan]], "many"])
def test_counts_must_be_a_table_of_whole_numbers(counts):
    with pytest.raises(InputError, match="rows of whole numbers"):
        HPY.log_peppf(counts)
