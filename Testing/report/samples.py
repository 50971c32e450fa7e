"""Helpers for the tests of outputs. The phantom is analysed once for all of them."""

import csv
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from SpineCADLib.core.inputs import Inputs
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.phantom import NOTE, generate_exam
from SpineCADLib.pipeline import analyze_inputs


@cache
def phantom_findings(slices=1):
    return analyze_inputs(Inputs("phantom", generate_exam(slices), notes=(NOTE,)))


def write_phantom(folder):
    """One slice each, as `t1.nrrd` and `t2.nrrd`."""
    study = phantom_findings().inputs.exam
    write_series(study.t1, folder / "t1.nrrd")
    write_series(study.t2, folder / "t2.nrrd")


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
