"""The files at the top of a batch's folder: the joined tables, each case's status, and the page for checking them."""

from collections.abc import Mapping
from pathlib import Path

from SpineCADLib.cohort.index_page import Card, write_index
from SpineCADLib.core.result import Table
from SpineCADLib.report import tables
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.outputs import DISCS, RESULT, SUMMARY, VERTEBRAE
from SpineCADLib.report.result import read_result
from SpineCADLib.report.spreadsheet import csv_writer
from SpineCADLib.report.summary import summary_header, summary_row

STATUS = "status.csv"
INDEX = "index.html"
NAMES = (DISCS, VERTEBRAE, SUMMARY, STATUS, INDEX)


def write_summary(out: Path, folders: Mapping[str, str], failures: Mapping[str, str]) -> None:
    """`folders` has every case, in the cohort's order. Results are read back one at a time."""
    cards = []
    with (
        replacing(out) as staging,
        csv_writer(staging / DISCS, tables.file_header(Table.DISCS)) as discs,
        csv_writer(staging / VERTEBRAE, tables.file_header(Table.VERTEBRAE)) as vertebrae,
        csv_writer(staging / SUMMARY, summary_header()) as summary,
        csv_writer(staging / STATUS, ("case", "status", "message", "folder")) as status,
    ):
        for case, folder in folders.items():
            if case in failures:
                status((case, "failed", failures[case], None))
                continue
            result = read_result(out / folder / RESULT)
            status((case, "ok", None, folder))
            for add, rows in ((discs, result.discs), (vertebrae, result.vertebrae)):
                for cells in tables.file_rows(case, rows):
                    add(cells)
            summary(summary_row(result))
            cards.append(Card.of(result, folder))
        write_index(staging / INDEX, cards, [(case, failures[case]) for case in folders if case in failures])
