"""When the cohort gives codes, no output holds the name of a file or folder of the input."""

import html
import json
import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
import SimpleITK as sitk

from SpineCADLib.cli import main
from SpineCADLib.cohort.privacy import without_paths
from SpineCADLib.core.case import Case
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from SpineCADLib.report.outputs import write_drawings
from Testing.io.dicom_files import T2, export, series
from Testing.report.samples import phantom_findings, read_rows, snapshot, write_phantom
from Testing.studies.cohorts import disc_cohort, write_table

NAMES = ("DOE", "Roe Jane 1950", "Müller_李", "O'Hara & (Kin)")
WORDS = ("DOE", "Roe Jane", "Müller", "ller_", "李", "Hara &", "(Kin)")
COLUMNS = ("path", "t2", "segmentation", "landmarks")
CUT_DICOM = b"\0" * 128 + b"DICM"


def patients_files(name):
    """For each kind of case, its cells and what its message must still say; None for a case that is good."""

    def put(kind, file, content):
        path = Path(name, kind, name, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else Path(content).read_bytes())
        return path

    def points(*labels):
        placed = [{"label": label, "position": [0, 0, index]} for index, label in enumerate(labels)]
        return json.dumps({"markups": [{"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": placed}]})

    scan, t2 = phantom_findings().spines.exam.find(Weighting.T2), put("good", f"{name}.nrrd", "t2.nrrd")
    dicom = export(Path(name, "dicom", name), series(scan.voxels.repeat(3, 0), thicker(scan.grid), 2, **T2))
    (dicom / name).write_bytes(CUT_DICOM)
    with zipfile.ZipFile(put("zip", f"{name}.zip", b""), "w") as archive:
        archive.writestr(f"{name}/{name}", CUT_DICOM)
    put("two", f"{name} a t2.nrrd", t2)
    for level in ("L4", "L5", name):
        shutil.copy("L4.nrrd" if level == "L4" else "L5.nrrd", put("masks", f"{level}.nrrd", b""))
    put("lists", f"{name}.mrk.json", points("a", "b").encode())
    header = f"NRRD0004\ntype: short\ndimension: 3\nsizes: 64 64 3\nencoding: raw\ndata file: ../{name}.raw\n\n"
    return {
        "file": ({"t2": t2}, None),
        "folder": ({"path": put("plain", f"{name} t2.nrrd", t2).parent}, None),
        "dicom": ({"path": dicom}, None),
        "masks": ({"t2": t2, "segmentation": Path(name, "masks", name)}, None),
        "stray list": ({"t2": t2, "landmarks": put("lists", "all.mrk.json", "landmarks.mrk.json").parent}, None),
        "missing": ({"t2": f"{name}/absent/{name}.nrrd"}, "[the t2 column's file] does not exist"),
        "missing folder": ({"path": f"{name}/{name}"}, "does not exist"),
        "under a file": ({"t2": t2 / name}, "does not exist"),
        "empty": ({"t2": put("empty", name, b"")}, "is empty"),
        "cut": ({"t2": put("cut", f"{name}.nrrd", t2.read_bytes()[:500])}, "is damaged"),
        "cut inside": ({"path": put("inside", f"{name}/{name} t2.nii.gz", b"x").parents[1]}, "[a file of the path"),
        "no format": ({"t2": put("text", name, b"text")}, "not in a format"),
        "cut dicom": ({"path": put("cut dicom", name, CUT_DICOM).parent}, "folder] holds no scan"),
        "ambiguous": ({"path": put("two", f"{name} b t2.nrrd", t2).parent}, "several files that could be the t2"),
        "zip": ({"path": archive.filename}, "holds no scan"),
        "cut zip": ({"path": put("cut zip", f"{name}.zip", b"PK").parent}, "opened as a zip file"),
        "detached": ({"t2": put("detached", f"{name}.nhdr", header.encode())}, "data file that is missing"),
        "bad mask": ({"t2": t2, "segmentation": put("mask", f"{name}.nrrd", b"x").parent}, "segmentation column"),
        "bad points": ({"t2": t2, "landmarks": put("points", f"{name}.mrk.json", b"{")}, "landmarks column"),
        "mixed": ({"t2": t2, "landmarks": put("mixed", f"{name} L3.mrk.json", points("L4 #1").encode())}, "labelled"),
    }


def thicker(grid):
    return Grid((3, *grid.shape[1:]), grid.affine)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Every kind of case under each name, in the current folder. Gives what each case's message must say."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("cohort"))
        patch.setenv("SPINECAD_CACHE", str(folder / "cache"))
        write_phantom(folder)
        write_drawings(spine := phantom_findings().spines.primary, folder)
        for level in ("L4", "L5"):
            mask = sitk.GetImageFromArray(spine.outlines.mask(level).astype(np.uint8))
            mask.CopyInformation(sitk.ReadImage("t2.nrrd"))
            sitk.WriteImage(mask, f"{level}.nrrd")
        cases = {f"{kind} {at}": each for at, name in enumerate(NAMES) for kind, each in patients_files(name).items()}
        rows = [(case, *map(cells.get, COLUMNS)) for case, (cells, _) in cases.items()]
        write_table(folder / "cohort.csv", ("case", *COLUMNS), *rows)
        yield {case: cause for case, (_, cause) in cases.items()}


def leaks(folder):
    forms = {form for word in WORDS for form in (word, json.dumps(word)[1:-1], html.escape(word), quote(word))}
    # Pictures and compressed voxels hold any three letters by chance.
    texts = {
        name: re.sub(rb"base64,[^\"]*", b"", data.split(b"\n\n")[0] if name.endswith(".nrrd") else data)
        for name, data in snapshot(folder).items()
        if not name.endswith(".jpg")
    }
    assert texts
    forms.add(str(Path.cwd()))
    return [(name, form) for name, text in texts.items() for form in forms if form.encode() in name.encode() + text]


@pytest.mark.parametrize("command", ["batch", "features"])
def test_a_cohorts_outputs_give_each_cause_and_no_name(cohort, command):
    assert main([command, "cohort.csv", "--jobs=1", f"--out={command}"]) == 1
    messages = {row["case"]: row["message"] for row in read_rows(f"{command}/status.csv")}
    wrong = {case: text for case, text in messages.items() if not (cohort[case] in text if cohort[case] else not text)}
    assert (wrong, len(messages)) == ({}, len(cohort))
    assert leaks(command) == []


def test_evaluate_lists_the_failures_with_no_name(cohort):
    (folder := Path(NAMES[0], "labelled")).mkdir()
    cases, labels = map(read_rows, disc_cohort(folder, 12))
    failing = [row for row in read_rows("cohort.csv") if cohort[row["case"]]]
    rows = [*failing, *(row | {"segmentation": folder / row["segmentation"]} for row in cases)]
    write_table(Path("both.csv"), ("case", *COLUMNS), *((row["case"], *map(row.get, COLUMNS)) for row in rows))
    labelled = [*(row.values() for row in labels), *((row["case"], "L4-L5", "normal") for row in failing)]
    write_table(folder / "DOE.csv", ("case", "level", "finding"), *labelled)
    options = [f"--labels={folder}/DOE.csv", "--classifier=perceptron", "--pool-levels", "--jobs=1", "--out=study"]
    assert main(["evaluate", "herniation", "both.csv", *options]) == 1
    assert b"does not exist" in b"".join(snapshot("study").values())
    assert leaks("study") == []


@pytest.mark.usefixtures("cohort")
def test_analyze_with_a_code():
    name = NAMES[1]
    files = [f"{name}/dicom/{name}", f"--segmentation={name}/masks/{name}", f"--landmarks={name}/lists/{name}"]
    assert main(["analyze", *files, "--case=S01", "--out=one"]) == 0
    assert leaks("one") == []
    assert main(["analyze", f"{name}/good/{name}/{name}.nrrd", "--out=named"]) == 0
    assert leaks("named")


def test_a_name_that_is_a_word_of_the_message_spares_it(tmp_path):
    (folder := tmp_path / "T2" / "scan").mkdir(parents=True)
    message = without_paths(f"{folder} holds no scan, and no T2.", Case("S01", path=folder))
    assert message == "[the path column's folder] holds no scan, and no T2."
