import pytest

from sktime_bel.quantities import parse_threshold


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        *[(text, "Kp", 14 / 3) for text in ("5-", "4.67", "4.7", 4.667, "g1")],
        ("5+", "kp", 16 / 3),
        ("5o", "kp", 5),
        ("4.5", "kp", 4.5),
        ("4.67", "dst", 4.67),
        ("\N{MINUS SIGN}50", "dst", -50),
        ("Severe", "dst", -200),
    ],
)
def test_thresholds_as_people_write_them(text, name, value):
    assert parse_threshold(text, name) == value


@pytest.mark.parametrize(
    ("text", "name"), [("47", "kp"), ("9+", "kp"), ("G1", "dst"), ("nan", None)]
)
def test_impossible_thresholds(text, name):
    with pytest.raises(ValueError, match="threshold"):
        parse_threshold(text, name)
