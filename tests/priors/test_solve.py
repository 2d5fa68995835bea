import pytest

from hdpkit.errors import InputError
from hdpkit.priors import Dirichlet, GeneralizedGamma, Hierarchy, InverseGaussian, PitmanYor, Stable, elicit

SIZES = [60, 40]


def without(law, name):
    return {"family": law.family} | {key: value for key, value in law.parameters().items() if key != name}


@pytest.mark.parametrize(
    ("root", "root_open", "group", "group_open", "targets"),
    [
        (Dirichlet(3), "concentration", Dirichlet(200), "concentration", ["clusters", "correlation"]),
        (Stable(0.3), "discount", Stable(0.9), "discount", ["clusters", "correlation"]),
        (
            PitmanYor(0.5, -0.4),
            "concentration",
            PitmanYor(0.6, -0.2),
            "discount",
            ["clusters", "correlation"],
        ),
        (GeneralizedGamma(0.2, 4), "discount", InverseGaussian(0.1), "mass", ["clusters", "correlation"]),
        (PitmanYor(0.1, 9), "discount", Dirichlet(2), None, ["clusters"]),
        (Dirichlet(0.01), "concentration", Stable(0.5), None, ["correlation"]),
        (Dirichlet(4), None, GeneralizedGamma(0.3, 70), "mass", ["correlation"]),
    ],
)
def test_a_priors_own_implications_lead_back_to_it(root, root_open, group, group_open, targets):
    prior = Hierarchy(root, group)
    implied = {"clusters": prior.cluster_count(SIZES).mean, "correlation": prior.correlation()}
    wanted = {name: implied[name] for name in targets}
    found = elicit(SIZES, root=without(root, root_open), group=without(group, group_open), **wanted)
    assert found.root.parameters() == pytest.approx(root.parameters(), rel=1e-6)
    assert found.group.parameters() == pytest.approx(group.parameters(), rel=1e-6)


def test_an_unreachable_target_names_the_nearest_that_can_be_met():
    # At correlation 1/2, the fewest clusters come with one table a group and a root concentration of 1.
    with pytest.raises(InputError, match=r"No parameters give 1.2 .* the least .* is 1.5\."):
        elicit(SIZES, clusters=1.2, correlation=0.5)
    with pytest.raises(InputError, match=r"correlation 0.1: the least .* is 0.5\."):
        elicit(SIZES, correlation=0.1, root={"family": "dirichlet", "concentration": 1})
    with pytest.raises(InputError, match="the most"):
        elicit(SIZES, clusters=90, group={"family": "dirichlet", "concentration": 1})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"clusters": 100, "correlation": 0.5}, "above 1 and below 100"),
        ({"clusters": 10, "correlation": 1}, "above 0 and below 1"),
        ({"clusters": 10}, "one parameter for each target"),
        ({"clusters": 10, "correlation": 0.5, "root": "pitman_yor"}, "at most one a level"),
        ({"clusters": 10, "correlation": 0.5, "root": "gauss"}, "use dirichlet"),
    ],
)
def test_ill_posed_questions_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        elicit(SIZES, **keys)
