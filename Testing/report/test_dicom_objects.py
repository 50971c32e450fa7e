"""`--dicom`, checked by dciodvfy, DCMTK, highdicom's reader and an Orthanc server."""

import csv
import pickle
import shutil
import subprocess
import sys
import warnings

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from SpineCADLib import analyze, cli
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.result import Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.report.dicom import codes as our_codes
from SpineCADLib.report.dicom import objects
from Testing.io.dicom_files import T2, TRACES, enhanced, export, series, zipped
from Testing.report import archive
from Testing.report.dicom_study import answer, phantom_slices, program, report_groups, validator_errors

NAME = "Quillfeather^Zébédée"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The study's folder, its results' folder and its analysis."""
    folder = tmp_path_factory.mktemp("pacs")
    t2, t1 = phantom_slices(SpecificCharacterSet="ISO_IR 100", PatientName=NAME)
    study = export(folder / "study", [*t2, *t1])
    return study, folder / "out", analyze(study, out=folder / "out", dicom=True)


def cells(result):
    return [vars(row) for row in (*result.rows, result.study)]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_objects_are_valid(written):
    assert validator_errors(written[1]) == []
    dump = subprocess.run([program("dsrdump"), "+Pl", written[1] / "dicom/sr.dcm"], capture_output=True, text=True)
    assert (dump.returncode, [line for line in dump.stderr.splitlines() if "Character Set" not in line]) == (0, [])
    assert all(words in dump.stdout for words in ("UNVERIFIED", "For research", "herniation suspected", "L4/L5 disc"))


def test_only_the_objects_hold_the_identity_and_they_join_the_study(written):
    for name, data in contents(written[1]).items():
        if name.startswith("dicom/"):
            dataset = pydicom.dcmread(written[1] / name)
            assert (dataset.PatientName, dataset.StudyInstanceUID) == (NAME, "1.2.826.1")
            assert (dataset.ContentQualification, "unverified" in dataset.SeriesDescription) == ("RESEARCH", True)
        else:
            assert not [trace for trace in TRACES if trace.encode() in data.lower()], name
    assert not [trace for trace in TRACES if trace in repr(written[2].spines.exam).lower()]


def test_the_report_has_the_tables_values_on_the_right_segments(written):
    out, groups = written[1], report_groups(written[1])
    seg = hd.seg.segread(out / "dicom/seg.dcm")
    for table, column in (("discs", "canal_ap_mm"), ("discs", "p_herniation"), ("vertebrae", "anterior_mm")):
        rows = [row for row in csv.DictReader((out / f"{table}.csv").open(encoding="utf-8-sig")) if row[column]]
        assert len(rows) >= 5
        for row in rows:
            group = groups[row["level"]]
            assert answer(group, f"{table}.{column}") == float(row[column])
            number = group[codes.DCM.ReferencedSegment.value][0].ReferencedSOPSequence[0].ReferencedSegmentNumber
            assert seg.get_segment_description(number).segment_label == row["level"]
    assert answer(groups["L4-L5"], "discs.finding") == "discs.finding.herniation"
    (height,) = groups["L4"]["vertebrae.anterior_mm"]
    ends = np.reshape(height.ContentSequence[0].GraphicData, (2, 3))
    assert np.linalg.norm(ends[0] - ends[1]) == pytest.approx(written[2].row("L4").anterior_mm, abs=0.5)


def test_what_was_not_judged_says_so_and_a_new_finding_needs_no_more_than_its_declaration(tmp_path, monkeypatch):
    grades = {"none": Grade("none"), "marked": Grade("marked", Severity.MINOR)}
    measures = (Measure("thinning", "Thinning", grades=grades), Measure("gap_mm", "Gap", Unit.MM))
    found = {"L4-L5": Observation({"thinning": "marked", "gap_mm": 3.5})}
    finding = Finding("thinning", "Thinning", Table.DISCS, measures, lambda _, disc: found.get(disc), "thinning")
    monkeypatch.setattr(catalogue, "FINDINGS", [*catalogue.FINDINGS, finding])
    result = analyze(export(tmp_path / "study", phantom_slices()[0]), out=tmp_path / "out", dicom=True)
    groups = report_groups(tmp_path / "out")
    assert [answer(groups["L4-L5"], f"discs.{each.column}") for each in measures] == ["discs.thinning.marked", 3.5]
    assert answer(groups["L3-L4"], "discs.thinning") == "not_assessed"
    assert answer(groups["L2"], "vertebrae.marrow") == answer(groups["Whole spine"], "study.vbq") == "not_assessed"
    said = {item.get("TextValue") for group in groups.values() for items in group.values() for item in items}
    assert "no_t1" in [concern.code for concern in result.concerns]
    assert {concern.text for concern in result.concerns} <= said


def test_each_standard_code_is_in_the_standards_tables():
    measures = [measure for table in Table for measure in catalogue.measures(table).values()]
    declared = {each.code for measure in measures for each in (measure, *measure.grades.values())} - {None}
    assert declared
    for value, scheme, meaning in declared:
        known = getattr(codes, scheme).concepts.values()
        assert (value, meaning) in [(code.value, code.meaning) for code in known]
    assert our_codes.site("L6") == codes.SCT.Vertebra


def _with_a_gap():
    with warnings.catch_warnings(action="ignore"):  # as an anonymiser leaves them
        t2 = phantom_slices(5, PatientBirthDate="00000000", StudyTime="ANON", PatientSex="U")[0]
    return [t2[0], *t2[2:]]


def _two_echoes_in_one_file():
    t2 = phantom_slices()[0]
    first_echo = phantom_slices(EchoTime=25)[0]
    return [enhanced([first_echo[0], t2[2], first_echo[1], t2[0], t2[1], first_echo[2]])]


def _mirrored_and_turned_in_the_file():
    t2 = phantom_slices()[0]
    voxels = np.stack([each.pixel_array for each in t2])[:, ::-1, :-1].transpose(0, 2, 1)
    size = float(t2[0].PixelSpacing[0])
    affine = np.array([[-4, 0, 0.02, 4], [0, size, 0, -90], [0.1, 0, size, -150], [0, 0, 0, 1]])
    return series(voxels, Grid(voxels.shape, affine), 2, **T2)


@pytest.mark.parametrize("files", [_with_a_gap, _two_echoes_in_one_file, _mirrored_and_turned_in_the_file])
def test_each_frame_lies_on_its_source_and_gives_the_same_findings_back(tmp_path, files):
    datasets = files()
    study, out = zipped(export(tmp_path / "study", datasets)), tmp_path / "out"
    first = analyze(study, out=out, dicom=True)
    assert cells(analyze(study, segmentation=out / "dicom/seg.dcm")) == cells(pickle.loads(pickle.dumps(first)))
    seg, by_uid = pydicom.dcmread(out / "dicom/seg.dcm"), {each.SOPInstanceUID: each for each in datasets}
    labels = sitk.ReadImage(out / "segmentation.seg.nrrd")
    values = {labels.GetMetaData(f"Segment{n}_Name"): n for n in range(len(seg.SegmentSequence))}
    referring = [group for group in seg.PerFrameFunctionalGroupsSequence if group.DerivationImageSequence]
    assert len(referring) > 20
    for group in referring:
        reference = group.DerivationImageSequence[0].SourceImageSequence[0]
        source = by_uid[reference.ReferencedSOPInstanceUID]
        assert source.SOPClassUID == reference.ReferencedSOPClassUID
        if "ReferencedFrameNumber" in reference:
            frame = source.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1]
            assert frame.MREchoSequence[0].EffectiveEchoTime == T2["EchoTime"]
            source = frame.PlanePositionSequence[0]
        assert np.allclose(source.ImagePositionPatient, group.PlanePositionSequence[0].ImagePositionPatient, atol=1e-3)
    for index in range(0, seg.NumberOfFrames, 5):  # by highdicom's geometry and ITK's
        number = seg.PerFrameFunctionalGroupsSequence[index].SegmentIdentificationSequence[0].ReferencedSegmentNumber
        value = int(labels.GetMetaData(f"Segment{values[seg.SegmentSequence[number - 1].SegmentLabel]}_LabelValue"))
        pixels = np.argwhere(seg.pixel_array[index])[::97, ::-1]
        points = hd.spatial.PixelToReferenceTransformer.for_image(seg, frame_number=index + 1)(pixels)
        assert {labels[labels.TransformPhysicalPointToIndex(point.tolist())] for point in points} == {value}
    assert validator_errors(out) == []


def test_a_run_without_dicom_removes_the_old_objects_and_a_failed_run_changes_nothing(written, tmp_path, monkeypatch):
    out = shutil.copytree(written[1], tmp_path / "out")
    (out / "dicom" / "mine.dcm").write_text("the user's")
    before = contents(out)
    with monkeypatch.context() as patch:
        patch.setattr(objects, "measurement_report", lambda *_: open("/dev/full", "wb", 0).write(b"x"))  # noqa: PTH123, SIM115
        with pytest.raises(OSError, match="No space"):
            analyze(written[0], out=out, dicom=True, case="other")
    with pytest.raises(InputError, match="is an input"):
        analyze(written[0], out=out, segmentation=out / "dicom/seg.dcm", dicom=True)
    assert contents(out) == before
    analyze(written[0], out=out, segmentation=out / "dicom/seg.dcm")
    assert sorted(path.name for path in (out / "dicom").iterdir()) == ["mine.dcm", "seg.dcm"]
    (out / "dicom" / "mine.dcm").unlink()
    analyze(written[0], out=out)
    assert not (out / "dicom").exists()


def test_other_input_is_refused_and_nothing_is_written(written, tmp_path, capsys):
    (tmp_path / "cohort").mkdir()
    write_series(written[2].spines.primary.series, image := tmp_path / "cohort" / "a_t2.nrrd")
    for command, given in (("analyze", image), ("batch", image.parent)):
        assert cli.main([command, str(given), "--dicom", f"--out={tmp_path}/out"]) == 2
        assert "not read from DICOM" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    with pytest.raises(InputError, match="out="):
        analyze(written[0], dicom=True)


def test_batch_adds_the_objects_to_finished_cases_once(written, tmp_path, capsys):
    shutil.copytree(written[0], tmp_path / "cohort" / "a")
    command, case = ["batch", f"{tmp_path}/cohort", f"--out={tmp_path}/out", "--jobs=1"], tmp_path / "out/cases/a"
    assert cli.main(command) == 0
    assert not (case / "dicom").exists()
    assert cli.main([*command, "--dicom"]) == 0
    added = contents(case)
    assert {"dicom/seg.dcm", "dicom/sr.dcm", "dicom/key-1.dcm"} <= added.keys()
    assert cli.main([*command, "--dicom"]) == 0
    assert "0 analysed, 1 already" in capsys.readouterr().out
    assert contents(case) == added


def test_through_an_archive_the_study_and_its_outlines_give_the_same_findings(written, tmp_path):
    study, out, first = written
    on_loopback = [program("unshare"), "-rn", "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"]
    if subprocess.run([*on_loopback, "true"]).returncode:
        pytest.skip("this machine can't give the server a network of its own")
    sent = [*study.rglob("IM*"), *(out / "dicom").iterdir()]
    subprocess.run([*on_loopback, sys.executable, archive.__file__, program("Orthanc"), tmp_path, *sent], check=True)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    again = analyze(tmp_path / "study.zip", segmentation=tmp_path / "outlines")
    assert cells(again) == cells(first)
    assert set(again.notes) <= set(first.notes)  # our own objects are not among the series that were passed over


def test_a_real_study(data, tmp_path):
    first = analyze(data / "dicom/ge", out=tmp_path, dicom=True)
    assert validator_errors(tmp_path) == []
    assert cells(analyze(data / "dicom/ge", segmentation=tmp_path / "dicom")) == cells(first)
