"""A few sentences of findings, for a reader to copy and correct."""

from collections.abc import Iterable, Iterator, Sequence

from SpineCADLib.core import anatomy
from SpineCADLib.core.findings import DiscRow, VertebraRow
from SpineCADLib.report.tables import Row, cell_text, class_words, final_class, severity

_SIDES = {"left": "left of the midline", "right": "right of the midline", "central": "in the midline"}
_MARROW = {
    "preserved": "fatty marrow preserved",
    "unclear": "marrow not clearly preserved",
    "replaced": "marrow replaced",
    None: "marrow not assessed",
}
_WALL = {True: "back wall convex", False: "back wall not convex", None: "back wall not assessed"}


def draft_findings(discs: Sequence[DiscRow], vertebrae: Sequence[VertebraRow]) -> list[list[str]]:
    """A list of sentences each for the bodies, the discs and what is left to check, where there is something to say."""
    paragraphs = (_bodies(vertebrae), _discs(discs), _cautions([*vertebrae, *discs]))
    return [sentences for sentences in map(list, paragraphs) if sentences]


def _bodies(rows: Sequence[VertebraRow]) -> Iterator[str]:
    for row in rows:
        if severity(row) == "abnormal":
            yield f"{row.level}: {_deformity(row)}; {_cause(row)}."
    if normal := _levels(rows, "normal"):
        yield f"No compression fracture seen at {normal}."


def _deformity(row: VertebraRow) -> str:
    if not row.genant:
        return "abnormal body, with no loss of height that reaches Genant grade 1"
    kind = f"{row.shape} compression fracture" if row.shape else "compression fracture"
    return f"{kind} with {cell_text(row, 'height_loss')} loss of height (morphometric Genant grade {row.genant})"


def _cause(row: VertebraRow) -> str:
    name = final_class(row)
    words = "cause indeterminate" if name == "indeterminate" else class_words(row, name)
    return (
        f"{words}, by the reader"
        if row.reader_verdict
        else f"{words} ({_MARROW[row.marrow]}, {_WALL[row.convex_wall]})"
    )


def _discs(rows: Sequence[DiscRow]) -> Iterator[str]:
    for row in rows:
        if final_class(row) == "herniation":
            parts = [f"{row.level}: disc herniation suspected", *([_SIDES[row.side]] if row.side else [])]
            if round(row.displacement_mm or 0):
                parts.append(f"reaching {row.displacement_mm:.0f} mm behind the bodies")
            if row.canal_ap_mm is not None:
                parts.append(f"with the canal {row.canal_ap_mm:.0f} mm from front to back")
            yield ", ".join(parts) + "."
    if bulges := _levels(rows, "bulge"):
        yield f"Disc bulge at {bulges}."
    if normal := _levels(rows, "normal"):
        yield f"No herniation seen on the slices examined at {normal}."
    if worn := [f"{row.level} (Pfirrmann {cell_text(row, 'pfirrmann')})" for row in rows if (row.pfirrmann or 0) >= 4]:
        yield f"Disc degeneration at {_listed(worn)}."
    for row in rows:
        if row.meyerding and row.slip_mm:
            upper, lower = anatomy.bodies_beside(row.level)
            kind = "Anterolisthesis" if row.slip_mm > 0 else "Retrolisthesis"
            grade = cell_text(row, "meyerding")
            yield f"{kind} of {upper} on {lower} by {abs(row.slip_mm):.0f} mm (Meyerding {grade})."


def _cautions(rows: Sequence[Row]) -> Iterator[str]:
    unassessed = [row.level for row in rows if final_class(row) is None]
    if unassessed:
        yield "No level could be assessed." if len(unassessed) == len(rows) else f"Not assessed: {_listed(unassessed)}."
    if doubtful := [row.level for row in rows if row.doubtful and final_class(row) and not row.reader_verdict]:
        yield f"Uncertain, to be checked on the images: {_listed(doubtful)}."


def _levels(rows: Iterable[Row], name: str) -> str:
    return _listed([row.level for row in rows if final_class(row) == name])


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
