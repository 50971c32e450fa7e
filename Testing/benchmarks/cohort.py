"""`spinecad batch`, whole process and reports included: cases a second, and time and memory as the cohort grows."""

import csv
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
import pydicom

from Testing.benchmarks.study import REAL_STUDY

SLICE_COHORTS = (100, 500)
STUDY_COHORTS = (8, 32)


def measure(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    with (data / "sudirman" / "cases.csv").open(newline="") as file:
        pairs = [(row["t1"], row["t2"]) for row in csv.DictReader(file)]
    slices = [["", *(data / "sudirman" / name for name in pair)] for pair in pairs if all(pair)]
    for count in SLICE_COHORTS:
        yield from _timed(f"{count:,} real single-slice T1 + T2 studies", slices, count, scratch)
    for count in STUDY_COHORTS:
        yield from _timed(f"{count} times {REAL_STUDY}", [[data / "dicom/ge", "", ""]], count, scratch)
    plain = _uncompressed(data / "dicom/ge", scratch / "uncompressed")
    yield from _timed(f"{count} times that study, uncompressed", [[plain, "", ""]], count, scratch)


def _uncompressed(study, folder):
    folder.mkdir()
    for number, file in enumerate(filter(Path.is_file, study.rglob("*"))):
        dataset = pydicom.dcmread(file)
        dataset.decompress(generate_instance_uid=False)
        dataset.save_as(folder / f"{number}.dcm")
    return folder


def _timed(what, studies, count, scratch):
    table, out = scratch / "cohort.csv", scratch / "batch"
    with table.open("w", newline="") as file:
        rows = ([number, *study] for number, study in enumerate(islice(cycle(studies), count)))
        csv.writer(file).writerows([["case", "path", "t1", "t2"], *rows])
    seconds, megabytes = _run_batch(table, out)
    yield f"batch, {what}", f"{count / seconds:.1f} studies a second, {megabytes:.0f} MB in all processes"
    yield f"batch, {what}, all up to date", f"{_run_batch(table, out)[0]:.1f} s"
    shutil.rmtree(out)


def _run_batch(table, out):
    """Wall time, and the peak of the resident memory of the command and its workers together."""
    command = [sys.executable, "-m", "SpineCADLib", "batch", str(table), "--out", str(out)]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        parent = psutil.Process(process.pid)
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children())))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
    if process.returncode:
        raise RuntimeError(f"spinecad batch ended with code {process.returncode}; see {out / 'status.csv'}")
    return time.perf_counter() - start, peak / 1e6
