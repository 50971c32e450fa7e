"""The other commands, each as a whole process."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from SpineCADLib.io.tables.cohorts import read_cohort
from Testing.benchmarks.study import REAL_STUDY, process

COHORT = 40


def measure(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    cases, table, batch = read_cohort(data / "sudirman/cases.csv")[:COHORT], scratch / "cases.csv", scratch / "batch"
    rows = ('{},"{t1}","{t2}"\n'.format(case.name, **dict(case.images)) for case in cases)
    table.write_text("case,t1,t2\n" + "".join(rows), "utf-8")
    subprocess.run(
        [sys.executable, "-m", "SpineCADLib", "batch", table, "--out", batch], check=True, capture_output=True
    )
    labelled, study = [batch, "--labels", data / "sudirman/discs.csv"], scratch / "study"
    commands = {
        "`spinecad --help`": ["--help"],
        "`spinecad demo`": ["demo", "--out", scratch / "demo"],
        f"`spinecad analyze --dicom`, {REAL_STUDY}": ["analyze", data / "dicom/ge", "--dicom", "--out", study],
        "`spinecad compare`, that study with itself": ["compare", study, study, "--out", scratch / "changes"],
        f"`spinecad score`, {len(cases)} patients": ["score", *labelled, "--out", scratch / "score"],
        f"`spinecad calibrate`, {len(cases)} patients": ["calibrate", *labelled, "--out", scratch / "site.json"],
    }
    for what, arguments in commands.items():
        seconds, megabytes = process("-m", "SpineCADLib", *arguments)
        yield what, f"{seconds:.2f} s, {megabytes:.0f} MB"
