"""Every finding that SpineCAD gives, and the columns that follow from them."""

from dataclasses import replace
from functools import cache

from SpineCADLib.core.result import Table
from SpineCADLib.findings import (
    bone_quality,
    canal,
    degeneration,
    diffuse_marrow,
    endplate_defect,
    foramina,
    fracture,
    herniation,
    lordosis,
    marrow,
    modic,
    narrowing,
    oedema,
    retropulsion,
    sac,
    slip,
)
from SpineCADLib.findings.declaration import YES_OR_NO, Finding, Grade, Measure

FINDINGS = [
    herniation.FINDING,
    canal.FINDING,
    sac.FINDING,
    *foramina.FINDINGS,
    slip.FINDING,
    degeneration.FINDING,
    narrowing.FINDING,
    modic.FINDING,
    endplate_defect.FINDING,
    fracture.FINDING,
    marrow.FINDING,
    retropulsion.FINDING,
    oedema.FINDING,
    lordosis.FINDING,
    bone_quality.FINDING,
    diffuse_marrow.FINDING,
]
"""The first of each table is its headline: the one that `status` and `reader_verdict` speak of."""

_RELEASED_ORDER = {
    Table.DISCS: "level status finding p_herniation displacement_mm height_mm canal_ap_mm slip_mm pfirrmann basis note "
    "meyerding side slice slices_examined doubtful reader_verdict",
    Table.VERTEBRAE: "level status vcf_class p_fracture p_malignant genant height_loss anterior_mm middle_mm "
    "posterior_mm basis note shape wall_convexity_mm convex_wall marrow marrow_to_disc marrow_to_bodies doubtful "
    "reader_verdict",
    Table.STUDY: "level",
}
"""Version 0.1.0 fixed the places of these columns. All others follow them, so this never changes."""

_OF_EVERY_ROW = (
    Measure("level", "Level"),
    Measure("status", "Status", grades={"ok": Grade("ok"), "not_assessable": Grade("not assessable")}),
    Measure("note", "Note"),
    Measure("doubtful", "Doubtful", grades=YES_OR_NO),
)


def findings_of(table: Table) -> list[Finding]:
    return [finding for finding in FINDINGS if finding.table is table]


def graded(table: Table) -> list[Finding]:
    return [finding for finding in findings_of(table) if finding.graded_by]


def headline(table: Table) -> Finding:
    return findings_of(table)[0]


def verdict_column(finding: Finding) -> str:
    is_headline = finding is headline(finding.table) and finding.table is not Table.STUDY
    return "reader_verdict" if is_headline else f"reader_{finding.graded_by}"


def measures(table: Table) -> dict[str, Measure]:
    """By column, in the order of the declarations, and then the reader's verdicts."""
    return _measures(table, tuple(FINDINGS))


def calibrated_columns() -> list[str]:
    """The probabilities that a site's model may adjust."""
    return [each.column for finding in FINDINGS for each in finding.measures if each.chance_of]


def columns(table: Table) -> list[str]:
    """In the order of the files."""
    return list(dict.fromkeys([*_RELEASED_ORDER[table].split(), *measures(table)]))


@cache
def _measures(table: Table, _findings: tuple[Finding, ...]) -> dict[str, Measure]:
    found = {each.column: each for each in (_OF_EVERY_ROW[:1] if table is Table.STUDY else _OF_EVERY_ROW)}
    found |= {each.column: each for finding in findings_of(table) for each in finding.measures}
    for finding in graded(table):
        column, answer = verdict_column(finding), found[finding.graded_by]
        heading = f"{finding.title}, by the reader"
        found[column] = replace(answer, column=column, heading=heading, brief_heading="", in_report=True, refine=None)
    return found
