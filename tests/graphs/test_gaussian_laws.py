import numpy as np
import pytest
from scipy import stats

from hdpkit.errors import InputError
from hdpkit.graphs import DecomposableGraph, HyperInverseWishart, HyperT, NormalHIW, complete_matrix
from tests.graphs import plain
from tests.priors.enumeration import assert_mean

CHAIN = DecomposableGraph([(0, 1), (1, 2)])
SCALE = np.array([[2, 1, 0], [1, 2, -0.5], [0, -0.5, 1]])
PRIOR = NormalHIW(CHAIN, 5, SCALE, mean=[0.5, 0, -0.5], mean_spread=2)
POINTS = np.array([[1, 0.5, -1], [0, -1, 0.5], [2, 1, 0]])
# Separators of sizes 0, 1 and 2, one of which occurs twice.
CLIQUES = ["abc", "bcd", "bce", "ef", "g"]
TANGLE = DecomposableGraph.from_cliques(CLIQUES)
TANGLE_SCALE = stats.wishart(9, np.eye(7) / 9).rvs(random_state=1)


def test_reference_moments():
    assert complete_matrix(CHAIN, SCALE)[0, 2] == pytest.approx(-1 / 4)
    assert PRIOR.covariance.mean()[0, 2] == pytest.approx(-1 / 12)
    expected = [[4, -2, 0], [-2, 69 / 14, 12 / 7], [0, 12 / 7, 48 / 7]]
    np.testing.assert_allclose(PRIOR.covariance.mean_precision(), expected)


def test_reference_evidence_posterior_and_predictive():
    assert PRIOR.log_evidence(POINTS[0]) == pytest.approx(-2.8086070707, abs=1e-9)
    assert PRIOR.predictive().log_density(POINTS[0]) == pytest.approx(-2.8086070707, abs=1e-9)
    assert PRIOR.log_evidence(POINTS) == pytest.approx(-12.3605854716, abs=1e-9)
    posterior = PRIOR.posterior(POINTS)
    assert (posterior.degrees_of_freedom, posterior.mean_spread) == pytest.approx((8, 2 / 7))
    np.testing.assert_allclose(14 * posterior.mean, [13, 2, -3])
    np.testing.assert_allclose(28 * posterior.scale, [[115, 85, 0], [85, 117, -39], [0, -39, 62]])
    assert posterior.predictive().log_density([0.5] * 3) == pytest.approx(-3.6122782170, abs=1e-9)


def test_reference_mixture():
    partitions = [[[0, 1, 2]], [[0, 1], [2]], [[0, 2], [1]], [[0], [1, 2]], [[0], [1], [2]]]
    joint = (
        np.array([2, 1, 1, 1, 1])
        / 6
        * np.exp([sum(PRIOR.log_evidence(POINTS[block]) for block in blocks) for blocks in partitions])
    )
    assert np.log(joint.sum()) == pytest.approx(-11.3841435568, abs=1e-9)
    assert joint / joint.sum() == pytest.approx([0.125550, 0.134672, 0.235481, 0.167036, 0.337261], abs=1e-6)


def test_the_ends_of_a_chain_have_independent_precisions():
    """A completed inverse Wishart draw has the right clique marginals, and fails this."""
    draws = PRIOR.covariance.draw_precision(20_000, seed=1)
    assert (draws[:, 0, 2] == 0).all()
    assert_mean((draws[:, 0, 0] - 4) * (draws[:, 2, 2] - 48 / 7), 0)


def test_draws_have_the_stated_means_and_margins():
    law = HyperInverseWishart(TANGLE, 9, TANGLE_SCALE)
    precisions = law.draw_precision(10_000, seed=2)
    covariances = np.linalg.inv(precisions)
    assert_mean(precisions, law.mean_precision())
    assert_mean(covariances, law.mean())
    for place in range(7):
        assert (
            stats.kstest(TANGLE_SCALE[place, place] / covariances[:, place, place], "chi2", (9,)).pvalue
            > 1e-4
        )


def test_densities_are_scipys_over_cliques_and_separators():
    law = HyperInverseWishart(TANGLE, 3.5, TANGLE_SCALE)
    covariance, centre = law.draw(1, seed=3)[0], np.arange(7.0)
    rows = centre + np.random.default_rng(3).normal(size=(4, 7)) * [[0.1], [1], [30], [1e20]]

    def wishart(places):
        block = np.ix_(places, places)
        return stats.invwishart(2.5 + len(places), TANGLE_SCALE[block]).logpdf(covariance[block])

    def student(places):
        return stats.multivariate_t(centre[places], TANGLE_SCALE[np.ix_(places, places)], 3.5).logpdf(
            rows[:, places]
        )

    assert law.log_density(covariance) == pytest.approx(plain.over_cliques(TANGLE, wishart))
    assert HyperT(TANGLE, 3.5, centre, TANGLE_SCALE).log_density(rows) == pytest.approx(
        plain.over_cliques(TANGLE, student)
    )


@pytest.mark.parametrize("seed", range(4))
def test_evidence_is_the_chain_rule_in_any_order_of_the_variables(seed):
    rng = np.random.default_rng(seed)
    order, rows = rng.permutation(7), rng.normal(size=(6, 7))
    expected = plain.log_evidence(TANGLE, rows, 2.5, TANGLE_SCALE, 0.7, 0.3)
    graph = DecomposableGraph.from_cliques(CLIQUES, np.array(TANGLE.variables)[order].tolist())
    law = NormalHIW(graph, 2.5, TANGLE_SCALE[np.ix_(order, order)], np.full(7, 0.3), 0.7)
    assert law.log_evidence(rows[:, order]) == pytest.approx(expected)
    for row in rows[:, order]:
        expected -= law.predictive().log_density(row)[0]
        law = law.posterior(row)
    assert expected == pytest.approx(0, abs=1e-10)


def test_draws_of_means_and_of_the_hyper_t():
    posterior = PRIOR.posterior(POINTS)
    means, rows = posterior.draw(8000, seed=4)[0], posterior.predictive().draw(8000, seed=5)
    for draws, factor in ((means, 2 / 7), (rows, 9 / 7)):
        deviations = draws - posterior.mean
        assert_mean(deviations, 0)
        assert_mean(deviations[:, None] * deviations[..., None], factor * posterior.covariance.mean())


def test_only_the_graphs_entries_of_the_scale_are_read():
    scale = SCALE.copy()
    scale[0, 2] = np.nan
    assert HyperInverseWishart(CHAIN, 5, scale).mean() == pytest.approx(PRIOR.covariance.mean())
    scale[0, 1] = scale[1, 0] = 3
    with pytest.raises(InputError, match=r"positive definite on the clique \(0, 1\)"):
        HyperInverseWishart(CHAIN, 5, scale)
