"""The samples, read with no help from SpineCAD, and comparisons by the keys that they hold."""

import csv
import json
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

SAMPLES = Path(__file__).parent / "0.1.0"
LENGTHS = ("displacement_mm", "height_mm", "slip_mm", "anterior_mm", "middle_mm", "posterior_mm", "wall_convexity_mm")
"""Columns that follow from the outlines and points alone."""


def read_json(path):
    return json.loads(path.read_bytes())


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scene_file(scene, ending):
    with zipfile.ZipFile(scene) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(ending))
        return archive.read(name)


def scene_result(scene):
    nodes = ElementTree.fromstring(scene_file(scene, ".mrml")).iter("ScriptedModule")
    (text,) = (value for node in nodes for value in node.attrib.values() if value.startswith("result {"))
    return json.loads(text.removeprefix("result "))


def restore(folder):
    """Copy the samples, with their absolute paths leading into the copy, as if they had been written there."""
    shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
    for path in folder.glob("batch/cases/*/result.json"):
        path.write_bytes(path.read_bytes().replace(b'"/cohort/', f'"{folder.as_posix()}/'.encode()))
    return folder


def stored_rows(stored):
    return {row["level"]: row for row in (*stored["discs"], *stored["vertebrae"])}


def rows(result):
    return {row.level: vars(row) for row in (*result.discs, *result.vertebrae)}


def verdicts(by_level):
    return {level: row["reader_verdict"] for level, row in by_level.items() if row["reader_verdict"]}


def assert_unchanged(result, stored):
    """Every stored value, exactly. A later version may have further columns."""
    for table in ("discs", "vertebrae"):
        for row, old in zip(getattr(result, table), stored[table], strict=True):
            assert {column: vars(row)[column] for column in old} == old
    for name in ("case", "product_version", "lordosis_deg", "vbq"):
        assert getattr(result, name) == stored[name]
    assert (list(result.notes), list(result.models)) == (stored["notes"], stored["models"])
    for marker, old in zip(result.markers, stored["markers"], strict=True):
        assert {key: np.asarray(getattr(marker, key)).tolist() for key in old} == old
    assert {name: points.tolist() for name, points in result.landmarks.items()} == stored["landmarks"]


def assert_same_lengths(result, stored, levels):
    """Measured again from the same outlines. Half a millimetre, under a pixel, leaves room for a better method."""
    new, old = rows(result), stored_rows(stored)
    for level in levels:
        for column in old[level].keys() & LENGTHS:
            assert abs(new[level][column] - old[level][column]) < 0.5, (level, column)
