"""From the options of a study to the recipes that it may use."""

from collections.abc import Sequence

from SpineCADLib.features.choices import NORMALISATIONS, ROI_RULES, SEQUENCES, SETS
from SpineCADLib.features.recipe import Recipe


def candidate_recipes(
    target: str,
    sets: Sequence[str] = (),
    sequence: str | None = None,
    normalisation: str | None = None,
    roi_rule: str | None = None,
) -> list[Recipe]:
    """The paper's own set with `sets` added, for each choice that was left open, the preferred one first."""
    chosen = tuple(sorted({SETS[target][0], *sets}, key=lambda name: (*SETS[target], name).index(name)))
    sequences = [sequence] if sequence else SEQUENCES[target]
    if chosen == ("shares",):
        sequences = ["any"]
    elif "t2" in chosen:
        sequences = [sequence or "t1"]
    return [
        Recipe(target, chosen, each, normalisation or NORMALISATIONS[target][0], rule)
        for each in sequences
        for rule in ([roi_rule] if roi_rule else ROI_RULES[target])
    ]


def describe_recipe(recipe: Recipe) -> str:
    scans = " and ".join(map(str.upper, recipe.sequences)) or "the outlines alone"
    rule = f"ROI rule {recipe.roi_rule}" if recipe.target == "herniation" else f"normalisation {recipe.normalisation}"
    return f"{' + '.join(recipe.sets)}, from {scans}, {rule}"
