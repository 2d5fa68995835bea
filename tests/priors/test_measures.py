import numpy as np
import pytest
from scipy import stats

from hdpkit.errors import InputError
from hdpkit.priors import (
    BetaSticks,
    Dirichlet,
    GeneralizedGamma,
    Hierarchy,
    PitmanYor,
    Seating,
    Stable,
    measure,
)
from tests.priors.enumeration import BETA, BLEND, assert_mean, eppf, written_gamma

TABLES = [[[2, 3], [1], []], [[1], [], [1, 1]], [[], [], []]]
SEATING = Seating.from_tables(TABLES)
LAWS = [Dirichlet(2), Stable(0.4), PitmanYor(0.4, -0.3), GeneralizedGamma(0.3, 2), BETA]


def repeat(draw, times):
    rng = np.random.default_rng(1)
    return [draw(rng) for _ in range(times)]


def after_a_draw(prior, group, species):
    """Each seating that can follow a draw of a seen species, with its chance."""
    sizes = [size for cell in TABLES[group] for size in cell]
    urn, first = prior.group.predictive(sizes), sum(map(len, TABLES[group][:species]))
    served = prior.root.predictive(SEATING.table_counts.sum(axis=0))[species]
    for table in range(len(TABLES[group][species]) + 1):
        tables = [[list(cell) for cell in row] for row in TABLES]
        if opens := table == len(tables[group][species]):
            tables[group][species].append(0)
        tables[group][species][table] += 1
        yield urn[-1] * served if opens else urn[first + table], Seating.from_tables(tables)


@pytest.mark.parametrize(
    ("prior", "method", "draws"),
    [
        (Hierarchy(Dirichlet(3), Dirichlet(2)), "posterior_weights", 2500),
        (Hierarchy(PitmanYor(0.5, 3), PitmanYor(0.6, -0.2)), "posterior_weights", 2500),
        (Hierarchy(GeneralizedGamma(0.5, 3), GeneralizedGamma(0.25, 2)), "posterior_weights", 2500),
        (Hierarchy(GeneralizedGamma(0.1, 1), Stable(0.7)), "posterior_measures", 1200),
        (Hierarchy(BETA, BETA), "posterior_weights", 350),
    ],
)
def test_first_and_second_posterior_moments_are_the_urns(prior, method, draws):
    """E P_i(j) is the chance of one draw, and E P_0(0) P_i(j) that of two in a row."""
    weights = np.array(repeat(lambda rng: getattr(prior, method)(SEATING, rng).groups[:, :3], draws))
    assert_mean(weights, prior.predictive(SEATING)[:, :3])
    pairs = sum(chance * prior.predictive(seating) for chance, seating in after_a_draw(prior, 0, 0))
    assert_mean(weights[:, :1, :1] * weights, pairs[:, :3])


@pytest.mark.parametrize(
    ("law", "draws"), [(PitmanYor(0.3, 1), 1500), (BLEND, 300), (written_gamma(0, 0.005), 300)], ids=repr
)
def test_one_level_posterior_gives_the_chances_of_seen_and_unseen_atoms(law, draws):
    measures = repeat(lambda rng: law.posterior([3, 1], rng, max_atoms=100), draws)
    assert_mean([each.weights[:2] for each in measures], law.predictive([3, 1])[:2])
    if law.discount:
        assert_mean(
            [(each.weights[2:] ** 2).sum() for each in measures], eppf(law, (3, 1, 2)) / eppf(law, (3, 1))
        )


def test_dirichlet_posterior_is_conjugate():
    roots = repeat(
        lambda rng: Hierarchy(Dirichlet(3), Dirichlet(2)).posterior_weights(SEATING, rng).root, 1000
    )
    assert stats.kstest(np.array(roots)[:, 0], stats.beta(3, 1 + 2 + 3).cdf).pvalue > 1e-4


def test_a_large_table_at_extreme_parameters_gives_probabilities():
    rng = np.random.default_rng(1)
    counts = (rng.pareto(0.7, (4, 5000))).astype(int)
    laws = [PitmanYor(1 - 1e-9, 0.1), PitmanYor(1e-12, 1e-6), GeneralizedGamma(1e-9, 1e-3), Stable(0.5)]
    weights = Hierarchy(PitmanYor(0.99, 1e5), laws).posterior_weights(
        Seating.from_counts(counts, np.sign(counts)), 1
    )
    assert weights.groups.shape == (4, 5001)
    np.testing.assert_allclose(weights.groups.sum(axis=1), 1)
    deep = counts > 10_000
    np.testing.assert_allclose(
        weights.groups[:, :-1][deep], (counts.T / counts.sum(axis=1)).T[deep], rtol=0.05
    )


@pytest.mark.parametrize("method", ["stick_breaking", "ferguson_klass"])
@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_prior_draws_have_the_laws_tie_probabilities(law, method):
    draws = repeat(lambda rng: getattr(law, method)(rng, max_atoms=60).weights, 250 if law is BETA else 1000)
    assert_mean([[(w**2).sum(), (w**3).sum()] for w in draws], [eppf(law, (2,)), eppf(law, (3,))])
    if method == "stick_breaking":
        assert_mean([weights[0] for weights in draws], law.tie_probability())
    else:
        assert all(np.all(np.diff(weights) <= 0) for weights in draws)


def test_the_stated_remainder_bounds_the_mass_left_out():
    """Exact sticks, sorted, show what lies beyond the five largest atoms."""
    law = Dirichlet(3)
    truth = repeat(lambda rng: 1 - np.sort(law.stick_breaking(rng).weights)[-5:].sum(), 1500)
    stated = repeat(lambda rng: law.ferguson_klass(rng, max_atoms=5).remainder, 1500)
    assert (
        np.mean(truth) - 4.5 * np.hypot(stats.sem(truth), stats.sem(stated))
        < np.mean(stated)
        < 1.15 * np.mean(truth)
    )


@pytest.mark.parametrize("law", [*LAWS, PitmanYor(0.5, -0.5 + 1e-9), Dirichlet(1e-9)], ids=repr)
def test_a_tolerance_is_met(law):
    drawn = law.ferguson_klass(1, tolerance=1e-4)
    assert drawn.remainder <= 1e-4
    assert drawn.weights.sum() + drawn.remainder == pytest.approx(1)


def test_a_tolerance_out_of_reach_is_an_error(monkeypatch):
    monkeypatch.setattr(measure, "MOST_ATOMS", 1000)
    with pytest.raises(InputError, match="1,000 atoms leave out"):
        Stable(0.9).stick_breaking(1, tolerance=1e-6)


def test_prior_groups_have_the_stated_correlation():
    prior = Hierarchy(PitmanYor(0.2, 1), GeneralizedGamma(0.4, 1))

    def products(rng):
        groups = prior.prior_measures(2, rng, max_atoms=60).groups[:, :-1]
        return groups[0] @ groups[1] - prior.correlation() * groups[0] @ groups[0]

    assert_mean(repeat(products, 1200), 0)


def test_beta_sticks_have_their_means():
    sticks = BetaSticks([1, 2, 0.001], lambda rank: 2.0 * rank)
    draws = repeat(sticks.draw, 1500)
    assert_mean([each.weights[:2] for each in draws], [1 / 3, 2 / 3 * 2 / 6])
    assert sticks.expected_remainder(3) == pytest.approx(2 / 3 * 4 / 6 * 6 / 6.001)
    assert_mean([each.remainder for each in draws], sticks.expected_remainder(3))


@pytest.mark.parametrize(
    ("a", "b"), [(0, 1), (1, [1, -1]), ([1, 2], [1]), ([], 1), (1, lambda rank: 3.0 - rank)]
)
def test_bad_sticks_are_refused(a, b):
    with pytest.raises(InputError):
        BetaSticks(a, b).draw(1)
