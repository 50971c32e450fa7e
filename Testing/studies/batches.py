"""Folders of results whose answers are set by the test."""

import csv
from dataclasses import replace
from functools import cache

from SpineCADLib.cli import main
from SpineCADLib.cohort.summary import write_summary
from SpineCADLib.report.result import Provenance, to_json
from Testing.known_spine import judged, known_spine


@cache
def _template():
    return replace(judged(known_spine(pixel=1))[1], markers=(), landmarks={}, concerns=(), models=())


def write_batch(folder, cases, failed=(), **provenance):
    """`cases` has cells by case and level."""
    folders = {case: f"cases/{number}" for number, case in enumerate([*cases, *failed])}
    for case, levels in cases.items():
        rows = tuple(row.but(**levels[row.level]) for row in _template().rows if row.level in levels)
        (folder / folders[case]).mkdir(parents=True)
        result = replace(_template(), case=case, rows=rows)
        (folder / folders[case] / "result.json").write_text(to_json(result, Provenance(**provenance)))
        (folder / folders[case] / "report.html").touch()
    write_summary(folder, folders, dict.fromkeys(failed, "unreadable"))
    return folder


def write_labels(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def run(capsys, *arguments, code=0):
    returned = main(list(map(str, arguments)))
    printed = "".join(capsys.readouterr())
    assert returned == code, printed
    return printed
