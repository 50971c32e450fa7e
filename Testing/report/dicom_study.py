"""The phantom as a DICOM study, and ways to read the objects that are written for it."""

import shutil
import subprocess

import pydicom
import pytest

from SpineCADLib import phantom
from SpineCADLib.core.roles import Weighting
from Testing.io.dicom_files import T1, T2, series


def phantom_slices(count=3, **fields):
    """The files of the T2, and those of the T1."""
    exam, fields = phantom.generate_exam(slices=count), {"FrameOfReferenceUID": "1.2.826.9"} | fields
    kinds = ((exam.find(Weighting.T2), 2, T2), (exam.find(Weighting.T1), 3, T1))
    return [series(scan.voxels, scan.grid, number, **(kind | fields)) for scan, number, kind in kinds]


def report_groups(folder):
    """The content items of `sr.dcm`: by level, and then by their concepts' code values."""
    groups = {}
    for group in pydicom.dcmread(folder / "dicom" / "sr.dcm").ContentSequence[-1].ContentSequence:
        items = groups[group.ContentSequence[0].TextValue] = {}
        for item in group.ContentSequence:
            items.setdefault(code_value(item.ConceptNameCodeSequence[0]), []).append(item)
    return groups


def code_value(code):
    return code.get("CodeValue") or code.LongCodeValue


def answer(group, concept):
    (item,) = group[concept]
    if item.ValueType == "NUM":
        return float(item.MeasuredValueSequence[0].NumericValue)
    return code_value(item.ConceptCodeSequence[0])


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def validator_errors(folder):
    """What David Clunie's dciodvfy finds wrong with the objects."""
    paths = sorted((folder / "dicom").iterdir())
    assert len(paths) >= 3
    runs = [
        subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace") for path in paths
    ]
    return [line for run in runs for line in run.stderr.splitlines() if line.startswith(("Error", "Abort"))]
