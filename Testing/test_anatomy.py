import pytest

from SpineCADLib.core import anatomy


@pytest.mark.parametrize(
    ("text", "level"),
    [
        *((text, "L4") for text in ("l4", "L4 vertebra", "vertebrae_L4", " L 4 ")),
        *((text, "L4-L5") for text in ("L4/5", "l4_l5", "L4L5", "L4 - L5 disc")),
        ("L5-S", "L5-S1"),
        ("Th12", "T12"),
        *((text, None) for text in ("L1-L3", "L9", "canal", "label4", "S2")),
    ],
)
def test_spellings(text, level):
    assert anatomy.parse_level(text) == level


def test_variants_keep_their_anatomical_order():
    assert anatomy.head_to_foot(["S1", "L6", "L1", "T13-L1", "T13", "T9"]) == ["T9", "T13", "T13-L1", "L1", "L6", "S1"]
    assert anatomy.bodies_upwards("S1")[:7] == ("S1", "L5", "L4", "L3", "L2", "L1", "T12")
