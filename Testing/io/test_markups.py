import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.landmarks.markups import Point, PointList, landmarks_from_points, read_landmarks, write_landmarks
from Testing.io.image_files import write_image
from Testing.io.spines import body_points

L4, L5 = body_points((1 / 3, 0, 0), tilt=10), body_points((1 / 3, 14, -33), tilt=35)
S1 = body_points((1 / 3, 40, -55), tilt=60)
LANDMARKS = {
    "L4": L4,
    "L5": L5,
    "S1": S1,
    "L4-L5 disc": np.linspace(L4[6], L5[9], 5),
    "L5-S1 ROI": body_points((1 / 3, 36, -33), tilt=48, height=22, depth=18)[[0, 9, 6, 3]],
}


def save(path, points, labels=None, system="LPS", **markup):
    """As `.mrk.json` or `.fcsv`. A position of None is an unplaced point."""
    labels = labels or [f"F-{number}" for number in range(1, len(points) + 1)]
    signs = (-1, -1, 1) if system in ("RAS", "0") else 1
    rows = [
        (label, [0, 0, 0] if p is None else (p * signs).tolist(), p is not None)
        for label, p in zip(labels, points, strict=True)
    ]
    if path.suffix == ".fcsv":
        lines = ["# Markups fiducial file version = 5.2", f"# CoordinateSystem = {system}"]
        lines += [f"id,{x},{y},{z},0,0,0,1,1,1,0,{label},,,{2 * placed},0" for label, (x, y, z), placed in rows]
        path.write_text("\r\n".join(lines))
    else:
        controls = [
            {"label": label, "position": position, "positionStatus": "defined" if placed else "undefined"}
            for label, position, placed in rows
        ]
        markup = {"type": "Fiducial", "coordinateSystem": system, "controlPoints": controls} | markup
        path.write_text(json.dumps({"markups": [markup]}))
    return path


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, points in expected.items():
        assert np.array_equal(found[name], points, equal_nan=True), name


def test_written_landmarks_read_back_exactly(tmp_path):
    write_landmarks(LANDMARKS, tmp_path / "L3 case.mrk.json")
    found, notes = read_landmarks([tmp_path / "L3 case.mrk.json"])
    assert_same(found, LANDMARKS)
    assert notes == []


@pytest.mark.parametrize(("ending", "storage"), [(".mrk.json", "Json"), (".fcsv", "Fiducial")])
def test_slicer_loads_what_is_written_and_what_it_saves_is_read(tmp_path, ending, storage):
    import slicer

    given = LANDMARKS | {"L4": np.where(np.arange(12)[:, None] == 5, np.nan, L4)}
    write_landmarks(given, tmp_path / "out.mrk.json")
    node, reader = slicer.vtkMRMLMarkupsFiducialNode(), slicer.vtkMRMLMarkupsJsonStorageNode()
    scene = slicer.vtkMRMLScene()
    scene.AddNode(node)
    scene.AddNode(reader).SetFileName(str(tmp_path / "out.mrk.json"))
    assert reader.ReadData(node)
    assert (node.GetNumberOfControlPoints(), node.GetNumberOfDefinedControlPoints()) == (45, 44)
    assert list(node.GetNthControlPointPosition(12)) == pytest.approx(L5[0] * (-1, -1, 1))

    writer = scene.AddNode(getattr(slicer, f"vtkMRMLMarkups{storage}StorageNode")())
    writer.SetFileName(str(tmp_path / f"saved{ending}"))
    assert writer.WriteData(node)
    found, _ = read_landmarks([tmp_path / f"saved{ending}"])
    for name, points in given.items():
        np.testing.assert_allclose(found[name], points, atol=1e-6)


@pytest.mark.parametrize(
    ("ending", "system"),
    [(".mrk.json", "LPS"), (".mrk.json", "RAS"), (".fcsv", "LPS"), (".fcsv", "RAS"), (".fcsv", "0")],
)
def test_a_file_for_each_list(tmp_path, ending, system):
    names = ["case7_T2_l4", "L5 body", "S1", "L4_5_disc", "ROI_L5S1"]
    paths = [
        save(tmp_path / (name + ending), points, system=system)
        for name, points in zip(names, LANDMARKS.values(), strict=True)
    ]
    assert_same(read_landmarks(paths)[0], LANDMARKS)


@pytest.mark.parametrize("form", ["{}-{}", "{}_{:02}", "{} {}", "{} p{}", "{}.{}"])
def test_levels_from_point_labels_in_any_order(tmp_path, form):
    labelled = [(form.format(name, n), point) for name in LANDMARKS for n, point in enumerate(LANDMARKS[name], 1)]
    labels, points = zip(*sorted(labelled), strict=True)
    found, _ = read_landmarks([save(tmp_path / "points.mrk.json", points, labels)])
    assert_same({name: found[name] for name in LANDMARKS}, LANDMARKS)


def test_level_from_the_lists_name(tmp_path):
    assert_same(read_landmarks([save(tmp_path / "F.mrk.json", L4, name="L4", type="ClosedCurve")])[0], {"L4": L4})


def clicked(name, points):
    return PointList(name, [Point("", position) for position in points])


@given(st.lists(st.tuples(st.integers(0, 11), st.sampled_from([1, -1])), min_size=5, max_size=5))
def test_any_start_and_direction_is_mended(ways):
    lists = [
        clicked(name, np.roll(points, 0 if "disc" in name else start, axis=0)[::step])
        for (name, points), (start, step) in zip(LANDMARKS.items(), ways, strict=True)
    ]
    assert_same(landmarks_from_points(lists)[0], LANDMARKS)


@pytest.mark.parametrize(
    ("name", "tilt", "height"), [("L1", -25, 26), ("L1", 0, 5), ("L5", 50, 26), ("S1", 65, 30), ("S1", 10, 30)]
)
def test_a_lone_body_is_mended_by_its_levels_usual_tilt(name, tilt, height):
    points = body_points(tilt=tilt, height=height)
    for start in range(0, 12, 3):
        for step in (1, -1):
            assert_same(
                landmarks_from_points([clicked(name, np.roll(points, start, axis=0)[::step])])[0], {name: points}
            )


def test_unplaced_points(tmp_path):
    spare = save(tmp_path / "L4.mrk.json", [*L4[:4], None, *L4[4:], None])
    lacking = save(tmp_path / "L5.fcsv", [*L5[:6], None, *L5[7:]])
    found, notes = read_landmarks([spare, lacking, save(tmp_path / "S1.mrk.json", [None] * 12)])
    assert_same(found, {"L4": L4, "L5": np.where(np.arange(12)[:, None] == 6, np.nan, L5)})
    assert [each.text for each in notes] == ["Landmarks of L5: point 7 is not placed."]


@pytest.mark.parametrize(
    ("file", "points", "labels", "cause"),
    [
        ("L4", L4[:11], None, "L4: there are 11 points, and there must be 12. Point 12 is missing"),
        ("L4", L4[[0, 1, 2, 3, 4, 10, 6, 7, 8, 9, 5, 11]], None, r"L4: point \d+ is not next to point"),
        ("L4-L5 ROI", L4[[0, 9, 3, 6]], None, r"L4-L5 ROI: point \d is not next to point"),
        ("F", L4, None, "name no level"),
        ("L4", L4, [f"L3-{n}" for n in range(1, 13)], "'L4' are labelled L3"),
        ("L4", [None], None, "no placed point"),
    ],
)
def test_messages_name_the_list_and_the_point(tmp_path, file, points, labels, cause):
    with pytest.raises(InputError, match=cause):
        read_landmarks([save(tmp_path / f"{file}.mrk.json", points, labels)])


@pytest.mark.parametrize(
    "text", ['{"markups": [{"controlPoints": [{"position": [1, 2]}]}]}', '{"markups": [', "[]", "[" * 9999]
)
def test_damaged_files(tmp_path, text):
    (tmp_path / "L4.mrk.json").write_text(text)
    with pytest.raises(InputError, match=r"L4\.mrk\.json is damaged"):
        read_landmarks([tmp_path / "L4.mrk.json"])


def test_landmarks_outside_the_image(read, scan, tmp_path):
    image = write_image(tmp_path / "t2.nrrd", scan.voxels, scan.grid)
    assert list(read(t2=image, landmarks=save(tmp_path / "L4.fcsv", L4)).landmarks) == ["L4"]
    with pytest.raises(InputError, match=r"outside the image. They cover L 0 to 0, P 281 to 319.*P -41 to 87"):
        read(t2=image, landmarks=save(tmp_path / "L4.fcsv", L4 + np.array([0, 300, 0])))
