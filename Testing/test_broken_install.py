"""A copy of the library, damaged as installations get damaged. `python -m` prefers it, being in the current folder."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import SpineCADLib
from Testing.report.samples import read_rows, write_phantom

ANALYZE, BATCH = "analyze t2.nrrd --out out", "batch cohort.csv --jobs 1 --out many"


@pytest.fixture(autouse=True)
def _beside_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_phantom(tmp_path)
    Path("cohort.csv").write_text("case,t2\na,t2.nrrd\n")
    shutil.copytree(Path(SpineCADLib.__file__).parent, "SpineCADLib")


def spinecad(line):
    command = [sys.executable, "-m", "SpineCADLib", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr


def assert_both_say(words):
    for line, expected in ((ANALYZE, 2), (BATCH, 1)):
        code, message = spinecad(line)
        assert code == expected
        assert words in message


@pytest.mark.parametrize(
    ("name", "content"),
    [("outlines.onnx", "cut"), ("discs.onnx", None), ("discs.json", "{}"), ("normal_values.json", "{")],
)
def test_damaged_or_missing_model_is_named(name, content):
    path = Path("SpineCADLib/models", name)
    path.unlink()
    if content:
        path.write_text(content)
    assert_both_say(f"{name} is missing or damaged")


def test_a_changed_weight_is_refused_though_the_network_would_load():
    path = Path("SpineCADLib/models/discs.onnx")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert_both_say("discs.onnx is missing or damaged")


def test_own_outlines_are_measured_when_onnxruntime_does_not_load():
    assert spinecad(ANALYZE)[0] == 0
    Path("onnxruntime.py").write_text("raise ImportError('DLL load failed')")
    assert_both_say("can't be loaded (DLL load failed)")
    assert spinecad("analyze t2.nrrd --segmentation out/segmentation.seg.nrrd --out own")[0] == 0
    heights = [[row["anterior_mm"] for row in read_rows(f"{out}/vertebrae.csv")] for out in ("out", "own")]
    assert any(heights[0])
    assert heights[0] == heights[1]
