import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.report.result import Provenance, from_json, read_result, to_json
from Testing.report.samples import phantom_findings

FORMAT_1 = Path(__file__).with_name("result_format_1.json")


@pytest.mark.parametrize("from_files", [True, False])
def test_everything_reads_back_at_full_precision(tmp_path, from_files):
    findings = phantom_findings()
    source = Case(
        "phantom", "p", images=(("t2", tmp_path / "é.nrrd"),), landmarks=(tmp_path,), series=("4",), pixel_size=0.5
    )
    provenance = Provenance.of(source if from_files else None, ["koh", str(tmp_path / "mine.json")])
    provenance = replace(provenance, contents="c", fingerprint="f", stamp="s")
    result = from_json(text := to_json(findings, provenance))
    assert result.provenance == provenance
    assert provenance.inputs == (("t2", "landmarks") if from_files else None)
    assert provenance.model_files == ("koh", "mine.json")
    assert tmp_path.name not in text
    assert list(map(vars, result.concerns)) == list(map(vars, findings.concerns))
    for name in ("case", "discs", "vertebrae", "lordosis_deg", "vbq", "notes", "models"):
        assert getattr(result, name) == getattr(findings, name)
    np.testing.assert_equal(result.landmarks, dict(findings.spines.primary.landmarks))
    np.testing.assert_equal(list(map(vars, result.markers)), list(map(vars, findings.markers)))


def test_format_1_is_still_read():
    result = read_result(FORMAT_1)
    assert (result.discs[0].level, result.discs[0].finding) == ("L4-L5", "herniation")
    assert (result.vertebrae[0].level, result.vertebrae[0].vcf_class) == ("L1", "benign")
    assert dict(result.provenance.paths)["t2"].name == "t2.nrrd"
    assert result.landmarks["L1"].shape == (12, 3)
    assert result.markers[0].points.shape == (2, 3)


def test_newer_format_is_refused():
    with pytest.raises(InputError, match="newer SpineCAD"):
        from_json(json.dumps(json.loads(FORMAT_1.read_bytes()) | {"format_version": 3}))


@pytest.mark.parametrize("text", [b"", b"[]", b"{}", b"\xff\xfe\xfd", FORMAT_1.read_bytes()[:500]], ids=range(5))
def test_damaged_file_is_named(text):
    with pytest.raises(InputError, match=r"mine\.json is damaged"):
        from_json(text, "mine.json")
