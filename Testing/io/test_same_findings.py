"""No way of storing a real scan changes its findings, and no output names the patient."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import SpineCADLib
from SpineCADLib import phantom
from SpineCADLib.core import anatomy
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.landmarks.markups import Point, PointList, landmarks_from_points
from SpineCADLib.io.masks.segmentations import read_segmentation
from Testing.io.dicom_files import T1, T2, TRACES, decoys, encoded, enhanced, export, series, zipped
from Testing.io.image_files import restacked, storages, write_image
from Testing.io.spines import label_map
from Testing.known_spine import same_rows

STUDIES = {
    "slice": {"t1": "sudirman/images/0091_t1.nrrd", "t2": "sudirman/images/0091_t2.nrrd"},
    "stack": {"t2": "volumes/images/zukic15_t2.nrrd"},
}


@pytest.fixture(scope="module", params=STUDIES)
def clean(request, data):
    result = SpineCADLib.analyze(**{field: data / path for field, path in STUDIES[request.param].items()})
    assert all(row.status == "ok" for row in result.vertebrae if row.level in anatomy.LUMBAR_BODIES)
    return result


def scans_of(result):
    return {each.role.name: each for each in reversed(result.spines.exam.in_order)}


def assert_same_findings(found, expected):
    same_rows(found, expected, tolerance=0.002)


@settings(max_examples=6)
@given(ways=st.tuples(storages, storages))
def test_image_files(clean, tmp_path_factory, ways):
    folder = tmp_path_factory.mktemp("stored")
    files = {
        field: way.write(folder / field, scan.voxels, scan.grid)
        for (field, scan), way in zip(scans_of(clean).items(), ways, strict=False)
    }
    assert_same_findings(SpineCADLib.analyze(**files), clean)


@settings(max_examples=4)
@given(
    order=st.sampled_from([(0, 1, 2), (0, 2, 1)]),
    flips=st.frozensets(st.integers(0, 2)),
    multi_frame=st.booleans(),
    encoding=st.sampled_from(["implicit", "JPEG"]),
)
def test_dicom(clean, tmp_path_factory, order, flips, multi_frame, encoding):
    datasets = []
    for number, (field, scan) in enumerate(scans_of(clean).items(), 1):
        slices = series(*restacked(scan.voxels, scan.grid, order, flips), number, **{"t1": T1, "t2": T2}[field])
        datasets += [enhanced(slices)] if multi_frame else slices
    folder = export(tmp_path_factory.mktemp("dicom"), (encoded(dataset, encoding) for dataset in datasets))
    assert_same_findings(SpineCADLib.analyze(folder), clean)


def test_the_command_gives_the_same_tables(clean, tmp_path):
    files = []
    for field, scan in scans_of(clean).items():
        stored = restacked(scan.voxels * 2.0, scan.grid, (2, 0, 1), [1])
        files += [f"--{field}", write_image(tmp_path / f"{field}.nii.gz", *stored)]
    subprocess.run([sys.executable, "-m", "SpineCADLib", "analyze", *files, "--out", tmp_path / "out"], check=True)
    with (tmp_path / "out/discs.csv").open(encoding="utf-8-sig") as file:
        for cells, row in zip(csv.DictReader(file), clean.discs, strict=True):
            assert (cells["level"], cells["finding"]) == (row.level, row.finding or "")
            assert float(cells["p_herniation"] or 0) == pytest.approx(row.p_herniation or 0, abs=0.006)


def test_derived_landmarks_keep_their_order_and_regain_it(clean):
    derived = clean.spines.primary.landmarks
    for start, step in ((0, 1), (3, 1), (6, -1), (9, -1)):
        lists = [
            PointList(name, [Point("", point) for point in np.roll(points, start * ("disc" not in name), 0)[::step]])
            for name, points in derived.items()
        ]
        found, _ = landmarks_from_points(lists)
        assert [name for name in derived if not np.array_equal(found[name], derived[name])] == []


@pytest.fixture(scope="module")
def outlined(data):
    images = {field: data / path for field, path in STUDIES["slice"].items()}
    mask = data / "sudirman/masks/0091.seg.nrrd"
    return images, read_segmentation(mask)[0], SpineCADLib.analyze(**images, segmentation=mask)


@settings(max_examples=6)
@given(storage=storages, numbers=st.sampled_from([(20, 21, 22, 23, 24, 26), (41, 42, 43, 44, 45, 50)]))
def test_label_maps(outlined, tmp_path_factory, storage, numbers):
    images, drawn, expected = outlined
    labels = label_map(drawn, dict(zip((*anatomy.LUMBAR_BODIES, "S1"), numbers, strict=True)))
    path = storage.write(tmp_path_factory.mktemp("map") / "labels", labels, drawn.grid, is_mask=True)
    assert_same_findings(SpineCADLib.analyze(**images, segmentation=path), expected)


def test_a_picture_with_a_binary_mask_gives_classes_and_no_mm(outlined, tmp_path):
    _, drawn, expected = outlined
    bodies = label_map(drawn, dict.fromkeys(anatomy.LUMBAR_BODIES, 255))
    Image.fromarray(expected.spines.exam.find(Weighting.T1).voxels[0]).convert("RGB").save(tmp_path / "t1.tif")
    Image.fromarray(bodies[0]).save(tmp_path / "mask.tif")
    found = SpineCADLib.analyze(t1=tmp_path / "t1.tif", segmentation=tmp_path / "mask.tif")

    def fractured(result):
        return {row.level: row.vcf_class != "normal" for row in result.vertebrae if row.level[0] == "L"}

    assert fractured(found) == fractured(expected)
    assert all(row.anterior_mm is None for row in found.vertebrae)


@pytest.mark.parametrize("command", ["analyze", "batch"])
def test_no_output_names_the_patient(tmp_path, command):
    exam, named = phantom.generate_exam(slices=3), {"StudyDescription": "Zebedee", "ProtocolName": "Quillfeather"}
    datasets = series(exam.find(Weighting.T2).voxels, exam.find(Weighting.T2).grid, 2, **T2, **named) + series(
        exam.find(Weighting.T1).voxels, exam.find(Weighting.T1).grid, 3, **T1
    )
    folder = export(tmp_path / "cohort" / "study", datasets + decoys(exam.find(Weighting.T2)))
    zipped(folder)
    source = folder if command == "analyze" else folder.parent
    run = subprocess.run(
        [sys.executable, "-m", "SpineCADLib", command, source, "--out", tmp_path / "out"], capture_output=True
    )
    assert run.returncode == 0, run.stderr
    written = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert any(path.name == "report.html" for path in written)
    for name, content in (*written.items(), ("the log", run.stdout + run.stderr)):
        assert not [trace for trace in TRACES if trace.encode() in content.lower() or trace in str(name).lower()], name
