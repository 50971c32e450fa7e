"""Whether an exam can have DICOM objects, and the series that they would refer to. It imports no DICOM library."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series

if TYPE_CHECKING:
    from SpineCADLib.io.dicom.references import References

Sources = Mapping[Series, "References"]

NOT_DICOM = (
    "DICOM can't be written, since the images were not read from DICOM: there is no study to put the results in. "
    "Give the study's DICOM files, or leave out --dicom."
)


def sources_of(exam: Exam) -> Sources:
    return {series: series.origin.references for series in exam.series if series.origin and series.origin.references}


def require_dicom(exam: Exam) -> None:
    if not exam.sagittal or not sources_of(exam).keys() >= set(exam.sagittal):
        raise InputError(NOT_DICOM)
