"""The public scans as each kind of input that Koh's model may be given."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from SpineCADLib.core import anatomy
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.outlines import Outlined
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.localize.assembly import assemble
from Training.datasets import rows
from Training.spines import outlined_spines

SOURCES = ("sudirman", "spider")
Patient = tuple[str, str]
"""A source and a case."""


def as_outlined(spine: Spine) -> Spine:
    return spine


def as_landmarks(spine: Spine) -> Spine:
    """Only the points that were derived from the outlines, as if a user had placed them."""
    nothing = spine.outlines.renamed(dict.fromkeys(spine.outlines.names))
    return assemble(spine.series, Outlined(nothing), spine.landmarks)


def as_bodies(spine: Spine) -> Spine:
    bodies = spine.outlines.renamed({name: None for name in spine.outlines.names if not anatomy.is_body(name)})
    return assemble(spine.series, Outlined(bodies), {})


def herniations() -> dict[Patient, dict[str, bool]]:
    """Whether each graded lumbar disc is herniated."""
    graded: dict[Patient, dict[str, bool]] = {}
    for source in SOURCES:
        for row in rows(source, "discs"):
            if row["finding"] != "unknown" and row["level"] in anatomy.LUMBAR_DISCS:
                graded.setdefault((source, row["case"]), {})[row["level"]] = row["finding"] == "herniation"
    return graded


def scans(sequence: str, form: Callable[[Spine], Spine]) -> Iterator[tuple[Patient, Spines | None]]:
    """Each patient that has the sequence, with None if the scan was refused."""
    for source in SOURCES:
        for case in (row["case"] for row in rows(source) if row[sequence]):
            spine = outlined_spines().get((source, case, sequence))
            yield (source, case), alone(form(spine)) if spine else None


def without_image(spines: Spines | None) -> Spines | None:
    return spines and alone(replace(spines.primary, series=None))


def alone(spine: Spine) -> Spines:
    return Spines(Exam((spine.series,) if spine.series else ()), spine)
