import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import cohen_kappa_score

from SpineCADLib.core.anatomy import LUMBAR_DISCS
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.learning.adjustment import Adjustment
from SpineCADLib.learning.model import CALIBRATION, Model
from SpineCADLib.learning.model_file import checksum, load_model, model_text
from SpineCADLib.localize.spines import locate
from SpineCADLib.phantom import generate_exam
from SpineCADLib.pipeline import check_models, judge
from Testing.known_spine import codes, judged, known_spine
from Testing.studies.batches import run, write_batch, write_labels

DEFAULT_CUT = 0.35
ALWAYS, NEVER = Adjustment(1, 30, 0.5), Adjustment(1, -30, 0.5)


def site(patients, shift, seed=0):
    """Default probabilities, and the labels of readers whose log odds are higher by `shift`."""
    random = np.random.default_rng(seed)
    chances = expit(random.normal(-3, 2.5, patients * 5))
    return chances, random.random(len(chances)) < expit(logit(chances) + shift)


def calibration(name="site", **adjustments):
    return Model(CALIBRATION, (), {}, name, adjustments=adjustments)


@pytest.fixture
def calibrate(tmp_path, capsys):
    def calibrated(chances, truth, code=0, **provenance):
        keys = [(f"name{case}", level) for case in range(len(chances) // 5) for level in LUMBAR_DISCS]
        cases = {case: {} for case, _ in keys}
        for (case, level), chance in zip(keys, chances, strict=True):
            cases[case][level] = {
                "finding": "herniation" if chance >= DEFAULT_CUT else "normal",
                "p_herniation": chance,
            }
        results = write_batch(tmp_path / "batch", cases, **provenance)
        rows = [(*key, label) for key, label in zip(keys, truth, strict=True)]
        labels = write_labels(tmp_path / "labels.csv", "case,level,finding", rows)
        printed = run(capsys, "calibrate", results, "--labels", labels, "--out", tmp_path / "site.json", code=code)
        return None if code else load_model(tmp_path / "site.json"), printed

    return calibrated


@pytest.fixture(scope="module")
def spines():
    return locate(Inputs("", generate_exam(slices=3)))


def test_fifty_patients_of_a_liberal_site_come_near_the_best_cut(calibrate, tmp_path):
    model, printed = calibrate(*site(50, shift=3))
    fitted, (chances, truth) = model.adjustments["p_herniation"], site(2000, shift=3, seed=1)
    best = max(cohen_kappa_score(truth, chances >= cut) for cut in np.geomspace(0.01, 0.5, 20))
    assert cohen_kappa_score(truth, fitted(chances) >= fitted.cut) > best - 0.03
    assert fitted(chances).mean() == pytest.approx(truth.mean(), abs=0.05)
    assert "Cross-validated kappa" in printed
    assert "name1" not in (tmp_path / "site.json").read_text()


@pytest.mark.parametrize(("patients", "shift", "reason"), [(50, 0, "does not help"), (8, 3, "Too few cases")])
def test_the_default_is_kept_without_good_cause(calibrate, spines, patients, shift, reason):
    model, printed = calibrate(*site(patients, shift))
    assert reason in printed
    assert judge("", spines, [model]).rows == judge("", spines).rows


def test_few_labels_move_it_less_than_many():
    few, many = (Adjustment.fit(np.full(count, 0.1), np.arange(count) % 2 == 0) for count in (2, 2000))
    assert 0.1 < few(0.1) < 0.35
    assert many(0.1) == pytest.approx(0.5, abs=0.01)


def test_results_of_another_model_are_refused(calibrate):
    assert "with no --model" in calibrate(*site(2, 3), code=2, model_files=("site.json",))[1]


def test_it_changes_the_class_and_what_follows_from_it_and_nothing_else(spines):
    default = judge("", spines)
    liberal, strict = (judge("", spines, [calibration(p_herniation=each)]) for each in (ALWAYS, NEVER))
    assert {(row.finding, row.basis, row.p_bulge >= row.p_herniation) for row in liberal.discs} == {
        ("herniation", "site", True)
    }
    assert default.row("L4-L5").finding == "herniation"
    assert [row.finding for row in strict.discs] == [
        row.finding.replace("herniation", "bulge") for row in default.discs
    ]
    assert strict.row("L4-L5").extrusion is None
    assert strict.vertebrae == default.vertebrae
    assert [(row.height_mm, row.pfirrmann) for row in strict.discs] == [
        (row.height_mm, row.pfirrmann) for row in default.discs
    ]


def test_it_is_applied_once_and_never_to_a_trained_model(spines):
    shifted = calibration(p_herniation=Adjustment(1, 1, 0.5), p_slip=ALWAYS)
    default, once = (judge("", spines, models).row("L3-L4") for models in ([], [shifted]))
    assert (logit(once.p_herniation), once.meyerding) == (pytest.approx(logit(default.p_herniation) + 1), 1)
    koh = load_model("koh")
    alone, beside = (judge("", spines, models).row("L3-L4") for models in ([koh], [shifted, koh]))
    assert (beside.p_herniation, beside.basis, beside.meyerding) == (alone.p_herniation, "koh", 1)


def test_the_marks_on_the_image_follow_the_calibrated_grade(spines):
    for adjustment in (ALWAYS, NEVER):
        result = judge("", spines, [calibration(p_modic=adjustment, p_endplate_defect=adjustment)])
        marked = {marker.quantity for marker in result.markers if marker.level == "L2-L3"}
        assert [column in marked for column in ("modic", "endplate_defect")] == [adjustment is ALWAYS] * 2


def test_a_fracture_that_a_site_would_pass_over_is_marked_for_checking():
    wedged = known_spine(L3={"heights": (17, 21, 27)})
    rows, result = judged(wedged, models=[calibration(p_fracture=NEVER)])
    assert (rows["L3"].fractured, rows["L3"].vcf_class, rows["L3"].doubtful) == (False, "normal", True)
    assert "model_disagrees" in codes(result.concerns, "L3")
    assert judged(wedged, models=[calibration(p_fracture=ALWAYS)])[0]["L4"].vcf_class == "indeterminate"


def test_calibrations_go_together_unless_they_share_a_probability():
    check_models([calibration("a", p_herniation=ALWAYS), calibration("b", p_slip=ALWAYS)])
    with pytest.raises(InputError, match="a and b both decide p_slip"):
        check_models([calibration("a", p_slip=NEVER), calibration("b", p_slip=ALWAYS)])
    with pytest.raises(InputError, match="calibrates p_future"):
        check_models([calibration(p_future=ALWAYS)])


@pytest.mark.parametrize(("slope", "resealed"), [(2, False), (-1, True), ("steep", True), (float("nan"), True)])
def test_a_damaged_file_is_refused(tmp_path, slope, resealed):
    document = json.loads(model_text(calibration(p_slip=ALWAYS)))
    document["adjustments"]["p_slip"]["slope"] = slope
    (tmp_path / "site.json").write_text(json.dumps(document | ({"checksum": checksum(document)} if resealed else {})))
    with pytest.raises(InputError, match="is damaged"):
        load_model(tmp_path / "site.json")
