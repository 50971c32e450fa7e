import json
from dataclasses import replace

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.pipeline import analyze_inputs
from SpineCADLib.report.outputs import write_result
from SpineCADLib.report.result import Provenance
from Testing.known_spine import SOUND, Body, known_spine
from Testing.studies.batches import read_csv, run

WEDGE = {"heights": (18.5, 21.5, 27.0)}
UNEVEN = SOUND | {"L1": Body(depth=28, disc=5), "L2": Body(disc=13), "L3": Body(depth=38, slip=2)}
"""Its levels can be told apart by shape."""


@pytest.fixture
def saved(tmp_path):
    def save(name, inputs):
        (tmp_path / name).mkdir()
        write_result(analyze_inputs(inputs), Provenance(), tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def compare(tmp_path, capsys):
    def compared(earlier, later, code=0):
        """The columns that changed, by level, and what was printed."""
        printed = run(capsys, "compare", earlier, later, "--out", tmp_path / "out", code=code)
        changed = {}
        for row in [] if code else read_csv(tmp_path / "out/changes.csv"):
            assert row["beyond_noise"] in ("true", "false")
            if row["beyond_noise"] == "true":
                changed.setdefault(row["level"], set()).add(row["measure"])
        return changed, printed

    return compared


def regridded(inputs, matrix):
    grid = Grid(inputs.outlines.grid.shape, matrix @ inputs.outlines.grid.affine)
    return replace(inputs, outlines=Outlines(inputs.outlines.labels, grid, inputs.outlines.names))


def test_another_posture_plane_or_pixel_size_is_no_change(saved, compare):
    earlier, (cos, sin) = saved("earlier", known_spine()), (np.cos(0.3), np.sin(0.3))
    oblique = np.array([[cos, -sin, 0, 5], [sin, cos, 0, 90], [0, 0, 1, -40], [0, 0, 0, 1]])
    changed, printed = compare(earlier, saved("moved", regridded(known_spine(pixel=0.7, tilt=9), oblique)))
    assert not changed
    assert "mostly shape" in printed
    changed, printed = compare(earlier, saved("enlarged", regridded(known_spine(), np.diag([1, 1.2, 1.2, 1]))))
    assert not changed
    assert "120% of their earlier size" in printed


def test_a_new_and_a_worse_fracture_are_told_apart_from_an_old_one(saved, compare, tmp_path):
    earlier = saved("earlier", known_spine(L1=WEDGE))
    changed, printed = compare(earlier, saved("new", known_spine(L1=WEDGE, L3=WEDGE)))
    assert {"anterior_mm", "height_loss", "fractured"} <= changed["L3"]
    assert "L1" not in changed
    assert "L3: new fracture: its" in (tmp_path / "out/report.html").read_text("utf-8")
    _, printed = compare(earlier, saved("worse", known_spine(L1={"heights": (12, 18, 27)})))
    assert "L1: worse fracture" in printed
    changed, printed = compare(tmp_path / "worse", earlier)
    assert ("anterior_mm" in changed["L1"], ": its " in printed) == (True, False)


def test_levels_are_matched_by_anatomy_and_not_by_name(saved, compare, tmp_path):
    one_higher = dict(zip(("T12", "L1", "L2", "L3", "L4", "L5"), UNEVEN.values(), strict=True))
    earlier = saved("earlier", known_spine(bodies=one_higher))
    changed, printed = compare(earlier, saved("later", known_spine(bodies=UNEVEN, L1=WEDGE)))
    assert [level for level in changed if "-" not in level] == ["L1"]
    assert "L1: new fracture" in printed
    assert "counted differently" in printed
    assert {row["earlier_level"] for row in read_csv(tmp_path / "out/changes.csv") if row["level"] == "L2-L3"} == {
        "L1-L2"
    }


def test_a_body_that_is_no_longer_outlined_shifts_no_level_and_is_named(saved, compare):
    whole = known_spine(bodies=UNEVEN)
    labels = np.where(whole.outlines.labels == whole.outlines.names.index("L3") + 1, 0, whole.outlines.labels)
    lacking = replace(whole, outlines=Outlines(labels.astype(np.uint8), whole.outlines.grid, whole.outlines.names))
    _, printed = compare(saved("earlier", whole), saved("later", lacking))
    assert "counted differently" not in printed
    assert "assessed only in the earlier examination: L2-L3, L3, L3-L4" in printed


def test_what_is_not_one_patients_result_is_refused(saved, compare, tmp_path):
    earlier = saved("earlier", known_spine(image=True))
    other = {name: replace(body, depth=40, disc=4, slip=1) for name, body in SOUND.items()}
    assert "two different spines" in compare(earlier, saved("other", known_spine(bodies=other)), code=2)[1]
    assert "has no result.json" in compare(earlier, tmp_path, code=2)[1]
    document = json.loads((earlier / "result.json").read_text())
    document["signature"]["L3"] = document["signature"]["L3"][8:]
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    assert "signature in one of the results is damaged" in compare(earlier, tmp_path / "damaged.json", code=2)[1]
    assert not (tmp_path / "out").exists()


def test_real_scans_of_one_patient_match_and_a_strangers_do_not(data, compare, tmp_path):
    for name, kind in (("0091", "t1"), ("0091", "t2"), ("0026", "t2")):
        SpineCADLib.analyze(**{kind: data / f"sudirman/images/{name}_{kind}.nrrd"}, out=tmp_path / (name + kind))
    assert "mostly shape" not in (printed := compare(tmp_path / "0091t1", tmp_path / "0091t2")[1])
    assert ": its " not in printed
    assert "mostly shape" in compare(data / "released/0.1.0/result.json", tmp_path / "0091t2")[1]
    assert "two different spines" in compare(tmp_path / "0091t1", tmp_path / "0026t2", code=2)[1]
