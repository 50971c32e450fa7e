from typing import get_args

import pytest

from SpineCADLib.findings.marrow_signs import Marrow
from SpineCADLib.report import draft


def draft_findings(discs, vertebrae):
    return [" ".join(sentences) for sentences in draft.draft_findings(discs, vertebrae)]


def test_each_kind_of_finding_has_its_sentence():
    discs = [
        DiscRow("L1-L2", "not_assessable"),
        DiscRow("L2-L3", "ok", "normal", slip_mm=-3.4, meyerding=1),
        DiscRow("L3-L4", "ok", "bulge", doubtful=True),
        DiscRow("L4-L5", "ok", "herniation", 0.9, 5.2, 9.0, 8.8, pfirrmann=4, side="left"),
    ]
    fracture = {"genant": 2, "height_loss": 0.31, "shape": "wedge", "marrow": "preserved", "convex_wall": False}
    vertebrae = [VertebraRow("L1", "ok", "benign", **fracture), *(VertebraRow(f"L{n}", "ok", "normal") for n in "234")]
    assert draft_findings(discs, vertebrae) == [
        "L1: wedge compression fracture with 31% loss of height (morphometric Genant grade 2); benign pattern "
        "(fatty marrow preserved, back wall not convex). No compression fracture seen at L2, L3 and L4.",
        "L4-L5: disc herniation suspected, left of the midline, reaching 5 mm behind the bodies, with the canal 9 mm "
        "from front to back. Disc bulge at L3-L4. No herniation seen on the slices examined at L2-L3. "
        "Disc degeneration at L4-L5 (Pfirrmann IV). Retrolisthesis of L2 on L3 by 3 mm (Meyerding I).",
        "Not assessed: L1-L2. Uncertain, to be checked on the images: L3-L4.",
    ]


def test_nothing_assessed_says_nothing_reassuring():
    assert draft_findings([DiscRow("L4-L5", "not_assessable")], []) == ["No level could be assessed."]


@pytest.mark.parametrize("marrow", [*get_args(Marrow), None])
def test_body_of_full_height_is_not_called_fractured(marrow):
    (text,) = draft_findings([], [VertebraRow("L3", "ok", "indeterminate", genant=0, marrow=marrow)])
    assert "marrow" in text
    assert "fracture" not in text


def test_readers_verdict_wins():
    row = DiscRow("L4-L5", "ok", "herniation", doubtful=True, reader_verdict="normal")
    assert draft_findings([row], []) == ["No herniation seen on the slices examined at L4-L5."]
