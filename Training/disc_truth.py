"""What each of a disc's probabilities is the probability of, in the labels of `discs.csv`."""

_PRESENT = ("1", "2", "3")
"""Modic change is labelled by its type."""
LABELS = {
    "p_herniation": (["finding"], ("herniation",)),
    "p_bulge": (["finding"], ("mild_bulge", "bulge", "herniation")),
    "p_slip": (["slip"], _PRESENT),
    "p_narrowing": (["narrowing"], _PRESENT),
    "p_modic": (["modic"], _PRESENT),
    "p_endplate_defect": (["upper_endplate", "lower_endplate"], _PRESENT),
    "p_upper_endplate": (["upper_endplate"], _PRESENT),
    "p_lower_endplate": (["lower_endplate"], _PRESENT),
}
"""The columns of the labels, and the values that count as positive in any of them."""


def is_labelled(column: str, label: dict[str, str]) -> bool:
    return all(name in label for name in LABELS[column][0])


def truth(column: str, label: dict[str, str]) -> bool:
    names, positive = LABELS[column]
    return any(label[name] in positive for name in names)
