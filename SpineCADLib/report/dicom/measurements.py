"""`sr.dcm`: a Measurement Report (TID 1500), with a group for the whole spine and one for each level."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard
from pydicom.sr.coding import Code

from SpineCADLib import __version__
from SpineCADLib.core.exam import Series
from SpineCADLib.core.result import Analysis, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Measure, Severity
from SpineCADLib.report import tables
from SpineCADLib.report.dicom import codes, study
from SpineCADLib.report.draft import draft_findings

_SERIES_NUMBER = 9002
_DEVICE_UID = "2.25.244396382647588375374945882867468554630"
_CONTAINS = hd.sr.RelationshipTypeValues.CONTAINS


def measurement_report(
    analysis: Analysis, headers: Mapping[Series, Dataset], seg: hd.seg.Segmentation | None, evidence: Sequence[Dataset]
) -> hd.sr.Comprehensive3DSR:
    """The first of the `evidence` gives the patient and the study."""
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, study.PRODUCT)
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(standard.DCM.Device, device)),
        standard.LN.MRIUnspecifiedBodyRegion,
        [_group(analysis, row, headers, seg) for row in (analysis.study, *analysis.rows)],
    )
    return hd.sr.Comprehensive3DSR(
        evidence,
        content[0],
        sop_instance_uid=study.new_uid(),
        instance_number=1,
        coding_schemes=[codes.scheme()],
        **study.new_series(_SERIES_NUMBER, "report"),
    )


def _group(analysis: Analysis, row: Row, headers: Mapping[Series, Dataset], seg: hd.seg.Segmentation | None) -> Any:
    """It refers to the level's segment, if there is one."""
    segment = next((item for item in (seg.SegmentSequence if seg else ()) if item.SegmentLabel == row.level), None)
    uid = segment.TrackingUID if segment else study.new_uid()
    about: dict[str, Any] = {
        "tracking_identifier": hd.sr.TrackingIdentifier(uid, row.level or "Whole spine"),
        "finding_sites": [hd.sr.FindingSite(codes.site(row.level))],
        "algorithm_id": None
        if row.level
        else hd.sr.AlgorithmIdentification(study.PRODUCT, __version__, analysis.models),
    }
    group: hd.sr.ContentSequence
    if seg and segment:
        series = hd.sr.SourceSeriesForSegmentation(seg.ReferencedSeriesSequence[0].SeriesInstanceUID)
        outline = hd.sr.ReferencedSegment(
            seg.SOPClassUID, seg.SOPInstanceUID, segment.SegmentNumber, None, None, series
        )
        group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=outline, **about)
    else:
        group = hd.sr.MeasurementsAndQualitativeEvaluations(**about)
    # The templates put the numbers before the words.
    items = [*_cells(analysis, row, headers), *_remarks(analysis, row)]
    group[0].ContentSequence.extend(sorted(items, key=lambda item: item.ValueType != "NUM"))
    return group


def _cells(analysis: Analysis, row: Row, headers: Mapping[Series, Dataset]) -> Iterator[Dataset]:
    """Every declared column that has a value, and a word for each answer that is missing."""
    table, done = Table.of(row.level), set()
    _, *rounded = tables.file_rows("", [row])[0]
    cells = dict(zip(vars(row), rounded, strict=True))
    for finding in catalogue.findings_of(table):
        for measure in (each for each in finding.measures if each.column not in done):
            done.add(measure.column)
            name = codes.concept(
                table, measure, finding.title if measure.column == finding.graded_by else measure.heading
            )
            value = cells[measure.column]
            if value in (None, ""):
                if _is_answer(measure, finding):
                    yield _coded(name, codes.NOT_ASSESSED)
            elif measure.grades:
                yield _coded(name, codes.grade(table, measure, value))
            elif isinstance(value, Real):
                lines = list(_coordinates(analysis, row.level, measure.column, headers))
                yield hd.sr.Measurement(name, float(value), codes.unit(measure), referenced_coordinates=lines)[0]
            else:
                yield _text(name, measure.text(value))
        if finding.graded_by and (verdict := tables.verdict(row, finding)) is not None:
            column = tables.measure(row, catalogue.verdict_column(finding))
            name = codes.own(f"{table}.{column.column}", column.heading)
            yield _coded(name, codes.grade(table, tables.measure(row, finding.graded_by), verdict))


def _is_answer(measure: Measure, finding: Finding) -> bool:
    """Whether silence on this column could be taken for a normal result."""
    can_be_abnormal = any(grade.severity > Severity.NORMAL for grade in measure.grades.values())
    return can_be_abnormal or measure.column == (finding.graded_by or finding.measures[0].column)


def _coordinates(
    analysis: Analysis, level: str, column: str, headers: Mapping[Series, Dataset]
) -> Iterator[hd.sr.CoordinatesForMeasurement3D]:
    """Where a number was measured, in the frame of reference of the series that it was measured on."""
    for marker in analysis.markers:
        series = analysis.spines.series_named(marker.sequence)
        if (marker.level, marker.quantity) == (level, column) and series and series in headers:
            is_line = marker.kind == "line"
            kind, points = ("POLYLINE", marker.points) if is_line else ("POLYGON", [*marker.points, marker.points[0]])
            yield hd.sr.CoordinatesForMeasurement3D(kind, np.array(points), headers[series].FrameOfReferenceUID)


def _remarks(analysis: Analysis, row: Row) -> Iterator[hd.sr.ContentItem]:
    if not row.level:
        yield _text(standard.DCM.Comment, study.WARNING)
        yield from (_text(codes.DRAFT, " ".join(paragraph)) for paragraph in draft_findings(analysis))
    elif row.doubtful:
        yield _coded(codes.own("doubtful", "Doubtful"), standard.SCT.Yes)
    for effect, text in dict.fromkeys((each.effect, each.text) for each in analysis.concerns_at(row.level)):
        yield _text(codes.CONCERNS[effect], text)


def _coded(name: Code, value: Code) -> hd.sr.ContentItem:
    return hd.sr.CodeContentItem(name, value, _CONTAINS)


def _text(name: Code, text: str) -> hd.sr.ContentItem:
    return hd.sr.TextContentItem(name, text, _CONTAINS)
