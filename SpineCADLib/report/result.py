"""`result.json`: the whole result at full precision, and how it was made."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from SpineCADLib import __version__
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.findings import DiscRow, Findings, Marker, VertebraRow
from SpineCADLib.core.landmarks import Landmarks

FORMAT_VERSION = 1
_FILES = ("path", "t1", "t2", "segmentation")
_SETTINGS = ("patient", "series", "scheme", "lowest_level", "pixel_size")


class DamagedResultError(InputError):
    """The text is not a result of any version."""


@dataclass(frozen=True)
class Origin:
    """What a result was made from."""

    source: Case | None = None
    """None when the input was not read from files, as in a Slicer scene."""
    model_files: tuple[str, ...] = ()
    """As `--model` takes them."""
    fingerprint: str = ""
    stamp: str = ""
    """By these two, `batch` knows that a case is up to date."""


@dataclass(frozen=True, eq=False)
class Result:
    """Findings without their images."""

    case: str
    discs: tuple[DiscRow, ...]
    vertebrae: tuple[VertebraRow, ...]
    lordosis_deg: float | None
    vbq: float | None
    notes: tuple[str, ...]
    models: tuple[str, ...]
    markers: tuple[Marker, ...]
    landmarks: Landmarks
    origin: Origin = field(default_factory=Origin)
    product_version: str = __version__

    @classmethod
    def of(cls, findings: Findings, origin: Origin | None = None) -> "Result":
        shared = {each.name: getattr(findings, each.name) for each in fields(cls) if hasattr(findings, each.name)}
        return cls(**shared, landmarks=findings.views.primary.landmarks, origin=origin or Origin())


def to_json(result: Result) -> str:
    document = {
        "format_version": FORMAT_VERSION,
        "product_version": result.product_version,
        "case": result.case,
        "models": result.models,
        **_origin_entries(result.origin),
        "notes": result.notes,
        "lordosis_deg": result.lordosis_deg,
        "vbq": result.vbq,
        "discs": [vars(row) for row in result.discs],
        "vertebrae": [vars(row) for row in result.vertebrae],
        "markers": [vars(marker) for marker in result.markers],
        "landmarks": dict(result.landmarks),
    }
    # One entry a line: readable, and with no `indent` the encoder is the compiled one.
    encode = json.JSONEncoder(default=lambda array: array.tolist(), allow_nan=False).encode
    return "{\n" + ",\n".join(f'"{key}": {encode(value)}' for key, value in document.items()) + "\n}\n"


def from_json(text: str | bytes, name: str = "result.json") -> Result:
    """`name` is what to call the text in a message. Entries and columns that this version lacks are passed over."""
    try:
        document = json.loads(text)
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{name} was written by a newer SpineCAD. Update SpineCAD to read it.")
        return Result(
            case=document["case"],
            discs=tuple(_build(DiscRow, row) for row in document["discs"]),
            vertebrae=tuple(_build(VertebraRow, row) for row in document["vertebrae"]),
            lordosis_deg=document["lordosis_deg"],
            vbq=document["vbq"],
            notes=tuple(document["notes"]),
            models=tuple(document["models"]),
            markers=tuple(_build(Marker, each | {"points": np.array(each["points"])}) for each in document["markers"]),
            landmarks={list_name: np.array(points) for list_name, points in document["landmarks"].items()},
            origin=_read_origin(document),
            product_version=document["product_version"],
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedResultError(f"{name} is damaged, or is not a SpineCAD result. Analyse the case again.") from None


def read_result(path: Path) -> Result:
    return from_json(path.read_bytes(), str(path))


def _build(kind: type, entries: dict[str, Any]) -> Any:
    return kind(**{each.name: entries[each.name] for each in fields(kind) if each.name in entries})


def _origin_entries(origin: Origin) -> dict[str, object]:
    source, inputs, settings = origin.source, None, {}
    if source:
        inputs = {name: str(path.absolute()) for name in _FILES if (path := getattr(source, name))}
        inputs |= {"landmarks": [str(path.absolute()) for path in source.landmarks]}  # type: ignore[dict-item]
        settings = {name: getattr(source, name) for name in _SETTINGS}
    return {
        "inputs": inputs,
        "settings": settings | {"model_files": origin.model_files},
        "fingerprint": origin.fingerprint,
        "stamp": origin.stamp,
    }


def _read_origin(document: dict[str, Any]) -> Origin:
    inputs, settings, source = document["inputs"], document["settings"], None
    if inputs is not None:
        files = {name: Path(inputs[name]) for name in _FILES if name in inputs}
        lists = {"landmarks": tuple(map(Path, inputs["landmarks"])), "series": tuple(settings["series"])}
        source = _build(Case, {"name": document["case"]} | settings | files | lists)
    return Origin(source, tuple(settings["model_files"]), document["fingerprint"], document["stamp"])
