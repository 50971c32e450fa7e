import ast
import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from SpineCADLib.panel import packages
from Testing.extension.conftest import BUNDLED, MODULES, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
SOURCES = ("SpineCADLib", "Resources")


def files_under(folder):
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def files_on_disk(root):
    return {"SpineCAD.py", *(f"{folder}/{name}" for folder in SOURCES for name in files_under(root / folder))}


def test_the_archive_holds_every_file(installed):
    assert files_under(installed) == files_on_disk(ROOT)
    assert [path.name for path in installed.glob("*.py")] == ["SpineCAD.py"]  # Slicer runs each one when it starts


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_cmake_installs_the_files_of_the_archive_and_notices_new_ones(installed, tmp_path):
    source, build, prefix = tmp_path / "source", tmp_path / "build", tmp_path / "prefix"
    for folder in (*SOURCES, "SpineCAD"):
        shutil.copytree(ROOT / folder, source / folder)
    shutil.copy(ROOT / "CMakeLists.txt", source)
    (source / "SpineCADLib" / ".DS_Store").touch()

    def cmake(*arguments):
        subprocess.run(["cmake", *arguments], check=True, capture_output=True)

    cmake("-S", source, "-B", build, f"-DSlicer_DIR={ROOT / 'Testing/extension/slicer_stub'}")
    (source / "SpineCADLib" / "added_later.py").touch()
    cmake("--build", build)
    cmake("--install", build, "--prefix", prefix)
    assert files_under(prefix / MODULES) == files_under(installed) | {"SpineCADLib/added_later.py"}


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("SpineCAD-windows-linux.zip", "SpineCAD"),
        ("SpineCAD-macos-slicer-r34645.zip", "SpineCAD/Slicer.app/Contents/Extensions-34645/SpineCAD"),
    ],
)
def test_an_archive_has_the_layout_of_its_system(archives, name, top):
    with zipfile.ZipFile(archives / name) as archive:
        names = archive.namelist()
        description = archive.read(f"{top}/share/Slicer-5.12/SpineCAD.s4ext").decode()
    assert {each.removeprefix(f"{top}/{MODULES}/") for each in names if "/share/" not in each} == files_on_disk(ROOT)
    fields = dict(line.split(" ", 1) for line in description.splitlines())
    assert {"scm", "scmurl", "scmrevision", "homepage", "category", "contributors", "description"} <= set(fields)


def test_dropping_the_checkout_on_slicer_finds_one_module():
    # Slicer looks one level down, in folders that are not packages, for a class with this very base.
    found = [
        path.relative_to(ROOT).as_posix()
        for path in [*ROOT.glob("*.py"), *ROOT.glob("*/*.py")]
        if not path.with_name("__init__.py").exists()
        and f"\nclass {path.stem}(ScriptedLoadableModule):" in path.read_text("utf-8")
    ]
    assert found == ["SpineCAD/SpineCAD.py"]
    assert files_under(ROOT / "SpineCAD") == {"SpineCAD.py", "CMakeLists.txt"}


def test_the_catalogue_entry_agrees_with_cmake_and_the_module():
    text = (ROOT / "Packaging" / "SpineCAD.json").read_text("utf-8")
    entry, cmake = json.loads(text), (ROOT / "CMakeLists.txt").read_text("utf-8")
    required, optional = (
        {"$schema", "category", "scm_url"},
        {"scm_revision", "build_dependencies", "build_subdirectory", "tier"},
    )
    assert required <= set(entry) <= required | optional
    assert "\nproject(SpineCAD)\n" in cmake
    assert f'EXTENSION_HOMEPAGE "{entry["scm_url"].removesuffix(".git")}"' in cmake
    assert f'categories = ["{entry["category"]}"]' in (ROOT / "SpineCAD" / "SpineCAD.py").read_text("utf-8")


def test_the_panel_installs_exactly_the_dependencies_that_slicer_lacks():
    declared = {canonicalize_name(each.name): str(each.specifier) for each in map(Requirement, PROJECT["dependencies"])}
    assert {name: versions for name, versions in declared.items() if name not in BUNDLED} == packages.REQUIREMENTS


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_the_product_imports_nothing_that_is_neither_bundled_nor_declared(installed):
    requirements = [
        *PROJECT["dependencies"],
        *(each for extra in PROJECT["optional-dependencies"].values() for each in extra),
    ]
    allowed = BUNDLED | {canonicalize_name(Requirement(each).name) for each in requirements}
    own = {"SpineCADLib", "slicer", "vtk", "qt", "ctk", *sys.stdlib_module_names}
    distributions = {"radiomics": ["pyradiomics"], "distributed": ["distributed"]} | metadata.packages_distributions()
    allowed.add("pyradiomics")  # optional, and left out of the extras because its release doesn't install with pip
    strays = {
        f"{path.relative_to(installed)}: {name}"
        for path in installed.rglob("*.py")
        for name in set(imports_of(path)) - own
        if not allowed & set(map(canonicalize_name, distributions.get(name, ())))
    }
    assert not strays
