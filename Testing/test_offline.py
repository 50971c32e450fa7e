"""No process leaves telemetry behind. Each runs with no network, so that a failure here sends nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from Testing.report.samples import write_phantom

ROOT = Path(__file__).parents[1]
NO_NETWORK = ["unshare", "-rn"]
NETWORK = f"import onnxruntime; onnxruntime.InferenceSession({str(ROOT / 'SpineCADLib/models/discs.onnx')!r})"


@pytest.fixture
def left_behind(tmp_path):
    """Run Python with no inherited ORT_DISABLE_TELEMETRY, and list its scratch home and temporary folder."""
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK, "true"], check=False).returncode:
        pytest.skip("the network can't be taken away here")
    home, temporary = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    temporary.mkdir()
    write_phantom(tmp_path)
    (tmp_path / "cohort.csv").write_text("case,t2\na,t2.nrrd\n")
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": ROOT, "HOME": home, "TMPDIR": temporary}

    def run(*arguments):
        subprocess.run([*NO_NETWORK, sys.executable, *arguments], cwd=tmp_path, env=environment, check=True)
        return [*home.iterdir(), *temporary.iterdir()]

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ("-m", "SpineCADLib", "analyze", "t2.nrrd", "--out", "out"),
        ("-m", "SpineCADLib", "batch", "cohort.csv", "--jobs", "1", "--out", "out"),
        ("-c", "import SpineCADLib; SpineCADLib.analyze(t2='t2.nrrd')"),
        ("-c", f"import SpineCADLib.panel.child; {NETWORK}"),
        ("-c", f"import Training; {NETWORK}"),
    ],
    ids=["command", "workers", "library", "panel", "training"],
)
def test_home_and_temporary_folder_stay_empty(left_behind, arguments):
    assert left_behind(*arguments) == []


def test_onnxruntime_alone_would_be_caught(left_behind):
    pytest.importorskip("onnxruntime", minversion="1.32", reason="older releases may keep no telemetry")
    assert left_behind("-c", NETWORK)
