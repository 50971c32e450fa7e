"""Upgrade a scene of version 0.1.0, which knew only a T1 and a T2, and kept its concerns as sentences."""

import json
from typing import Any

from SpineCADLib.core.concerns import Concern, Lifetime, block, doubt, note
from SpineCADLib.scene import nodes
from SpineCADLib.scene.nodes import Node

_LASTING = {
    "its outline is uncertain": ("uncertain_outline", Lifetime.OUTLINE),
    "covers only part": ("partial_outline", Lifetime.OUTLINE),
    "skipped in the segmentation": ("skipped_body", Lifetime.OUTLINE),
    "don't lie on the bodies": ("misplaced_outlines", Lifetime.OUTLINE),
    "finds no lumbar spine": ("misplaced_outlines", Lifetime.OUTLINE),
    "names are a guess": ("no_sacrum", Lifetime.NAMES),
    "sacrum is unclear": ("unclear_sacrum", Lifetime.NAMES),
    "S1 is as square": ("square_sacrum", Lifetime.NAMES),
    "counts them differently": ("counted_differently", Lifetime.NAMES),
}
"""By words of their sentences. The other doubts, and these notes, are found anew by every analysis."""
_FOUND_ANEW = ("line up", "The scan given as", "wrong way round")


def upgrade_record(record: Node) -> None:
    had = json.loads(record.GetParameter("subject"))
    names = ["t2", "t1", "segmentation", *["landmarks"] * len(had)]
    record.SetParameter("subject", json.dumps([name for name, is_there in zip(names, had, strict=False) if is_there]))
    record.SetNodeReferenceID("series_t1", record.GetNodeReferenceID("marrow"))
    for node in nodes.references(record, "evidence"):
        node.SetAttribute(nodes.SEQUENCE, "t1" if node.IsA("vtkMRMLMarkupsClosedCurveNode") else "primary")
    record.SetParameter("by_network", json.dumps(bool(json.loads(record.GetParameter("context"))["models"])))


def lasting_concerns(context: dict[str, Any]) -> list[Concern]:
    notes = [
        each for each in (*context["input_notes"], *context["notes"]) if not any(words in each for words in _FOUND_ANEW)
    ]
    concerns = [note("unspecified", sentence) for sentence in notes]
    for level, sentence in {**context["doubts"], "": context["naming_doubt"]}.items():
        concerns += [
            doubt(code, sentence, level, lifetime) for words, (code, lifetime) in _LASTING.items() if words in sentence
        ]
    cut_off = "it is cut off by the edge of the segmentation"
    return concerns + [block("cut_off", cut_off, body, Lifetime.OUTLINE) for body in context["cropped"]]
