"""`report.html`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from SpineCADLib.core.findings import DiscRow, Findings, VertebraRow
from SpineCADLib.report import figures, tables
from SpineCADLib.report.draft import draft_findings
from SpineCADLib.report.figures import Figure
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.pictures import Picture

_FURTHER_COLUMNS = {DiscRow: ("side", "reader_verdict"), VertebraRow: ("marrow", "reader_verdict")}
_EVIDENCE = {
    DiscRow: (
        *("p_herniation", "displacement_mm", "side", "canal_ap_mm", "height_mm", "slip_mm", "meyerding", "pfirrmann"),
        *("slices_examined", "basis"),
    ),
    VertebraRow: (
        *("p_fracture", "p_malignant", "height_loss", "genant", "shape", "wall_convexity_mm", "convex_wall"),
        *("marrow", "marrow_to_disc", "marrow_to_bodies", "basis"),
    ),
}


@dataclass(frozen=True)
class CloseUp:
    row: tables.Row
    figures: list[Figure]
    evidence: list[str]
    """The columns that have a value."""


def write_report(findings: Findings, path: Path) -> None:
    views = findings.views
    pictures = [Picture.midline(spine) for spine in dict.fromkeys((views.primary, views.t2, views.t1)) if spine]
    overviews = _paired([figures.overview(findings, picture) for picture in pictures])
    rows: list[tables.Row] = [*findings.vertebrae, *findings.discs]
    shown = sorted(filter(_needs_close_up, rows), key=lambda row: tables.severity(row) != "abnormal")
    quantities = {marker.quantity for marker in findings.markers}
    write_page(
        path,
        "case.html",
        findings=findings,
        case_for_css="".join(f"\\{ord(letter):06x}" for letter in findings.case[:80]),
        aspect=sum(figure.picture.aspect for figure in overviews),
        draft=draft_findings(findings.discs, findings.vertebrae),
        overviews=overviews,
        legend={name: colour for name, (colour, own) in figures.MARKER_KINDS.items() if quantities.intersection(own)},
        sections=[
            ("Discs", findings.discs, _table_columns(DiscRow, findings.discs)),
            ("Vertebral bodies", findings.vertebrae, _table_columns(VertebraRow, findings.vertebrae)),
        ],
        close_ups=[_close_up(findings, pictures, row) for row in shown],
        colours=figures.MARKER_COLOURS,
        tables=tables,
    )


def _needs_close_up(row: tables.Row) -> bool:
    """Whatever the product or the reader found abnormal, and any slip."""
    return bool({tables.class_of(row), row.reader_verdict} - {None, "normal"} or getattr(row, "meyerding", None))


def _table_columns(row_type: type[tables.Row], rows: Sequence[tables.Row]) -> list[str]:
    return tables.filled((*tables.MAIN_COLUMNS[row_type], *_FURTHER_COLUMNS[row_type]), rows)


def _close_up(findings: Findings, pictures: list[Picture], row: tables.Row) -> CloseUp:
    """A body is shown on each sequence, and a disc on the one that it was measured on."""
    wanted = pictures if isinstance(row, VertebraRow) else pictures[:1]
    shown = [
        figures.close_up(findings, picture, row)
        for picture in wanted
        if row.level in (*picture.spine.bodies, *picture.spine.discs)
    ]
    return CloseUp(row, _paired(shown), tables.filled(_EVIDENCE[type(row)], [row]))


def _paired(shown: list[Figure]) -> list[Figure]:
    """A lone image gets a bare copy beside it, since lines hide what they mark."""
    if len(shown) == 1 and shown[0].image:
        return [*shown, replace(shown[0], shapes=[], labels=[], caption="The same, unmarked")]
    return shown
