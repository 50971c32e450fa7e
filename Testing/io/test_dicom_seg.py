"""DICOM Segmentations as other tools write them, here by highdicom alone."""

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes

from SpineCADLib import analyze
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid
from SpineCADLib.io.cases import case_from_options, read_case
from Testing.io.dicom_files import T2, export, series
from Testing.report.dicom_study import phantom_slices

GRID = Grid((7, 101, 91), np.array([[-5.0, 0, 0, 15], [0, 0, 1, -40], [0, -1, 0, 50], [0, 0, 0, 1]]))
STUDY = dict.fromkeys(("PatientSex", "StudyID", "StudyDate", "StudyTime"), "") | {"FrameOfReferenceUID": "1.2.826.9"}
SEGMENTS = {"L4": codes.SCT.L4Vertebra, "Segment_2": codes.SCT.L4L5Disc, "tumour": codes.SCT.Neoplasm}


def masks():
    """The disc overlaps the body, and no slice that holds anything has a neighbour that does."""
    found = np.zeros((*GRID.shape, 3), bool)
    found[[1, 3], 20:50, 20:55, 0] = found[[1, 5], 48:60, 22:53, 1] = found[3, 70:80, 60:70, 2] = True
    return found


def images(**fields):
    return series(np.random.default_rng(0).integers(0, 900, GRID.shape), GRID, 2, **(T2 | STUDY | fields))


def segmentation(path, sources, pixels, kind="BINARY", **options):
    described = [
        hd.seg.SegmentDescription(number, label, codes.SCT.AnatomicalStructure, code, "MANUAL")
        for number, (label, code) in enumerate(SEGMENTS.items(), 1)
    ]
    made = (hd.UID(), 50, hd.UID(), 1, "Other", "Tool", "1", "1")
    hd.seg.Segmentation(sources, pixels, kind, described, *made, **options).save_as(path)
    return path


def read(study, path):
    return read_case(case_from_options(study, segmentation=path))


@pytest.mark.parametrize(
    ("kind", "syntax"),
    [("BINARY", uid.ImplicitVRLittleEndian), ("FRACTIONAL", uid.RLELossless), ("LABELMAP", uid.JPEGLSLossless)],
)
def test_each_kind_gives_the_same_outlines(tmp_path, kind, syntax):
    sources, drawn = images(), masks()
    body, disc = drawn[..., 0], drawn[..., 1] & ~drawn[..., 0]
    pixels = {"BINARY": drawn, "FRACTIONAL": np.where(drawn, 0.6, 0.4 * drawn[:, ::-1])}.get(kind)
    pixels = (body + 2 * disc + 3 * drawn[..., 2]).astype(np.uint8) if pixels is None else pixels
    path = segmentation(tmp_path / "1-1.dcm", sources, pixels, kind, transfer_syntax_uid=syntax)
    study = export(tmp_path / "study", sources)
    for inputs in (read(study, path), read(None, path), read(study, tmp_path)):
        outlines = inputs.outlines.on(GRID)
        assert outlines.boxes.keys() == {"L4", "L4-L5"}
        assert np.array_equal(outlines.mask("L4"), body)
        assert np.array_equal(outlines.mask("L4-L5"), disc)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"PatientID": "someone else"}, "another patient"),
        ({"StudyInstanceUID": "1.2.826.2", "FrameOfReferenceUID": "1.2.826.8"}, "another study"),
    ],
)
def test_outlines_of_other_images_are_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        read(export(tmp_path / "study", images()), segmentation(tmp_path / "seg.dcm", images(**fields), masks()))


def test_other_objects_and_damaged_files_are_refused_by_name(tmp_path):
    study, path = export(tmp_path / "study", images()), segmentation(tmp_path / "seg.dcm", images(), masks())
    with pytest.raises(InputError, match="--segmentation"):
        read(path, None)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match="damaged"):
        read(study, path)
    with pytest.raises(InputError, match="not a Segmentation"):
        read(study, next(study.rglob("IM*")))
    contours = pydicom.dcmread(pydicom.examples.get_path("rt_ss"), force=True)
    contours.save_as(path)
    with pytest.raises(InputError, match="RTSTRUCT"):
        read(study, path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_our_own_keeps_its_lasting_concerns(tmp_path, syntax):
    study = export(tmp_path / "study", phantom_slices()[0])
    first = analyze(study, lowest_level="L4", out=study, dicom=True)
    lasting = {concern for concern in first.spines.primary.concerns if concern.rests_on}
    assert lasting
    seg = pydicom.dcmread(study / "dicom/seg.dcm")
    seg.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(tmp_path / "seg.dcm", seg)
    again = analyze(study, segmentation=tmp_path / "seg.dcm")
    assert lasting <= set(again.spines.primary.concerns)
    assert (again.rows, again.notes) == (first.rows, first.notes)
