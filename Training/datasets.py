"""Where the public scans are, and which patients each model may learn from."""

import csv
import hashlib
import os
from functools import cache
from pathlib import Path

FOLDS = 5
# Sudirman's five fractures are regression cases, so no outline network may learn from them.
FRACTURE_CASES = ("0020", "0091", "0285", "0410", "0482")


def data_folder() -> Path:
    if "SPINECAD_DATA" not in os.environ:
        raise SystemExit("Set SPINECAD_DATA to the folder that holds sudirman/, spider/ and spider-slabs/.")
    return Path(os.environ["SPINECAD_DATA"])


def work_folder() -> Path:
    """Checkpoints and caches. They derive from the scans, so git ignores them."""
    folder = Path(os.environ.get("SPINECAD_WORK", Path(__file__).parent / "work"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def rows(source: str, table: str = "cases") -> list[dict[str, str]]:
    with (data_folder() / source / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def disc_labels(source: str) -> dict[str, dict[str, dict[str, str]]]:
    """The rows of a source's `discs.csv`, by case and then by level."""
    labels: dict[str, dict[str, dict[str, str]]] = {}
    for row in rows(source.split("-")[0], "discs"):
        labels.setdefault(row["case"], {})[row["level"]] = row
    return labels


def fold(source: str, case: str) -> int:
    """A patient's fold, from a hash of the name. `spider` and `spider-slabs` share patients and so folds."""
    if source == "sudirman" and case in FRACTURE_CASES:
        return 0
    return hashlib.sha256(f"{source.split('-')[0]}/{case}".encode()).digest()[0] % FOLDS


def is_held_out(source: str, case: str) -> bool:
    """Fold 0 is kept from the outline network and from the normal values."""
    return source == "volumes" or fold(source, case) == 0
