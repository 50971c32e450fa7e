"""The product works outside the checkout, from a wheel and from a git URL alike."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_where_it_was_installed(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("spinecad-*.whl")
        assert package.stat().st_size < 15e6
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--no-build-isolation", "--target", site, package], check=True)
    program = "import SpineCADLib.cli as cli; print(cli.__file__); raise SystemExit(cli.main(['demo', '--out', 'out']))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, text=True
    )
    assert printed.startswith(str(site))
    with (tmp_path / "out/vertebrae.csv").open(newline="", encoding="utf-8") as file:
        classes = {row["level"]: row["vcf_class"] for row in csv.DictReader(file)}
    assert (classes["L1"], classes["L2"], classes["L3"]) == ("benign", "normal", "malignant")
