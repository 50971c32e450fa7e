"""The Python packages that Slicer doesn't bundle, and their installation at first use."""

import importlib
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from SpineCADLib.core.errors import MissingPackageError

REQUIREMENTS = {
    "onnxruntime": ">=1.19",
    "jinja2": ">=3.1",
    "nibabel": ">=5.3",
    "openpyxl": ">=3.1",
    "scikit-learn": ">=1.6",
    "tqdm": ">=4.66",
}


def missing(names: Iterable[str]) -> list[str]:
    """Those that are absent or too old, as requirements for pip."""
    importlib.invalidate_caches()
    return [name + REQUIREMENTS[name] for name in names if not _is_met(Requirement(name + REQUIREMENTS[name]))]


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def advice(requirements: list[str]) -> str:
    names = [Requirement(requirement).name for requirement in requirements]
    return (
        f"Slicer's Python lacks {', '.join(names)}. Try again, with a network, to install from SpineCAD's panel. "
        f"Or, on a computer of the same kind that is online, run\n    PythonSlicer -m pip download {' '.join(names)}\n"
        "and with the folder of wheel files brought here, run\n"
        f"    PythonSlicer -m pip install --no-index --find-links FOLDER {' '.join(names)}\n"
        "Your own segmentation or landmarks can be analyzed without any of these."
    )


class Installer:
    """One question covers every package. After a refusal or a failure, it asks only for what a step must have."""

    def __init__(self, install: Callable[[list[str], Path], None]) -> None:
        self._install = install
        self._asked = False

    def offer(self, *names: str) -> None:
        """For a step that is better with these packages, and works without them."""
        if not self._asked and missing(names):
            self._ask(missing(REQUIREMENTS))

    def require(self, *names: str) -> None:
        if missing(names):
            self._ask(missing(names if self._asked else REQUIREMENTS))
        if lacking := missing(names):
            raise MissingPackageError(advice(lacking))

    def _ask(self, requirements: list[str]) -> None:
        self._asked = True
        with tempfile.TemporaryDirectory() as folder:
            constraints = Path(folder) / "constraints.txt"
            constraints.write_text(_pins(but=requirements), "utf-8")
            try:
                self._install(requirements, constraints)
            except (RuntimeError, subprocess.CalledProcessError):
                return  # declined, or pip failed and Slicer has shown its log


def _pins(but: list[str]) -> str:
    """Hold every installed package at its version, so that pip replaces nothing that Slicer has loaded."""
    names = {canonicalize_name(found.name) for found in metadata.distributions() if found.name}
    names -= {Requirement(requirement).name for requirement in but}
    # On Windows an interrupted pip leaves folders such as ~umpy, whose package can't be found by its name.
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in sorted(names)}
    return "".join(f"{name}=={package.version}\n" for name, package in found.items() if package)
