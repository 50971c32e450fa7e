"""A table of features as CSV, and as ARFF for WEKA."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from SpineCADLib.core import anatomy
from SpineCADLib.core.case import Case
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.studies.extraction import Extraction, FeatureTable, Row

STEMS = {"herniation": "disc_features", "vcf": "vertebra_features"}
STATUS = "status.csv"
FILES = (*(f"{stem}.{ending}" for stem in STEMS.values() for ending in ("csv", "arff")), STATUS)


def write_feature_files(folder: Path, table: FeatureTable, cases: Sequence[Case], labels: Mapping[Row, str]) -> None:
    """The CSV has every level, with the reason where it has no features. With labels, both end in a `class`."""
    stem = STEMS[table.recipe.target]
    patients = {case.name: case.patient or case.name for case in cases}
    levels: dict[str, list[str]] = {case: [] for case in patients}
    for case, level in (*table.rows, *table.unmeasured):
        levels[case].append(level)

    def cells(case: str, level: str) -> list[object]:
        values = table.rows[case, level].tolist() if (case, level) in table.rows else [None] * len(table.names)
        note = table.unmeasured.get((case, level))
        label = [labels.get((case, level))] if labels else []
        return [case, patients[case], level, "not_assessable" if note else "ok", note, *values, *label]

    header = ["case", "patient", "level", "status", "note", *table.names, *["class"] * bool(labels)]
    rows = (cells(case, level) for case in levels for level in anatomy.head_to_foot(levels[case]))
    write_csv(folder / f"{stem}.csv", header, rows)
    _write_arff(folder / f"{stem}.arff", table, labels)


def write_status(folder: Path, extraction: Extraction) -> None:
    failures = extraction.failures
    rows = (
        (case.name, "failed" if case.name in failures else "ok", failures.get(case.name)) for case in extraction.cases
    )
    write_csv(folder / STATUS, ("case", "status", "message"), rows)


def _write_arff(path: Path, table: FeatureTable, labels: Mapping[Row, str]) -> None:
    """Only numbers and the class are attributes, so that WEKA's classifiers take the file as it is.

    A comment above each row gives its case and level.
    """
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(f"@relation {path.stem}\n\n")
        file.writelines(f"@attribute {name} numeric\n" for name in table.names)
        if labels:
            file.write(f"@attribute class {{{','.join(sorted(set(labels.values())))}}}\n")
        file.write("\n@data\n")
        for (case, level), values in table.rows.items():
            cells = [*map(repr, values.tolist()), *[labels.get((case, level), "?")] * bool(labels)]
            file.write(f"% {case!r} {level}\n{','.join(cells)}\n")
