import pytest

from hdpkit import species
from hdpkit.errors import InputError


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"additional": -1}, "additional: found -1; it should be greater than or equal to 0."),
        ({"additional": [5, -1]}, "additional.1: found -1; it should be greater than or equal to 0."),
        ({"additional": {"A": -1}}, "additional.A: found -1; it should be greater than or equal to 0."),
        ({"usable_fraction": 80}, "usable_fraction: found 80; it should be less than or equal to 1."),
        (
            {"additional": [1, 0]},
            "additional: found [1, 0]. Give each number once, any 0 first, and no commas in thousands.",
        ),
        ({"aditional": 5}, 'unknown key "aditional". Did you mean "additional"?'),
    ],
)
def test_a_key_with_several_forms_gets_one_plain_line(values, message):
    with pytest.raises(InputError) as caught:
        species.Outputs.parse(values)
    assert str(caught.value) == message


def test_a_missing_key_is_located():
    with pytest.raises(InputError, match=r"^mine\.priors\.discount\.beta\.b: Field required$"):
        species.Model.parse({"priors": {"discount": {"beta": {"a": 1}}}}, "mine")
