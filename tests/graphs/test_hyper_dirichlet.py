import numpy as np
import pytest
from scipy import stats

from hdpkit.graphs import (
    DirichletProcess,
    HyperDirichletProcess,
    InconsistentError,
    MarkovCombination,
    Measure,
    RefinementError,
    hyperconsistent,
    refinement_violations,
)
from hdpkit.priors import BetaSticks, PitmanYor
from tests.priors.enumeration import assert_mean


def normal(names):
    return Measure.gaussian(names, np.zeros(len(names)), (np.eye(len(names)) + 1) / 2)


def at(**values):
    return Measure.discrete(values, {tuple(values.values()): 1})


def table(names, *cells):
    return Measure.discrete(names, {tuple(map(int, cell)): 1 / len(cells) for cell in cells})


COINS = [table(names, "00", "01", "10", "11") for names in ("as", "sb")]
PASSING = {
    "continuous": [normal("as"), normal("sb"), normal("sc")],
    "b is a function of s": [COINS[0], table("sb", "01", "10")],
    "the free side varies": [
        Measure.discrete("as", [[1, 2], [1, 0]]),
        Measure.discrete("sb", [[2, 0], [1, 1]]),
    ],
    "mixed": [normal("as") + normal("a").times(at(s=0)), normal("sb") + at(s=0, b=3)],
    "half-continuous separator": [normal("at").times(at(s=0)), normal("tb").times(at(s=0))],
    "constant component": [normal("as"), at(b=1)],
}
FAILING = {
    "contingency table": COINS,
    "atomless joint, discrete separator": [normal("a").times(at(s=0)), normal("b").times(at(s=0))],
    "mixed": [normal("as") + normal("a").times(at(s=0)), normal("sb") + normal("b").times(at(s=0))],
    "disconnected": [normal("as"), normal("b")],
    "free two cliques back": [table("za", "00", "10"), at(a=0, s=0), table("sb", "00", "01")],
}


def is_markov(measure, cliques):
    return MarkovCombination(measure.marginal(clique) for clique in cliques).joint().is_close(measure)


@pytest.mark.parametrize("name", PASSING)
def test_bases_that_pass_the_refinement_test_give_markov_draws(name):
    process = HyperDirichletProcess(PASSING[name], concentration=4)
    posterior = process.posterior(process.draw(seed=1).draw(20, seed=2))
    for law in (process, posterior, process.with_sticks(PitmanYor(0.5, 1).sticks())):
        draw = law.draw(seed=3, max_atoms=60)
        assert draw.mass == pytest.approx(1)
        assert is_markov(draw, process.graph.cliques)


@pytest.mark.parametrize("name", FAILING)
def test_bases_that_fail_it_are_refused_and_do_not(name):
    with pytest.raises(RefinementError, match="would not be Markov"):
        HyperDirichletProcess(FAILING[name], concentration=4)
    base = MarkovCombination(4 * measure for measure in FAILING[name])
    assert not is_markov(DirichletProcess(base).draw(seed=3, max_atoms=60), base.graph.cliques)


def test_the_counter_example_has_a_determinant_with_mean_0_and_variance_1_in_140():
    base = MarkovCombination([4 * table("as", "00", "10"), 4 * table("sb", "00", "01")])
    assert refinement_violations(base) == [(("s", "b"), ("s",), (0,))]
    process, rng = DirichletProcess(base).marginal("ab"), np.random.default_rng(4)
    draws = (process.draw(rng) for _ in range(1500))
    determinants = np.linalg.det(
        [np.bincount(draw.means.astype(int) @ [2, 1], draw.masses, 4).reshape(2, 2) for draw in draws]
    )
    assert_mean(np.column_stack([determinants, determinants**2]), [0, 1 / 140])


def test_a_markov_base_that_fails_the_test_has_a_posterior_that_is_not_the_combination():
    base = MarkovCombination(4 * measure for measure in COINS)
    assert DirichletProcess(base).posterior([0, 0, 0]).cdf([0, 0, 0]) == pytest.approx(3 / 10)
    combined = MarkovCombination(
        DirichletProcess(measure).posterior([0, 0]).base for measure in base.measures
    )
    assert DirichletProcess(combined).cdf([0, 0, 0]) == pytest.approx(4 / 15)


def test_the_posterior_and_its_bayes_estimate():
    prior = HyperDirichletProcess([normal("as"), normal("sb")], concentration=3)
    rows = np.array([[0.1, -1, 0.3], [2, 0.5, -1], [0.1, -1, 0.3]])
    posterior, point = prior.posterior(rows), [0.5, 0.0, 1.0]
    assert posterior.concentration == pytest.approx(6)
    assert posterior.base.joint().is_close(DirichletProcess(prior.base).posterior(rows).base)
    before = stats.multivariate_normal(cov=[[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], seed=0).cdf(point)
    estimate = (3 * before + 2) / 6
    assert posterior.cdf(point) == pytest.approx(estimate, abs=1e-4)
    rng = np.random.default_rng(5)
    draws = [
        draw.masses[(draw.means <= point).all(axis=1)].sum()
        for draw in (posterior.draw(rng) for _ in range(400))
    ]
    assert stats.kstest(draws, "beta", (6 * estimate, 6 - 6 * estimate)).pvalue > 1e-4


def test_rounded_rows_that_tie_on_a_separator_are_named():
    prior = HyperDirichletProcess([normal("as"), normal("sb")])
    assert prior.posterior([[0, 1, 5], [1, 1, 5]]).concentration == pytest.approx(3)
    with pytest.raises(RefinementError, match=r"Rows \[0, 2\] have \('s',\) = \(1.0,\)"):
        prior.posterior([[0, 1, 5], [3, 3, 3], [1, 1, 6]])


def test_the_hyper_markov_combination_has_the_cliques_processes_as_marginals():
    first, second, third = (DirichletProcess(2 * normal(names)) for names in ("as", "sb", "bc"))
    assert hyperconsistent(first, second)
    combined = HyperDirichletProcess.combine([HyperDirichletProcess.combine([first, second]), third])
    assert combined.marginal("sb").base.is_close(second.base)
    assert not hyperconsistent(first, DirichletProcess(3 * normal("sb")))
    with pytest.raises(InconsistentError):
        HyperDirichletProcess.combine([first, DirichletProcess(3 * normal("sb"))])


def test_other_sticks_give_their_own_chance_of_a_tie():
    process, rng = HyperDirichletProcess(PASSING["continuous"][:2]), np.random.default_rng(6)
    marginal = process.with_sticks(BetaSticks(2, 3)).marginal("s")
    ties = [np.square(marginal.draw(rng).masses).sum() for _ in range(400)]
    assert_mean(ties, (2 + 1) / (2 + 2 * 3 + 1))
