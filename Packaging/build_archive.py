"""Build the archives for the Extensions Manager's "Install from file". It needs only Python."""

import argparse
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SLICER = "Slicer-5.12"
MACOS_REVISIONS = {"5.12.0": 34621, "5.12.1": 34624, "5.12.2": 34625, "5.12.3": 34627, "5.12.4": 34645}
"""On macOS, Slicer looks in the archive for a folder that is named after its own revision."""


def module_files() -> dict[str, Path]:
    """The source of each file that goes into Slicer's folder of scripted modules."""
    files = {"SpineCAD.py": ROOT / "SpineCAD" / "SpineCAD.py"}
    for path in sorted([*(ROOT / "SpineCADLib").rglob("*"), *(ROOT / "Resources").rglob("*")]):
        name = path.relative_to(ROOT).as_posix()
        if path.is_file() and not re.search(r"/(__pycache__|\.)", name):
            files[name] = path
    return files


def description() -> str:
    """The .s4ext file, from the catalogue's entry and the settings in CMake."""
    entry = json.loads((ROOT / "Packaging" / "SpineCAD.json").read_text("utf-8"))
    settings = re.findall(r'^set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text("utf-8"), re.M)
    fields = {"scm": "git", "scmurl": entry["scm_url"], "scmrevision": entry["scm_revision"]}
    fields |= {"category": entry["category"], **{key.lower(): value for key, value in settings}}
    return "".join(f"{key} {value}\n" for key, value in fields.items())


def build(path: Path, macos_revision: int | None = None) -> Path:
    top = f"SpineCAD/Slicer.app/Contents/Extensions-{macos_revision}/SpineCAD" if macos_revision else "SpineCAD"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{top}/share/{SLICER}/SpineCAD.s4ext", description())
        archive.write(ROOT / "LICENSE", f"{top}/share/{SLICER}/LICENSE")
        for name, source in module_files().items():
            archive.write(source, f"{top}/lib/{SLICER}/qt-scripted-modules/{name}")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write in (default: dist)")
    parser.add_argument("--macos-revision", type=int, help="for a Slicer 5.12 later than .4: see Help > About")
    args = parser.parse_args()
    print(build(args.out / "SpineCAD-windows-linux.zip"))
    revisions = {f"r{args.macos_revision}": args.macos_revision} if args.macos_revision else MACOS_REVISIONS
    for release, revision in revisions.items():
        print(build(args.out / f"SpineCAD-macos-slicer-{release}.zip", revision))


if __name__ == "__main__":
    main()
