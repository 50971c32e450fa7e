"""What `spinecad evaluate` writes: `metrics.csv`, and a page with ROC curves and the papers' tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from SpineCADLib.learning.metrics import ALL_LEVELS, RESAMPLES, auroc_gain
from SpineCADLib.learning.validation import COMMONEST_CLASS, LEVEL_ALONE, HeldOut
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.studies.evaluation import TaskResults
from SpineCADLib.studies.feature_statistics import feature_statistics

METRICS_FILE, REPORT_FILE = "metrics.csv", "report.html"

NOT_THE_DEFAULT = (
    "These are the figures of the papers' classifiers, trained on this cohort. They are not those of SpineCAD's "
    "default findings: for those, run 'spinecad batch' and then 'spinecad score'."
)
TITLES = {
    "herniation": "Herniated or not",
    "fracture": "Fractured or normal",
    "cause": "Benign or malignant",
    "three_class": "Normal, benign or malignant",
}
_NAMES = {
    "perceptron": "Perceptron",
    "lms": "Normalised LMS",
    "svm-linear": "SVM, linear",
    "svm-rbf": "SVM, RBF",
    "naive-bayes": "Naive Bayes",
    "rbf-network": "RBF network",
    LEVEL_ALONE: "The level alone",
    COMMONEST_CLASS: "The commonest class",
}
_COLOURS = {
    **dict.fromkeys(("lms", "naive-bayes"), "#d55e00"),
    **dict.fromkeys(("svm-linear", "rbf-network"), "#009e73"),
    "perceptron": "#0072b2",
    "svm-rbf": "#cc79a7",
    LEVEL_ALONE: "#333",
    COMMONEST_CLASS: "#aaa",
    **{f"knn-{k}": f"hsl({195 + 5 * k} 65% {72 - 3 * k}%)" for k in range(1, 14, 2)},
}


def display_name(classifier: str) -> str:
    return _NAMES.get(classifier) or f"{classifier.removeprefix('knn-')}-NN"


def write_study(
    folder: Path,
    tasks: Sequence[TaskResults],
    facts: Mapping[str, str],
    notes: Sequence[str],
    failures: Mapping[str, str],
) -> None:
    """`facts` describe the cohort and the method; `notes` say what was left out."""
    records = [record for task in tasks for result in task.results for record in result.records()]
    write_csv(folder / METRICS_FILE, records[0], (record.values() for record in records))
    write_page(
        folder / REPORT_FILE,
        "study.html",
        is_herniation=tasks[0].samples.task == "herniation",
        sections=[_section(task) for task in tasks],
        caution=NOT_THE_DEFAULT,
        facts=facts,
        notes=notes,
        failures=sorted(failures.items()),
        resamples=RESAMPLES,
        all_levels=ALL_LEVELS,
    )


def _section(task: TaskResults) -> dict[str, object]:
    samples = task.samples
    classes = range(len(samples.class_names))
    rows = [
        {
            "name": display_name(result.held_out.name),
            "colour": _COLOURS[result.held_out.name],
            "is_baseline": result in task.baselines,
            "figures": result.figures,
            "confusion": confusion_matrix(
                result.held_out.samples.classes, result.held_out.decisions, labels=classes
            ).tolist(),
            "selected": Counter(name for names in result.held_out.selected for name in names),
            "curves": [_curve(result.held_out, index) for index in classes],
        }
        for result in task.results
    ]
    is_binary = len(samples.class_names) == 2
    selected = {name for result in task.classifiers for names in result.held_out.selected for name in names}
    return {
        "title": TITLES[samples.task],
        "classes": ("not herniated", "herniated") if samples.task == "herniation" else samples.class_names,
        "conclusion": conclusion(task),
        "counts": samples.class_counts().tolist(),
        "patients": len(set(samples.patients)),
        "plotted": [1] if is_binary else classes,
        "rows": rows,
        "levels": {level: each.samples.class_counts().tolist() for level, each in task.baselines[-1].by_level.items()},
        "splits": len(task.classifiers[0].held_out.selected),
        "selected": [name for name in samples.features if name in selected],
        "statistics": feature_statistics(samples) if is_binary else [],
    }


def conclusion(task: TaskResults) -> str:
    """The classifier with the highest AUROC, against each baseline on the same resamples of the patients."""
    best = max(task.classifiers, key=lambda result: np.nan_to_num(result.figures[ALL_LEVELS]["auroc"].value))
    area = best.figures[ALL_LEVELS]["auroc"]
    sentences = [f"The best classifier is {display_name(best.held_out.name)}, with an AUROC of {area}."]
    for baseline in task.baselines:
        gain = auroc_gain(best.held_out, baseline.held_out)
        verb = "beats" if gain.low > 0 else "is worse than" if gain.high < 0 else "was not shown to beat"
        name = display_name(baseline.held_out.name).lower()
        sentences.append(
            f"It {verb} {name}: the difference is {gain.value:+.2f} ({gain.low:+.2f} to {gain.high:+.2f})."
        )
    return " ".join(sentences)


def _curve(held_out: HeldOut, index: int) -> str:
    """The points of an SVG polyline, in a square of 100 with its origin at the bottom left."""
    false, true, _ = roc_curve(held_out.samples.classes == index, held_out.probabilities[:, index])
    points = np.unique(np.round(100 * np.column_stack([false, true]), 1), axis=0)
    return " ".join(f"{x:g},{100 - y:g}" for x, y in points)
