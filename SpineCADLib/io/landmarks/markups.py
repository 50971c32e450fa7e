"""Slicer's landmark files: `.mrk.json` and `.fcsv`."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.io import files
from SpineCADLib.io.landmarks.points import Point, PointList, landmarks_from_points, point_label

MAX_MEGABYTES = 10

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_POINT_KINDS = ("Fiducial", "Curve", "ClosedCurve")
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_STATUS_COLUMN, _FCSV_UNPLACED = 14, ("0", "1", "3")


def write_landmarks(landmarks: Landmarks, path: Path) -> None:
    """One point list whose labels say where each point belongs, so that Slicer saves it as one file again."""
    points = [
        {"label": point_label(name, index)}
        | ({"position": position.tolist()} if np.isfinite(position).all() else {"positionStatus": "undefined"})
        for name, positions in landmarks.items()
        for index, position in enumerate(positions)
    ]
    markup = {
        "type": "Fiducial",
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "controlPoints": [
            {"id": str(number), "positionStatus": "defined"} | point for number, point in enumerate(points, 1)
        ],
        "display": {"pointLabelsVisibility": False, "glyphScale": 1.0},
    }
    path.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}), encoding="utf-8")


def read_landmarks(paths: Iterable[Path]) -> tuple[dict[str, Points], list[Concern]]:
    """The landmarks of all the files together, and notes on them."""
    paths = list(dict.fromkeys(paths))
    landmarks, notes = landmarks_from_points([points for path in paths for points in _read_lists(path)])
    if not landmarks:
        raise InputError(f"There is no placed point in {', '.join(map(str, paths))}.")
    return landmarks, notes


def _read_lists(path: Path) -> list[PointList]:
    files.require_file(path, MAX_MEGABYTES)
    if not files.has_ending(path, (".json", ".fcsv")):
        raise InputError(f"{path} is not a landmark file. Save the points from Slicer as .mrk.json.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if files.has_ending(path, ".fcsv"):
            return [PointList(files.stem(path), _fcsv_points(text))]
        return [
            PointList(str(markup.get("name") or files.stem(path)), _json_points(markup))
            for markup in json.loads(text)["markups"]
            if markup.get("type", "Fiducial") in _POINT_KINDS
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise files.damaged(path, "it is not a list of points as Slicer saves it") from error


def _position(coordinates: Iterable[Any], system: str, mm_per_unit: float = 1.0) -> list[float]:
    signs = _TO_LPS[system.upper()]
    return [float(value) * sign * mm_per_unit for value, sign in zip(coordinates, signs, strict=True)]


def _json_points(markup: Mapping[str, Any]) -> list[Point]:
    system, scale = markup.get("coordinateSystem", "LPS"), 0.001 if "um" in markup.get("coordinateUnits", "") else 1.0
    points = []
    for point in markup.get("controlPoints", []):
        placed = point.get("position") and point.get("positionStatus", "defined") == "defined"
        points.append(
            Point(str(point.get("label", "")), _position(point["position"], system, scale) if placed else None)
        )
    return points


def _fcsv_points(text: str) -> list[Point]:
    settings = dict(re.findall(r'^"?# *(\w+) *= *(.*?)[\s,"]*$', text, re.M))
    columns = [column.strip() for column in settings.get("columns", _FCSV_COLUMNS).split(",")]
    points = []
    for cells in csv.reader(text.splitlines()):
        if any(map(str.strip, cells)) and not cells[0].startswith("#"):
            coordinates = [cells[columns.index(axis)] for axis in "xyz"]
            status = "".join(cells[_FCSV_STATUS_COLUMN : _FCSV_STATUS_COLUMN + 1])
            placed = all(coordinates) and status not in _FCSV_UNPLACED
            position = _position(coordinates, settings.get("CoordinateSystem", "RAS")) if placed else None
            points.append(Point(cells[columns.index("label")], position))
    return points
