"""The DICOM objects of one case."""

from collections.abc import Iterator
from pathlib import Path

from pydicom import Dataset

from SpineCADLib.core.result import Analysis
from SpineCADLib.io.dicom.quiet import quietly
from SpineCADLib.io.dicom.references import References
from SpineCADLib.report.dicom.key_pictures import key_pictures
from SpineCADLib.report.dicom.measurements import measurement_report
from SpineCADLib.report.dicom.segmentation import segmentation
from SpineCADLib.report.dicom.sources import Sources
from SpineCADLib.report.dicom.study import source_header

_UTF_8 = "ISO_IR 192"


def write_objects(analysis: Analysis, sources: Sources, folder: Path) -> None:
    """With nothing outlined there is no `seg.dcm`, since a Segmentation must have a segment."""
    folder.mkdir()
    spine = analysis.spines.primary
    assert spine.series is not None
    with quietly():
        headers = {series: source_header(sources[series]) for series in dict.fromkeys([spine.series, *sources])}
        header = headers[spine.series]
        seg = segmentation(analysis, sources[spine.series], header) if spine.outlines.boxes else None
        objects: dict[str, Dataset] = {"seg": seg} if seg else {}
        objects |= {f"key-{picture.InstanceNumber}": picture for picture in key_pictures(analysis, header)}
        images = [each for series in headers for each in _instances(sources[series], headers[series])]
        objects["sr"] = measurement_report(analysis, headers, seg, [header, *images, *objects.values()])
        for name, dataset in objects.items():
            dataset.SpecificCharacterSet = _UTF_8
            dataset.save_as(folder / f"{name}.dcm", enforce_file_format=True)


def _instances(references: References, header: Dataset) -> Iterator[Dataset]:
    """As much of each source file as a list of evidence needs."""
    for instance in references.instances.values():
        item = Dataset()
        item.StudyInstanceUID, item.SeriesInstanceUID = header.StudyInstanceUID, header.SeriesInstanceUID
        item.SOPClassUID, item.SOPInstanceUID = instance.sop_class, instance.uid
        yield item
