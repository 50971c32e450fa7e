import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from Testing.host.phantom_files import study  # noqa: F401

ROOT = Path(__file__).parents[2]
BUNDLED = set(re.findall(r"^(\w+)==", (ROOT / "constraints.txt").read_text("utf-8").lower(), re.M))
MODULES = "lib/Slicer-5.12/qt-scripted-modules"


@pytest.fixture(scope="session")
def archives(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-S", ROOT / "Packaging" / "build_archive.py", "--out", out, "--macos-revision", "34645"]
    subprocess.run(command, check=True, capture_output=True)
    return out


@pytest.fixture(scope="session")
def installed(archives, tmp_path_factory):
    """Slicer's folder of scripted modules, as "Install from file" leaves it."""
    folder = tmp_path_factory.mktemp("Extensions é")
    with zipfile.ZipFile(archives / "SpineCAD-windows-linux.zip") as archive:
        archive.extractall(folder)
    return folder / "SpineCAD" / MODULES
