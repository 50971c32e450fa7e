"""Narrowing, Modic change and endplate defects, on painted lesions. The model card has the figures on real ones."""

import numpy as np
import pytest

from SpineCADLib.core.exam import Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.findings.disc_network import endplate_pictures
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.findings.endplate_defect import defect_class
from SpineCADLib.findings.narrowing import is_narrowed
from SpineCADLib.report import tables
from SpineCADLib.report.draft import draft_sections
from Testing.known_spine import DISC_SIGNAL, exam_of, judged, known_spine
from Testing.report.samples import make_result, make_row, phantom_findings


@pytest.mark.parametrize("tilt", [-20, 0, 25])
def test_each_endplate_is_pictured_with_its_own_bone_at_the_bottom(tilt):
    spine = judged(known_spine(0.5, tilt, image=True, L2={"signal": 400}, L3={"signal": 600}))[1].spines.primary
    upper, lower = endplate_pictures(spine.series, disc_slices(spine)["L2-L3"][0], 33)
    for picture, bone in ((upper, 600), (lower, 400)):
        assert picture[2:7, 10:-10] == pytest.approx(DISC_SIGNAL, abs=15)
        assert picture[12:, 10:-10] == pytest.approx(bone, abs=15)


@pytest.mark.parametrize(
    ("body", "points", "dented", "spared"), [("L3", [10, 11], "upper", "lower"), ("L2", [4, 5], "lower", "upper")]
)
def test_a_painted_node_raises_its_own_endplate(body, points, dented, spared):
    before = phantom_findings()
    spine = before.spines.primary
    voxels = spine.series.voxels.copy()
    places = np.moveaxis(np.indices(voxels.shape[1:]), 0, -1) * spine.grid.spacing[1:]
    voxels[0][np.linalg.norm(places - spine.points(body)[points].mean(axis=0), axis=-1) < 5] = np.percentile(voxels, 20)
    exam = exam_of(t2=Series.from_array(voxels, spine.grid))
    after, _ = judged(Inputs("", exam, spine.outlines, spine.landmarks))
    rises = {
        name: getattr(after["L2-L3"], column) - getattr(before.row("L2-L3"), column)
        for name, column in (("upper", "p_upper_endplate"), ("lower", "p_lower_endplate"))
    }
    assert rises[dented] > 0.1 + abs(rises[spared])


def test_a_thinner_disc_is_likelier_narrowed_and_is_marked():
    tall, (thin, result) = judged(known_spine(image=True))[0], judged(known_spine(image=True, L3={"disc": 2.5}))
    assert thin["L3-L4"].p_narrowing > tall["L3-L4"].p_narrowing
    assert thin["L3-L4"].narrowing
    marked = {marker.level for marker in result.markers if marker.quantity == "narrowing"}
    assert marked == {row.level for row in result.discs if row.narrowing}


def test_a_dark_disc_of_full_height_is_not_narrowed():
    cuts = {"p_narrowing": 0.5}
    assert [is_narrowed({"p_narrowing": 0.8, "relative_height": share}, cuts) for share in (0.7, 1.1)] == [True, False]


def test_without_an_image_they_are_empty():
    row = judged(known_spine())[0]["L3-L4"]
    assert row.status == "ok"
    assert (row.narrowing, row.modic, row.endplate_defect, row.p_slip) == (None,) * 4


@pytest.mark.parametrize(
    ("chances", "expected"),
    [((0.4, 0.7, 0.1), "none"), ((0.6, 0.7, 0.3), "upper"), ((0.6, 0.3, 0.4), "lower"), ((0.8, 0.6, 0.9), "both")],
)
def test_where_the_defect_is(chances, expected):
    cells = dict(zip(("p_endplate_defect", "p_upper_endplate", "p_lower_endplate"), chances, strict=True))
    assert defect_class(cells, dict.fromkeys(cells, 0.5)) == expected


def test_the_draft_names_the_body_whose_endplate_it_is():
    row = make_row("L4-L5", "ok", "bulge", narrowing=True, modic=True, endplate_defect="upper")
    assert draft_sections(make_result(row))["Discs"] == [
        "L4-L5: disc bulge; narrowed disc space; Modic change; defect of the upper endplate of L5."
    ]
    assert "; possible Modic change;" in draft_sections(make_result(row.but(p_modic=0.55)))["Discs"][0]
    overruled = row.but(reader_narrowing=False, reader_modic=False, reader_endplate_defect="lower")
    assert tables.summary(overruled) == "bulge; Endplate defect above the disc"
