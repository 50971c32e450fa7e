from typing import get_args

import pytest

from SpineCADLib.core.concerns import doubt
from SpineCADLib.findings.marrow_signs import Marrow
from SpineCADLib.report import draft
from Testing.report.samples import make_result, make_row


def draft_findings(discs, vertebrae, *concerns):
    return [
        " ".join(sentences) for sentences in draft.draft_findings(make_result(*discs, *vertebrae, concerns=concerns))
    ]


def test_each_kind_of_finding_has_its_sentence():
    discs = [
        make_row("L1-L2", "not_assessable"),
        make_row("L2-L3", "ok", "normal", slip_mm=-3.4, meyerding=1),
        make_row("L3-L4", "ok", "bulge", doubtful=True),
        make_row(
            "L4-L5",
            "ok",
            "herniation",
            p_herniation=0.9,
            displacement_mm=5.2,
            canal_ap_mm=8.8,
            pfirrmann=4,
            side="left",
        ),
    ]
    fracture = {"genant": 2, "height_loss": 0.31, "shape": "wedge", "marrow": "preserved", "convex_wall": False}
    vertebrae = [make_row("L1", "ok", "benign", **fracture), *(make_row(f"L{n}", "ok", "normal") for n in "234")]
    assert draft_findings(discs, vertebrae, doubt("unsure", "unsure", "L3-L4")) == [
        "L1: moderate wedge compression fracture with 31% loss of height (morphometric Genant grade 2); "
        "age not known without STIR; benign pattern. No compression fracture seen at L2, L3 and L4.",
        "L2-L3: retrolisthesis of L2 on L3 by 3 mm (Meyerding I). L3-L4: disc bulge. "
        "L4-L5: disc herniation suspected, left of the midline, reaching 5 mm behind the bodies; "
        "thecal sac 8.8 mm deep; "
        "disc degeneration (Pfirrmann IV). No herniation seen on the slices examined at L2-L3. "
        "The thecal sac was not graded at L2-L3, L3-L4 and L4-L5. "
        "The foramina were not assessed at L2-L3, L3-L4 and L4-L5.",
        "Not assessed: L1-L2. Uncertain, to be checked on the images: L3-L4.",
    ]


def test_nothing_assessed_says_nothing_reassuring():
    assert draft_findings([make_row("L4-L5", "not_assessable")], []) == ["No level could be assessed."]


@pytest.mark.parametrize("marrow", [*get_args(Marrow), None])
def test_body_of_full_height_is_not_called_fractured(marrow):
    (text,) = draft_findings([], [make_row("L3", "ok", "indeterminate", genant=0, marrow=marrow)])
    assert text.startswith("L3: abnormal marrow, no fracture")


def test_readers_verdict_wins():
    row = make_row("L4-L5", "ok", "herniation", sac="normal", doubtful=True, reader_verdict="normal")
    assert draft_findings([row], [], doubt("unsure", "unsure", "L4-L5")) == [
        "No herniation seen on the slices examined at L4-L5. The foramina were not assessed at L4-L5."
    ]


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
    assert draft_findings([make_row(level, "ok", "normal", sac="normal", **sizes)], [])[0].startswith(words)
