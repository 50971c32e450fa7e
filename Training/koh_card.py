"""The figures in the card of Koh's model."""

from collections.abc import Iterator

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.inference import runtime
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.metrics import summarise
from SpineCADLib.learning.model import Model
from SpineCADLib.learning.model_file import SHIPPED
from SpineCADLib.learning.validation import HeldOut
from SpineCADLib.studies.study_report import display_name
from Training.cards import markdown_table
from Training.datasets import is_held_out

CARD = SHIPPED["koh"].with_suffix(".md")
MARK = "<!-- The rest of this page is written by Training/train_koh.py. -->\n"
_SOURCES = {"sudirman": "Sudirman", "spider": "SPIDER"}
_AT_THRESHOLD = ("balanced_accuracy", "accuracy", "sensitivity", "specificity")
_AT_THRESHOLD_HEADERS = ("Balanced accuracy", "Accuracy", "Sensitivity", "Specificity")
_BINS = (0, 0.02, 0.05, 0.1, 0.2, 0.5, 1)


def rewrite(
    model: Model, best: Method, compared: dict[Method, HeldOut], kinds: list[HeldOut], baseline: HeldOut
) -> str:
    """`kinds` are the chosen method's results on each kind of input, the usual kind first."""
    weights = model.variants[0].fit.class_weights
    usual = kinds[0]
    sections = [
        f"Shipped: **{_describe(best)}**, trained on {model.about['patients']} patients, with the outlines of "
        f"`{runtime.describe('outlines.onnx')}`. A probability of {weights[0] / weights.sum():.3f} "
        "or more reads as herniation.",
        "### The shipped model, on the network's outlines of the T2",
        markdown_table(
            ("Patients", "Herniated", "AUROC", "The level alone", *_AT_THRESHOLD_HEADERS), _headline(usual, baseline)
        ),
        "### Per level, both sources",
        markdown_table(("Level", "Herniated", "AUROC", *_AT_THRESHOLD_HEADERS), _per_level(usual)),
        "### Calibration, both sources",
        markdown_table(("Probability", "Discs", "Mean probability", "Share herniated"), _calibration(usual)),
        "### By kind of input",
        markdown_table(
            (
                "Input",
                "Sudirman AUROC",
                "SPIDER AUROC",
                "Balanced accuracy",
                "Not judged",
                "Mean probability",
                "Share herniated",
            ),
            map(_kind, kinds),
        ),
        "### Koh's classifiers on his 27 shares",
        "On the network's outlines of the T2, for the discs whose canal it outlined.",
        markdown_table(
            ("Classifier", "Sudirman AUROC", "SPIDER AUROC", *_AT_THRESHOLD_HEADERS),
            ([_describe(method), *_areas(each), *_figures(each, *_AT_THRESHOLD)] for method, each in compared.items()),
        ),
    ]
    figures = "\n\n".join(sections)
    CARD.write_text(f"{CARD.read_text(encoding='utf-8').split(MARK)[0]}{MARK}\n{figures}\n", encoding="utf-8")
    return figures


def _headline(held_out: HeldOut, baseline: HeldOut) -> Iterator[list[str]]:
    for source, name in _SOURCES.items():
        for label, only_fold_0 in ((name, False), (f"{name}, fold 0", True)):
            rows, guesses = (_of_source(each, source, only_fold_0) for each in (held_out, baseline))
            areas = *_figures(rows, "auroc"), *_figures(guesses, "auroc")
            yield [label, _herniated(rows), *areas, *_figures(rows, *_AT_THRESHOLD)]


def _per_level(held_out: HeldOut) -> Iterator[list[str]]:
    for level in anatomy.LUMBAR_DISCS:
        rows = held_out[held_out.samples.levels == level]
        yield [level, _herniated(rows), *_figures(rows, "auroc", *_AT_THRESHOLD)]


def _calibration(held_out: HeldOut) -> Iterator[list[str]]:
    judged = _judged(held_out)
    bins = np.digitize(judged.probabilities[:, 1], _BINS)
    for index in np.unique(bins):
        yield [f"{_BINS[index - 1]}-{_BINS[index]}", str((bins == index).sum()), *_said_and_seen(judged[bins == index])]


def _kind(held_out: HeldOut) -> list[str]:
    judged = _judged(held_out)
    missed = f"{len(held_out.samples) - len(judged.samples)} of {len(held_out.samples)}"
    return [held_out.name, *_areas(held_out), *_figures(held_out, "balanced_accuracy"), missed, *_said_and_seen(judged)]


def _judged(held_out: HeldOut) -> HeldOut:
    """Without the rows that were scored as wholly wrong for want of an answer."""
    return held_out[held_out.probabilities[:, 1] != 1 - held_out.samples.classes]


def _of_source(held_out: HeldOut, source: str, only_fold_0: bool = False) -> HeldOut:
    patients = [patient.split("/") for patient in held_out.samples.patients]
    return held_out[np.array([own == source and (is_held_out(own, case) or not only_fold_0) for own, case in patients])]


def _areas(held_out: HeldOut) -> list[str]:
    return [_figures(_of_source(held_out, source), "auroc")[0] for source in _SOURCES]


def _figures(held_out: HeldOut, *metrics: str) -> list[str]:
    figures = summarise(held_out)
    return [str(figures[metric]) for metric in metrics]


def _said_and_seen(held_out: HeldOut) -> list[str]:
    return [f"{held_out.probabilities[:, 1].mean():.3f}", f"{held_out.samples.classes.mean():.3f}"]


def _herniated(held_out: HeldOut) -> str:
    return f"{held_out.samples.classes.sum()} of {len(held_out.samples)}"


def _describe(method: Method) -> str:
    return f"{display_name(method.classifier)}, {'one for all levels' if method.pooled else 'one for each level'}"
