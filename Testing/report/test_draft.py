from typing import get_args

import pytest

from SpineCADLib.core.concerns import Concern, block, doubt, note
from SpineCADLib.findings.marrow_signs import Marrow
from SpineCADLib.report.cautions import named
from SpineCADLib.report.draft import draft_findings, draft_sections
from Testing.report.samples import make_result, make_row, phantom_findings

UNSURE = doubt("unsure", "its outline is uncertain", "L3-L4")
NAMES = doubt("no_sacrum", "the level names may be off by one")


def draft(*rows, concerns=()):
    return draft_sections(make_result(*rows, concerns=concerns))


def test_a_whole_draft():
    herniated = {"displacement_mm": 5.2, "canal_ap_mm": 8.8, "pfirrmann": 4, "side": "left", "sac": "compressed"}
    fractured = {"genant": 2, "height_loss": 0.31, "shape": "wedge", "fractured": True, "convex_wall": True}
    assert draft(
        make_row("L1-L2", "not_assessable"),
        make_row("L2-L3", "ok", "normal", slip_mm=-5.4, meyerding=1, sac="normal", modic=True),
        make_row("L3-L4", "ok", "bulge", doubtful=True, sac="normal", meyerding=0),
        make_row("L4-L5", "ok", "herniation", foramen_left="narrowed", foramen_right="narrowed", **herniated),
        *(make_row(f"L{n}", "ok", "normal") for n in "1234"),
        make_row("L5", "ok", "malignant", **fractured),
        concerns=(
            block("cut_off", "it is cut off", "L1-L2"),
            UNSURE,
            NAMES,
            note("series_chosen", "The T2 is series 4."),
            note("missing_slices", "A slice is missing."),
        ),
    ) == {
        "Technique": [
            "A slice is missing.",
            "The foramina were not assessed at L2-L3 and L3-L4.",
            "Not examined: coronal alignment, the conus, the facet joints and the soft tissues.",
        ],
        "Alignment": ["L2-L3: retrolisthesis of L2 on L3 by 5 mm (Meyerding I).", "No slip at L3-L4."],
        "Bodies": [
            "L5: moderate wedge compression fracture with 31% loss of height (morphometric Genant grade 2); "
            "age not known without STIR; malignant pattern (convex posterior wall).",
            "No compression fracture seen at L1 to L4.",
        ],
        "Discs": [
            "L2-L3: Modic change.",
            "L3-L4: disc bulge.",
            "L4-L5: disc herniation suspected, left of the midline, reaching 5 mm behind the bodies; "
            "thecal sac compressed, 8.8 mm deep; both foramina narrowed; disc degeneration (Pfirrmann IV).",
            "No herniation seen on the slices examined at L2-L3.",
        ],
        "Impression": [
            "L5: moderate compression fracture, malignant pattern.",
            "L4-L5: disc herniation suspected, left of the midline; thecal sac compressed; both foramina narrowed.",
            "L2-L3: retrolisthesis of L2 on L3 by 5 mm (Meyerding I).",
            "L3-L4: disc bulge (to be checked).",
            "Degenerative change at L2-L3 and L4-L5.",
        ],
        "Cautions": [
            "The level names may be off by one.",
            "Check L3-L4: its outline is uncertain.",
            "Not assessed at L1-L2: it is cut off.",
        ],
    }


def test_the_technique_names_the_series_and_their_limits():
    technique = " ".join(draft_findings(phantom_findings())[0])
    assert technique.startswith("TECHNIQUE: Sagittal T2 and T1")
    assert "single slice" in technique


def test_nothing_that_was_not_assessed_is_called_normal():
    unseen = make_row("L4-L5", "not_assessable")
    assert draft(unseen)["Impression"] == ["No level could be assessed."]
    assert draft(make_row("L3-L4", "ok", "normal"), unseen)["Impression"] == [
        "No herniation seen at the levels assessed."
    ]


def test_the_impression_says_when_no_disc_was_assessed():
    rows = make_row("L4-L5", "not_assessable"), make_row("L4", "ok", "normal")
    assert draft(*rows)["Impression"] == ["No fracture seen.", "Herniation was not assessed."]


def test_a_slip_with_no_length_is_still_borderline():
    row = make_row("L4-L5", "ok", "normal", meyerding=1, p_slip=0.01)
    assert draft(row)["Alignment"] == ["L4-L5: borderline slip of L4 on L5 (Meyerding I)."]


def test_a_possible_herniation_is_not_denied():
    row = make_row("L4-L5", "ok", "bulge", p_herniation=0.2, p_bulge=0.9)
    assert draft(row)["Impression"] == ["L4-L5: disc bulge, possibly a small herniation."]
    slight = row.but(p_herniation=0.01, p_bulge=0.5)
    assert draft(slight)["Impression"] == ["Degenerative change at L4-L5.", "No herniation seen."]


@pytest.mark.parametrize("marrow", [*get_args(Marrow), None])
def test_body_of_full_height_is_not_called_fractured(marrow):
    sections = draft(make_row("L3", "ok", "indeterminate", genant=0, marrow=marrow))
    assert all(sections[part][0].startswith("L3: abnormal marrow, no fracture") for part in ("Bodies", "Impression"))


def test_a_verdict_wins_and_settles_only_its_own_doubts():
    row = make_row("L3-L4", "ok", "herniation", doubtful=True, reader_verdict="normal")
    other = Concern("odd", "the sac is unclear", UNSURE.effect, "L3-L4", "sac")
    sections = draft(row, concerns=(UNSURE, NAMES, other))
    assert sections["Impression"] == ["No herniation seen."]
    assert sections["Cautions"] == ["The level names may be off by one.", "Check L3-L4: the sac is unclear."]
    assert draft(row.but(reader_verdict="herniation"))["Impression"] == ["L3-L4: disc herniation."]


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ("T10 T12 L1 L2 L4 L5", "T10, T12 to L2, L4 and L5"),
        ("T12-L1 L1-L2 L2-L3 L5-S1", "T12-L1 to L2-L3 and L5-S1"),
        ("L1 L1-L2 L2", "L1, L1-L2 and L2"),
    ],
)
def test_a_range_of_levels_skips_none(levels, words):
    assert named(levels.split()) == words


@pytest.mark.parametrize(
    ("level", "sizes", "words"),
    [
        ("L3-L4", {"canal_ap_mm": 9.6}, "L3-L4: thecal sac 9.6 mm deep."),
        ("L3-L4", {"canal_ap_mm": 10.0, "sac_area_mm2": 100.0}, "No herniation"),
        (
            "L5-S1",
            {"canal_ap_mm": 11.0, "sac_area_mm2": 88.0},
            "L5-S1: thecal sac 11.0 mm deep and 88 mm² in area, where it normally tapers.",
        ),
    ],
)
def test_a_narrow_sac_is_stated_behind_a_normal_disc(level, sizes, words):
    assert draft(make_row(level, "ok", "normal", sac="normal", **sizes))["Discs"][0].startswith(words)
