"""`result.json`: the whole result at full precision, and how it was made."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from SpineCADLib import __version__
from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import LEVEL_TABLES, Marker, Result, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.report.format_1 import upgraded_result

FORMAT_VERSION = 2
_SETTINGS = ("patient", "series", "scheme", "lowest_level", "pixel_size")


class DamagedResultError(InputError):
    """The text is not a result of any version."""


@dataclass(frozen=True)
class Provenance:
    """What a result was made from. It has no path, since a path may name the patient."""

    inputs: tuple[str, ...] | None = None
    """The options that gave files. None when the input was not read from files, as in a Slicer scene."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The case's other options."""
    model_files: tuple[str, ...] = ()
    """The names of the files that were given as `--model`. Format 1 had their paths."""
    contents: str = ""
    """A digest of the input, by which the panel knows that a cohort's files are this case's."""
    fingerprint: str = ""
    stamp: str = ""
    """By these two, `batch` knows that a case is up to date."""
    paths: tuple[tuple[str, Path], ...] = ()
    """Only read from format 1, which had them."""
    signature: Mapping[str, str] = field(default_factory=dict)
    """By which `compare` knows the same spine again."""

    @classmethod
    def of(cls, case: Case | None, model_files: Iterable[str]) -> "Provenance":
        names = tuple(Path(name).name for name in model_files)
        if case is None:
            return cls(model_files=names)
        return cls(tuple(dict(case.paths)), {name: getattr(case, name) for name in _SETTINGS}, names)


@dataclass(frozen=True, eq=False)
class SavedResult(Result):
    provenance: Provenance
    product_version: str


def to_json(result: Result, provenance: Provenance = Provenance()) -> str:
    document = {
        "format_version": FORMAT_VERSION,
        "product_version": result.product_version if isinstance(result, SavedResult) else __version__,
        "case": result.case,
        "models": result.models,
        "inputs": provenance.inputs,
        "settings": {**provenance.settings, "model_files": provenance.model_files},
        **{name: getattr(provenance, name) for name in ("contents", "fingerprint", "stamp")},
        "notes": result.notes,
        "concerns": [vars(concern) for concern in result.concerns],
        **{column: value for column, value in vars(result.study).items() if column != "level"},
        **{str(table): [vars(row) for row in result.table(table)] for table in LEVEL_TABLES},
        "markers": [vars(marker) for marker in result.markers],
        "landmarks": dict(result.landmarks),
        "signature": provenance.signature,
    }
    # One entry a line: readable, and with no `indent` the encoder is the compiled one.
    encode = json.JSONEncoder(default=lambda array: array.tolist(), allow_nan=False).encode
    return "{\n" + ",\n".join(f'"{key}": {encode(value)}' for key, value in document.items()) + "\n}\n"


def from_json(text: str | bytes, name: str = "result.json") -> SavedResult:
    """`name` is what to call the text in a message. Entries and columns that this version lacks are passed over."""
    try:
        document = json.loads(text)
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{name} was written by a newer SpineCAD. Update SpineCAD to read it.")
        if document["format_version"] == 1:
            document = upgraded_result(document)
        return SavedResult(
            case=document["case"],
            rows=tuple(_row(table, cells) for table in LEVEL_TABLES for cells in document[table]),
            study=_row(Table.STUDY, document | {"level": ""}),
            concerns=tuple(map(Concern.from_dict, document["concerns"])),
            markers=tuple(_marker(each) for each in document["markers"]),
            landmarks={list_name: np.array(points) for list_name, points in document["landmarks"].items()},
            models=tuple(document["models"]),
            provenance=_provenance(document),
            product_version=document["product_version"],
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedResultError(f"{name} is damaged, or is not a SpineCAD result. Analyse the case again.") from None


def read_result(path: Path) -> SavedResult:
    return from_json(path.read_bytes(), str(path))


def _row(table: Table, cells: Mapping[str, Any]) -> Row:
    return Row.of({column: cells.get(column) for column in catalogue.columns(table)} | {"level": cells["level"]})


def _marker(entries: Mapping[str, Any]) -> Marker:
    return Marker(
        entries["level"], entries["quantity"], entries["kind"], np.array(entries["points"]), entries["sequence"]
    )


def _provenance(document: Mapping[str, Any]) -> Provenance:
    inputs, stored = document["inputs"], document["settings"]
    settings = {name: tuple(stored[name]) if name == "series" else stored[name] for name in _SETTINGS if name in stored}
    digests = (document[name] for name in ("contents", "fingerprint", "stamp"))
    paths = tuple((name, Path(path)) for name, path in document.get("paths", ()))
    signature = {body: str(edges) for body, edges in document.get("signature", {}).items()}
    return Provenance(inputs and tuple(inputs), settings, tuple(stored["model_files"]), *digests, paths, signature)  # type: ignore[call-arg]
