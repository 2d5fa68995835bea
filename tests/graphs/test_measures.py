import numpy as np
import pytest
from scipy import optimize, special, stats

from hdpkit.errors import InputError
from hdpkit.graphs import (
    DecomposableGraph,
    InconsistentError,
    MarkovCombination,
    Measure,
    complete_matrix,
    consistent,
    pool,
    reconcile,
)
from tests.priors.enumeration import assert_mean

LEFT = Measure.discrete("as", [[0.1, 0.3], [0.4, 0.2]])
RIGHT = Measure.discrete("sb", [[0.25, 0.25], [0.1, 0.4]])
SKEWED = Measure.discrete("sb", [[0.6, 0.3], [0.025, 0.075]])
COVARIANCE = np.array([[2, 1, 0, 0], [1, 2, -0.5, 0], [0, -0.5, 1, 0.3], [0, 0, 0.3, 1]])


def gaussian_chain():
    return [Measure.gaussian([i, i + 1], [i, i + 1], COVARIANCE[i : i + 2, i : i + 2]) for i in (2, 0, 1)]


def test_discrete_combination_keeps_the_mass_and_multiplies_the_conditionals():
    combined = MarkovCombination([3 * LEFT, 3 * RIGHT])
    table = 3 * np.einsum("as,sb->asb", LEFT.masses.reshape(2, 2), RIGHT.masses.reshape(2, 2)) / 0.5
    assert combined.joint().is_close(Measure.discrete("asb", table))
    points = [*np.ndindex(2, 2, 2), (0, 7, 0)]
    assert np.exp(combined.log_density(points)) == pytest.approx([*table.ravel(), 0])
    assert combined.cdf([0, 1, 0]) == pytest.approx(table[0, :, 0].sum())
    assert_mean(combined.draw(20_000, seed=1)[:, None].dot([4, 2, 1]) == np.arange(8), table.ravel() / 3)


def test_gaussian_combination_is_the_completion():
    combined = MarkovCombination(gaussian_chain(), range(4))
    completed = complete_matrix(DecomposableGraph([(0, 1), (1, 2), (2, 3)]), COVARIANCE)
    assert combined.joint().is_close(Measure.gaussian(range(4), range(4), completed))
    assert combined.marginal([3, 0]).covariances[0, 0, 1] == pytest.approx(completed[3, 0])
    draws = combined.draw(20_000, seed=2)
    assert combined.log_density(draws[:5]) == pytest.approx(
        stats.multivariate_normal(range(4), completed).logpdf(draws[:5])
    )
    assert_mean((draws - range(4))[:, None] * (draws - range(4))[..., None], completed)
    assert_mean((draws <= [1, 1, 2, 4]).all(axis=1), combined.cdf([1, 1, 2, 4]))


def test_a_separator_that_is_a_mixture_can_be_drawn_but_has_no_closed_form():
    def mixture(names, gap):
        return Measure.gaussian(names, [0, 0], np.eye(2)) + Measure.gaussian(names, [1, gap], np.eye(2))

    combined = MarkovCombination([mixture("sa", 4), mixture("sb", -3)])
    assert_mean(combined.draw(20_000, seed=3).prod(axis=1, where=[True, False, True]), -1.5)
    with pytest.raises(InputError, match="no finite sum"):
        combined.joint()


@pytest.mark.parametrize(("other", "words"), [(SKEWED, "differ on"), (2 * RIGHT, "masses 1 and 2")])
def test_inconsistent_measures_are_refused(other, words):
    assert consistent(LEFT, RIGHT) and not consistent(LEFT, other)
    with pytest.raises(InconsistentError, match=words):
        MarkovCombination([LEFT, other])


def test_three_pairs_on_a_triangle_are_no_cliques():
    with pytest.raises(InputError, match="a measure of its own"):
        MarkovCombination(Measure.discrete(names, np.ones((2, 2))) for names in ("ab", "bc", "ca"))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [("first", 0.5), ("second", 0.9), ("linear", 0.7), ("geometric", 0.75), ("chi_square", 0.66878)],
)
def test_reference_repairs_of_tables(shape, expected):
    left, right = reconcile(LEFT, SKEWED, shape)
    assert consistent(left, right)
    assert np.exp(left.marginal("s").log_density([[0], [1]])) == pytest.approx(
        [expected, 1 - expected], abs=1e-5
    )
    assert np.exp(left.log_density([1, 0])) == pytest.approx(expected * 0.8, abs=1e-5)
    assert np.exp(right.log_density([1, 1])) == pytest.approx((1 - expected) * 0.75, abs=1e-5)


@pytest.mark.parametrize(("shape", "mean", "variance"), [("geometric", 0.4, 1.6), ("moments", 1, 3.5)])
def test_reference_repairs_of_gaussians(shape, mean, variance):
    f, g = (
        Measure.gaussian("as", [0, 0], [[1, 0.5], [0.5, 1]]),
        Measure.gaussian("sb", [2, 0], [[4, 1], [1, 1]]),
    )
    left, right = reconcile(f, g, shape)
    assert right.marginal("s").is_close(Measure.gaussian("s", mean, variance))
    assert left.is_close(
        Measure.gaussian(
            "as", [mean / 2, mean], [[0.75 + variance / 4, variance / 2], [variance / 2, variance]]
        )
    )


def test_the_linear_repair_is_the_average_of_keeping_each_side():
    f, g = (
        Measure.gaussian("as", [0, 0], [[1, 0.5], [0.5, 1]], 1),
        Measure.gaussian("sb", [2, 0], [[4, 1], [1, 1]], 3),
    )
    first, second, linear = (
        MarkovCombination(reconcile(f, g, shape)).joint() for shape in ("first", "second", "linear")
    )
    assert linear.is_close(0.25 * first + 0.75 * second)
    masses = [reconcile(f, g, mass=mass)[1].mass for mass in ("smaller", "weighted", 7)]
    assert masses == pytest.approx([1, 2.5, 7])


@pytest.mark.parametrize(
    ("shape", "divergence"),
    [
        ("linear", special.rel_entr),
        ("geometric", lambda f, q: special.rel_entr(q, f)),
        ("chi_square", lambda f, q: f * f / q),
    ],
)
def test_each_pool_minimises_its_divergence(shape, divergence):
    f, g = np.array([0.2, 0.8]), np.array([0.7, 0.3])
    best = optimize.minimize_scalar(
        lambda q: (
            0.3 * divergence(f, np.array([q, 1 - q])) + 0.7 * divergence(g, np.array([q, 1 - q]))
        ).sum(),
        bounds=(0.01, 0.99),
    )
    assert pool(Measure.discrete("s", f), Measure.discrete("s", g), shape, 0.3).masses[0] == pytest.approx(
        best.x, abs=1e-4
    )


def test_the_geometric_pool_of_mixed_measures_weighs_atoms_against_densities():
    f, g = (Measure.discrete("s", {5: 1}) + Measure.gaussian("s", mean, 1) for mean in (0, 2))
    expected = Measure.discrete("s", {5: 1}) + Measure.gaussian("s", 1, 1, mass=np.exp(-0.5))
    assert pool(f, g, "geometric").is_close(expected.normalised())


def test_a_conditional_that_is_undefined_must_be_supplied():
    wider = Measure.discrete("sb", {(0, 0): 0.5, (2, 1): 0.5})
    with pytest.raises(InputError, match="fill"):
        reconcile(LEFT, wider)
    left, right = reconcile(LEFT, wider, fill=Measure.discrete("ab", {(9, 8): 1}))
    assert consistent(left, right)
    assert np.exp([left.log_density([9, 2]), right.log_density([1, 8])]) == pytest.approx(0.25)
    with pytest.raises(InputError, match="overlap"):
        pool(Measure.discrete("s", {0: 1}), Measure.discrete("s", {1: 1}), "geometric")
