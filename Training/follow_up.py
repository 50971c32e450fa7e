"""Measure how well each measure repeats, for `spinecad compare`, and check that command on other patients."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.result import Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Unit
from SpineCADLib.localize.signature import signature_of
from SpineCADLib.localize.spines import locate
from SpineCADLib.pipeline import judge
from SpineCADLib.report.result import Provenance, SavedResult, from_json, to_json
from SpineCADLib.studies.comparison import REPEATABILITY, Comparison, difference
from Training.cards import share, write_table
from Training.datasets import fold
from Training.deformation import COLLAPSE_SHAPES, BodyBox, collapse
from Training.shipping import ship
from Training.spines import outlined_spines

PAGE = "../../docs/your-site.md"
TUNING_FOLDS = {"sudirman": (1,), "spider": (1, 2)}
PERCENTILE = 99
FEWEST_PAIRS = 100
COLLAPSE = 0.2
SLICES_APART_MM = 3

Patient = tuple[str, str]


def _saved(spine: Spine) -> SavedResult:
    assert spine.series is not None
    analysis = judge("", Spines(Exam((spine.series,)), spine, by_network=True))
    return from_json(to_json(analysis, Provenance(signature=signature_of(spine))))


@cache
def result(patient: Patient, sequence: str) -> SavedResult:
    return _saved(outlined_spines()[*patient, sequence])


@cache
def altered(patient: Patient, body: str = "", shape: str = "") -> SavedResult | None:
    """The T2 turned by 4 degrees, on pixels 15 % larger, and outlined afresh; with a `body`, that has collapsed too."""
    spine = outlined_spines()[*patient, "t2"]
    assert spine.series is not None
    image = spine.series.image(0)
    if body:
        grid = collapse(np.indices(image.shape, np.float32), BodyBox.around(spine.midline_mask(body)), shape, COLLAPSE)
        image = ndimage.map_coordinates(image, grid, order=1)
    turned = ndimage.rotate(image, 4, reshape=False, order=1)
    pixels = ndimage.affine_transform(turned, np.eye(2) * 1.15, 0.3, tuple(int(n / 1.15) for n in image.shape), order=1)
    return _outlined(pixels, spine.grid.affine @ np.diag([1, 1.15, 1.15, 1]))


@cache
def slab_slice(patient: Patient, side: int) -> SavedResult | None:
    """One of two slices, 0 and 1, on either side of a slab's midline."""
    spine = outlined_spines()[*patient, "t2"]
    assert spine.series is not None
    apart = max(1, round(SLICES_APART_MM / spine.grid.spacing[0]))
    first = np.clip(spine.slice_of(spine.bodies[-3]) - apart // 2, 0, spine.grid.shape[0] - 1 - apart)
    return _outlined(spine.series.image(first + side * apart), spine.grid.affine)


def _outlined(t2: np.ndarray, affine: np.ndarray) -> SavedResult | None:
    series = Series.from_array(t2[None], Grid((1, t2.shape[0], t2.shape[1]), affine), Weighting.T2)
    try:
        return _saved(locate(Inputs("", Exam((series,)))).primary)
    except InputError:
        return None


def patients(*, tuning: bool) -> list[Patient]:
    """Those with a T1 and a T2. The others are fold 0, which no shipped network of outlines has seen."""
    spines = outlined_spines()
    both = [(source, case) for source, case, name in spines if name == "t1" and (source, case, "t2") in spines]
    return [each for each in both if fold(*each) in (TUNING_FOLDS[each[0]] if tuning else (0,))]


def is_kept(pair: Comparison | None) -> bool:
    try:
        return pair is not None and pair.match.is_same_spine
    except InputError:
        return False


def measured_limits() -> dict[str, float]:
    sizes = defaultdict(list)
    for patient in patients(tuning=True):
        pair = Comparison(result(patient, "t1"), result(patient, "t2"), {})
        for each in pair.changes if is_kept(pair) and not pair.is_recounted else ():
            if not each.measure.grades:
                sizes[each.measure.column].append(abs(difference(each.measure, each.earlier, each.later, pair.scale)))
    limits = {
        name: round(float(np.percentile(own, PERCENTILE)), 3) for name, own in sizes.items() if len(own) >= FEWEST_PAIRS
    }
    rows = [(f"`{name}`", len(sizes[name]), _limit_words(name, limit)) for name, limit in limits.items()]
    write_table(PAGE, "limits", ("Measure", "Pairs", "Limit"), rows)
    return limits


def _limit_words(column: str, limit: float) -> str:
    measure = next(own[column] for own in map(catalogue.measures, Table) if column in own)
    return f"{np.exp(limit):.0f} times the odds" if measure.unit is Unit.PROBABILITY else measure.text(limit)


def _unsigned(pair: Comparison | None) -> Comparison | None:
    return replace(pair, earlier=replace(pair.earlier, provenance=Provenance())) if pair else None


def trials(group: list[Patient]) -> Iterator[tuple[str, Patient, str, SavedResult | None, SavedResult | None]]:
    """Each with the body that has collapsed, if one has. The levels and the shapes of collapse go round."""
    for index, patient in enumerate(group):
        t1, t2, spine = result(patient, "t1"), result(patient, "t2"), outlined_spines()[*patient, "t2"]
        yield "T1 against T2", patient, "", t1, t2
        yield "T2 against itself, resampled", patient, "", t2, altered(patient)
        if (body := anatomy.LUMBAR_BODIES[index % 5]) in spine.bodies and body not in spine.blocked:
            later = altered(patient, body, COLLAPSE_SHAPES[index % 3])
            yield "T1 against T2, resampled, with a new collapse", patient, body, t1, later
        for other in [each for each in group[index + 1 :] if each[0] == patient[0]][:8]:
            yield "Two patients of one source", patient, "", t2, result(other, "t2")
    for patient in (key[:2] for key in outlined_spines() if key[0] == "spider-slabs"):
        yield (
            "Slices about 3 mm apart, in all of SPIDER's slabs",
            patient,
            "",
            slab_slice(patient, 0),
            slab_slice(patient, 1),
        )


def _share(answers: list[tuple[Patient, bool]]) -> str:
    return share([" ".join(patient) for patient, _ in answers], [answer for _, answer in answers]) if answers else ""


def write_figures(limits: dict[str, float]) -> None:
    columns: dict[str, list[list[tuple[Patient, bool]]]] = defaultdict(lambda: [[], [], [], []])
    for name, patient, body, earlier, later in trials(patients(tuning=False)):
        pair = Comparison(earlier, later, limits) if earlier and later else None
        kept, by_shape, quiet, found = columns[name]
        kept.append((patient, is_kept(pair)))
        by_shape.append((patient, is_kept(_unsigned(pair))))
        if name.startswith("Two"):
            continue
        compared = pair if is_kept(pair) else None
        if compared and not body:
            quiet += [(patient, not each.beyond_noise) for each in compared.changes if each.beyond_noise is not None]
        # The collapse was made in the T2, so the T2's first name for the body is the one to look for.
        reported = compared.collapses() if compared else {}
        found.append((patient, _names_body(patient, compared, body, reported) if body else bool(reported)))
    header = ("Trial", "Taken for one spine", "By shape alone", "Rows with no change", "A collapse is reported")
    write_table(PAGE, "follow-up", header, [(name, *map(_share, own)) for name, own in columns.items()])


def _names_body(patient: Patient, pair: Comparison | None, body: str, reported: dict[str, str]) -> bool:
    if pair is None:
        return False
    with_t2 = Comparison(result(patient, "t2"), pair.later, {})
    return any(with_t2.levels.get(level) == body for level in reported)


if __name__ == "__main__":
    measured = measured_limits()
    ship(REPEATABILITY, json.dumps(measured, indent=1) + "\n")
    write_figures(measured)
