"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def csv_writer(path: Path, header: Iterable[str]) -> Iterator[Callable[[Iterable[object]], object]]:
    """Give a function that adds one row.

    None is an empty cell, numbers keep their precision, and text that would run as a formula gets an apostrophe.
    """
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        yield lambda row: writer.writerow(map(_cell, row))


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with csv_writer(path, header) as add:
        for row in rows:
            add(row)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
