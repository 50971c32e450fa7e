"""`report.html`."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import joined
from SpineCADLib.core.result import Analysis, Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Measure
from SpineCADLib.report import axial_figures, figures, tables
from SpineCADLib.report.cautions import details, limits
from SpineCADLib.report.draft import draft_sections
from SpineCADLib.report.figures import Figure
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.pictures import Picture

_TITLES = {Table.DISCS: "Discs", Table.VERTEBRAE: "Vertebral bodies"}


@dataclass(frozen=True)
class CloseUp:
    row: Row
    figures: list[Figure]
    evidence: list[Measure]
    """Those that have a value."""

    @property
    def is_slight(self) -> bool:
        """With only changes that the impression sums up, it is left out of the print."""
        return all(grade.summed_up_as for _, grade in tables.positive_findings(self.row))


def case_figures(analysis: Analysis) -> tuple[list[Figure], list[CloseUp]]:
    """The whole spine on each sequence, and each level that is not normal, gravest first."""
    spines = analysis.spines
    pictures = [
        Picture.midline(spine)
        for spine in (spines.primary, *spines.others)
        if spine.weighting is not Weighting.OTHER or spine is spines.primary
    ]
    overviews = paired([figures.overview(analysis, picture) for picture in pictures])
    shown = sorted(filter(_needs_close_up, (*analysis.vertebrae, *analysis.discs)), key=tables.gravity, reverse=True)
    return overviews, [_close_up(analysis, pictures, row) for row in shown]


def write_report(analysis: Analysis, path: Path, index: str = "") -> None:
    overviews, close_ups = case_figures(analysis)
    legend: dict[str, dict[str, None]] = defaultdict(dict)
    for measure in map(figures.measure_of, analysis.markers):
        legend[measure.colour][measure.heading] = None
    write_page(
        path,
        "case.html",
        analysis=analysis,
        index=index,
        case_for_css="".join(f"\\{ord(letter):06x}" for letter in analysis.case[:80]),
        aspect=sum(figure.picture.aspect for figure in overviews),
        draft=draft_sections(analysis),
        details=details(analysis),
        limits=limits(analysis),
        overviews=overviews,
        legend=legend,
        whole_spine=catalogue.findings_of(Table.STUDY),
        sections=[(title, analysis.table(table), _table_columns(analysis, table)) for table, title in _TITLES.items()],
        close_ups=close_ups,
        tables=tables,
        joined=joined,
    )


def _needs_close_up(row: Row) -> bool:
    """Whatever the product or the reader found not to be normal."""
    overruled = row.but(**dict.fromkeys(map(catalogue.verdict_column, catalogue.graded(Table.of(row.level)))))
    return bool(tables.positive_findings(row) or tables.positive_findings(overruled))


def _table_columns(analysis: Analysis, table: Table) -> list[Measure]:
    wanted = [each for each in catalogue.measures(table).values() if each.in_report]
    return tables.filled(wanted, analysis.table(table))


def _close_up(analysis: Analysis, pictures: list[Picture], row: Row) -> CloseUp:
    """A body is shown on each sequence, and a disc on those that it was measured on."""
    shown = [
        figures.close_up(analysis, picture, row)
        for picture in (pictures if anatomy.is_body(row.level) else pictures[:1])
        if row.level in (*picture.spine.bodies, *picture.spine.discs)
    ]
    evidence = [each for finding in catalogue.findings_of(Table.of(row.level)) for each in finding.measures]
    return CloseUp(row, shown + axial_figures.close_ups(analysis, row), tables.filled(evidence[1:], [row]))


def paired(shown: list[Figure]) -> list[Figure]:
    """A lone image gets a bare copy beside it, since lines hide what they mark."""
    if len(shown) == 1 and shown[0].image:
        return [*shown, replace(shown[0], shapes=[], labels=[], before=(), after=(), caption="The same, unmarked")]
    return shown
