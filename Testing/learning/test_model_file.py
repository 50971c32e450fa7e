import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from SpineCADLib.core.errors import InputError
from SpineCADLib.features import bodies, subwindows
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.learning.choices import CLASSIFIERS
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.model import Model, Variant
from SpineCADLib.learning.model_file import LARGEST_MB, checksum, load_model, model_text
from Testing.learning.synthetic import disc_table, fracture_table


def trained(name):
    if name in CLASSIFIERS["vcf"]:
        recipe = Recipe("vcf", ("paper",), "t1", "stretch", "body")
        samples = replace(fracture_table(features=5), features=bodies.PAPER_NAMES[:5])
    else:
        recipe = Recipe("herniation", ("shares",), "any", "roi", "canal")
        samples = replace(disc_table(), features=subwindows.SHARE_NAMES[:6])
    return Model(samples.task, (Variant(recipe, Method(name).fit(samples)),), {}), samples


@pytest.fixture(scope="module")
def text():
    return model_text(trained("knn-3")[0])


@pytest.mark.parametrize("name", [*CLASSIFIERS["herniation"], "knn-5", "naive-bayes", "rbf-network"])
def test_a_model_predicts_the_same_from_its_file_and_after_pickling(name, tmp_path):
    model, samples = trained(name)
    path = tmp_path / "my model.json"
    path.write_text(model_text(model), encoding="utf-8-sig", newline="\r\n")
    loaded = pickle.loads(pickle.dumps(load_model(path)))
    assert (loaded.name, loaded.task, loaded.variants[0].recipe) == ("my model", model.task, model.variants[0].recipe)
    before, after = model.variants[0].fit, loaded.variants[0].fit
    values = samples.values[:, [samples.features.index(feature) for feature in after.features]]
    np.testing.assert_allclose(
        after.probabilities(values, samples.levels), before.probabilities(values, samples.levels)
    )
    np.testing.assert_array_equal(after.class_weights, before.class_weights)


def test_loading_and_predicting_need_no_scikit_learn():
    script = """
import sys; sys.modules["sklearn"] = None
import numpy as np
from SpineCADLib.learning.model_file import load_model
print(load_model("koh").variants[0].fit.probabilities(np.zeros((1, 27)), np.array(["L4-L5"])).sum())
"""
    assert float(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    ) == pytest.approx(1)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"{}", b"\x80\x04\x95pickle", b"[" * 100_000, b"case,level\n1,L1"], ids=range(6)
)
def test_another_kind_of_file_is_refused(content, tmp_path):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(InputError, match=r"other\.json is damaged or is not a SpineCAD model"):
        load_model(tmp_path / "other.json")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_a_changed_digit_is_noticed(text, tmp_path, share, cut):
    digits = [index + 1 for index, character in enumerate(text) if character == "."]
    at = digits[int(share * len(digits))]
    (tmp_path / "m.json").write_text(text[:at] if cut else f"{text[:at]}{(int(text[at]) + 1) % 10}{text[at + 1 :]}")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m.json")


def arrays(document):
    return document["variants"][0]["parts"][0]["predictor"]["arrays"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(format_version=2), "format version 2.*Update SpineCAD"),
        (lambda document: document.update(task="cause"), "task or classes"),
        (lambda document: document.pop("variants"), "lacks 'variants'"),
        (lambda document: document["variants"][0]["recipe"].update(sequence="ct"), "recipe is unknown"),
        (lambda document: document["variants"][0].update(features=["age"]), "features don't fit"),
        (lambda document: document["variants"][0].update(class_weights=[1, 0, 1]), "decision rule"),
        (lambda document: document["variants"][0]["parts"][0].update(calibration={"L1": [1, 0]}), "calibration"),
        (lambda document: arrays(document)["members"].pop(), "'members' has the wrong shape"),
        (lambda document: arrays(document).update(k=float("nan")), "'k' has impossible values"),
        (lambda document: arrays(document).update(k=1000), "fewer rows than neighbours"),
        (lambda document: arrays(document).pop("rows"), "unknown or incomplete"),
    ],
)
def test_a_file_with_a_good_checksum_is_still_validated(text, tmp_path, change, message):
    document = json.loads(text)
    change(document)
    (tmp_path / "m.json").write_text(json.dumps(document | {"checksum": checksum(document)}))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "m.json")


def test_a_missing_file_and_a_huge_one_are_refused(tmp_path):
    with pytest.raises(InputError, match="can't be read"):
        load_model(tmp_path / "m.json")
    with (tmp_path / "m.json").open("wb") as file:
        file.truncate(LARGEST_MB * 2**20 + 1)
    with pytest.raises(InputError, match=f"larger than {LARGEST_MB} MB"):
        load_model(tmp_path / "m.json")
