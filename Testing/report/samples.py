"""Helpers for the tests of outputs. The phantom is analysed once for all of them."""

import csv
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.result import Result, Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings import catalogue
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.phantom import NOTE, generate_exam
from SpineCADLib.pipeline import analyze_inputs


@cache
def phantom_findings(slices=1):
    return analyze_inputs(Inputs("phantom", generate_exam(slices), concerns=(NOTE,)))


def make_row(level, status="ok", answer=None, **cells):
    """`answer` is the headline finding's. The cells that aren't given are empty."""
    table = Table.of(level)
    given = {"level": level, "status": status, catalogue.headline(table).graded_by: answer, **cells}
    return Row.of(dict.fromkeys(catalogue.columns(table)) | {"basis": "", "note": "", "doubtful": False} | given)


def make_result(*rows, case="", concerns=()):
    return Result(
        case, rows, Row.of(dict.fromkeys(catalogue.columns(Table.STUDY)) | {"level": ""}), concerns, (), {}, ()
    )


def write_phantom(folder):
    """One slice each, as `t1.nrrd` and `t2.nrrd`."""
    study = phantom_findings().spines.exam
    write_series(study.find(Weighting.T1), folder / "t1.nrrd")
    write_series(study.find(Weighting.T2), folder / "t2.nrrd")


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def snapshot(folder):
    """Every file under a folder, with its bytes."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def run_with_no_room(line):
    """The command as a process that can't write a file of more than 40 kB."""
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [sys.executable, "-B", "-m", "SpineCADLib", *line.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
        capture_output=True,
        text=True,
        check=False,
    )
