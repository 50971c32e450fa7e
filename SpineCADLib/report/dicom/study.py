"""What all the objects share: the patient and the study that they join, and who made them."""

import copy
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import generate_uid
from pydicom.valuerep import DA, TM

from SpineCADLib import __version__
from SpineCADLib.core.errors import InputError
from SpineCADLib.io.dicom.references import References

PRODUCT = "SpineCAD"
WARNING = "Unverified machine output. For research, not for diagnosis."

_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_FRAMES_GROUP = 0x5200
_DATES = {"DA": DA, "TM": TM}
_SEXES = ("M", "F", "O")


def new_uid() -> str:
    """A random one, so that an archive never takes changed results for a copy of earlier ones."""
    return generate_uid(prefix=None)


def source_header(references: References) -> Dataset:
    """The series' header, decoded. Invalid fields, such as an anonymiser's date 00000000, are left out or empty."""
    header = Dataset()
    for tag in references.header.keys():  # noqa: SIM118 (iterating would parse them)
        try:
            if tag.group < _FRAMES_GROUP:
                element = references.header[tag]
                if element.VR in _DATES:
                    _DATES[element.VR](element.value)  # raises if it is none
                header.add(copy.deepcopy(element))
        except Exception:  # a field is parsed only now, and pydicom raises many kinds on a damaged one
            continue
    header.decode()
    instances = references.instances.values()
    is_named = header.get("StudyInstanceUID") and header.get("SeriesInstanceUID")
    if not is_named or not all(instance.uid and instance.sop_class for instance in instances):
        raise InputError("DICOM can't be written, since the images lack the UIDs to refer to them by.")
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, "")
    header.PatientSex = header.PatientSex if header.PatientSex in _SEXES else ""
    header.FrameOfReferenceUID = header.get("FrameOfReferenceUID") or new_uid()
    return header


def new_series(number: int, content: str) -> dict[str, Any]:
    """The arguments that every highdicom object takes, but for its own UID and number."""
    return {
        "series_instance_uid": new_uid(),
        "series_number": number,
        "series_description": f"{PRODUCT} {content} (research, unverified)",
        "content_qualification": hd.ContentQualificationValues.RESEARCH,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "0",
    }
