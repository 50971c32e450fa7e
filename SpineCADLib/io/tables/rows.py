"""Tables as Excel and people save them: `.csv`, `.tsv` and `.xlsx`."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from SpineCADLib.core.errors import InputError
from SpineCADLib.io import files

MAX_MEGABYTES = 100
_MAX_UNPACKED_MEGABYTES = 500
_MAX_COLUMNS = 1000
_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"  # the right one is that which reveals the headings
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")
_SAVE_AS = "Save it as .xlsx or as CSV UTF-8."
_STRAY_QUOTE = (
    'a quote (") seems to take other cells or rows into its own. '
    "Remove the quote or close it. If the cell is meant so, save the table as .xlsx."
)

Columns = Mapping[str, Sequence[str]]
"""Each column's other headings, the best first. Headings are compared by their letters and digits alone."""


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, row {self.line}: {cause}")


def read_table(path: Path, columns: Columns, required: Sequence[Sequence[str]]) -> list[Row]:
    """The rows below the first row that has one column from each group of `required`."""
    files.require_file(path, MAX_MEGABYTES)
    if files.has_ending(path, (".xls", ".ods", ".numbers")):
        raise InputError(f"{path} is in a format that SpineCAD doesn't read. {_SAVE_AS}")
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl remarks on each style and extension that it drops
            text = None if files.has_ending(path, (".xlsx", ".xlsm")) else _text(path)
            for lines in _sheets(path) if text is None else (_split(text, each) for each in _SEPARATORS):
                for number, headings in enumerate(islice(lines, _HEADER_WITHIN_ROWS), 1):
                    places = _places(headings, columns)
                    if all(places.keys() & set(group) for group in required):
                        if text is not None:
                            shortest = 1 + max(min(places[c][0] for c in group if c in places) for group in required)
                            _refuse_stray_quotes(path, text, lines.dialect.delimiter, number, shortest)
                        return list(_rows(path, enumerate(lines, number + 1), headings, places))
    except (
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        SyntaxError,
        ValueError,
        RuntimeError,
        OSError,
        EOFError,
    ) as error:
        raise InputError(f"{path} can't be read as a table. {_SAVE_AS}") from error
    needed = "; ".join(" or ".join(group) for group in required)
    raise InputError(f"{path} has no row of headings with these columns: {needed}. Check their spelling.")


def _text(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not text in UTF-8. {_SAVE_AS}")
    return StringIO(text).readlines()


def _split(text: Sequence[str], separator: str, *, strict: bool = False) -> Any:
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def _refuse_stray_quotes(path: Path, text: Sequence[str], separator: str, heading_row: int, shortest: int) -> None:
    """A stray quote takes all up to the next one into its cell. `shortest` cells hold the required columns."""
    reader, start, records = _split(text, separator), 0, []
    try:
        for cells in reader:
            lines, start = [line for line in text[start : reader.line_num] if line.strip()], reader.line_num
            if len(lines) > 1:
                next(_split(lines, separator, strict=True))
            records.append((cells, lines))
    except csv.Error:
        raise Row(path, len(records) + 1, {}).error(_STRAY_QUOTE) from None
    widths = [len(cells) for cells, lines in records[heading_row:] if len(lines) == 1]
    width = max(widths, default=len(records[heading_row - 1][0]))
    # Two stray quotes make valid CSV. They show as a row of the wrong width, or as a row's separators within a cell.
    for number, (cells, lines) in enumerate(records, 1):
        if '"' not in "".join(lines):
            continue
        # The commas of prose have a space after them, which tells them apart unless the table is typed that way too.
        spaced = separator + " " in "".join(lines).partition('"')[0] or separator + " " in text[heading_row - 1]
        held = [len(re.findall(re.escape(separator) + ("" if spaced else "(?![ \n])"), cell)) for cell in cells]
        if len(lines) > 1:
            broken = [place for place, cell in enumerate(cells) if "\n" in cell]
            holds_a_row = any(held[place] >= max(min(place, width - 1), shortest - 1) for place in broken)
            stray = holds_a_row or len(cells) > max(width, broken[-1] + 1)
        else:
            stray = number > heading_row and any(held) and len(cells) < width and not any(cells[shortest - 1 :])
        if stray:
            raise Row(path, number, {}).error(_STRAY_QUOTE)


def _sheets(path: Path) -> Iterator[Any]:
    import openpyxl

    with path.open("rb") as file:
        if (
            sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            > _MAX_UNPACKED_MEGABYTES * files.MEGABYTE
        ):
            raise InputError(f"{path} unpacks to more than the limit of {_MAX_UNPACKED_MEGABYTES} MB.")
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size, which would cut the rows short
            yield ([_cell_text(cell) for cell in row[:_MAX_COLUMNS]] for row in sheet.iter_rows())


def _cell_text(cell: Any) -> str:
    """As Excel shows it: 7 in the format `0000` is `0007`."""
    if type(cell.value) in (int, float) and cell.value == int(cell.value):
        return str(int(cell.value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if cell.value is None else str(cell.value)


def _key(heading: str) -> str:
    return "".join(files.words(re.sub(r"\([^()]*\)", "", heading)))


def _places(headings: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    keys = [_key(heading) for heading in headings]
    places = {}
    for column, others in columns.items():
        if used := next((key for key in map(_key, (column, *others)) if key in keys), None):
            places[column] = [index for index, key in enumerate(keys) if key == used]
    return places


def _rows(
    path: Path, lines: Iterable[tuple[int, Sequence[str]]], headings: Sequence[str], places: Mapping[str, list[int]]
) -> Iterator[Row]:
    for number, cells in lines:
        if cells == headings or _is_remark(cells):
            continue
        texts = {
            column: {_clean(cells[i]) for i in indices if i < len(cells)} - {""} for column, indices in places.items()
        }
        row = Row(path, number, {column: min(values) for column, values in texts.items() if values})
        if twice := [column for column, values in texts.items() if len(values) > 1]:
            raise row.error(f"two columns are headed '{twice[0]}', and they differ.")
        if any("\ufffd" in text for text in row.cells.values()):
            raise row.error(f"the text is not in UTF-8. {_SAVE_AS}")
        if row.cells:
            yield row


def _is_remark(cells: Sequence[str]) -> bool:
    """A comment, or the row of sums below a table."""
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    is_sum = first.lower().rstrip(":") in ("total", "sum") and not re.search("[a-z]", "".join(rest).lower())
    return is_sum or (first.startswith("# ") and not rest)


def _clean(cell: str) -> str:
    return _FORMULA_GUARD.sub("", cell.strip())
