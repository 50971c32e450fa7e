"""The wrapper search against WEKA's, and the whole nested fracture study, on 191 x 27 synthetic values."""

import time

import numpy as np

from SpineCADLib.learning.choices import CLASSIFIERS, TASKS
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.selection import select_features
from SpineCADLib.studies.evaluation import evaluate
from Testing.learning.synthetic import fracture_table
from Testing.learning.weka import run_weka

NAMES = CLASSIFIERS["vcf"]
TABLES = 3
"""How far a search goes is partly chance, so each side's time is the mean over several tables."""


def measure(data, scratch):
    ours, theirs = np.zeros((2, TABLES, len(NAMES)))
    for seed in range(TABLES):
        samples = fracture_table("fracture", seed)
        # Java's start-up is outside its clock, and two searches that aren't counted warm its compiler.
        answers = run_weka("search", samples, [0] * len(samples), ["naive-bayes", "knn-1", *NAMES], scratch)
        theirs[seed] = [seconds for seconds, _ in answers[2:]]
        for column, name in enumerate(NAMES):
            start = time.perf_counter()
            select_features(samples, name, np.random.default_rng(0))
            ours[seed, column] = time.perf_counter() - start
    for name, own, weka in zip(NAMES, ours.mean(axis=0), theirs.mean(axis=0), strict=True):
        yield f"One wrapper search, {name}", f"{own:.3f} s; WEKA {weka:.1f} s; {weka / own:.0f} times as fast"

    start = time.perf_counter()
    tasks = evaluate([fracture_table(task) for task in TASKS["vcf"]], [Method(name) for name in NAMES], "folds")
    records = [record for task in tasks for result in task.classifiers for record in result.records()]
    yield f"The nested fracture study, {len(records)} results with intervals", f"{time.perf_counter() - start:.0f} s"
