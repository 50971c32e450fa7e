"""Debian's WEKA as a reference. It needs the packages `weka` and `default-jdk-headless`."""

import json
import subprocess
from pathlib import Path

import pytest

JAR = Path("/usr/share/java/weka.jar")
needs_weka = pytest.mark.skipif(not JAR.exists(), reason="WEKA is not installed")

_CLASSIFIERS = {
    "naive-bayes": "weka.classifiers.bayes.NaiveBayes",
    "rbf-network": "weka.classifiers.functions.RBFNetwork",
    **{f"knn-{k}": f"weka.classifiers.lazy.IBk -K {k}" for k in range(1, 14, 2)},
}


def java(*arguments):
    return subprocess.run(["java", "-cp", JAR, *arguments], capture_output=True, text=True, check=True).stdout


def run_weka(action, samples, folds, classifiers, scratch):
    """One answer of `WekaRunner.java` for each classifier."""
    header = [f"@attribute {name} numeric" for name in ("fold", *samples.features)]
    header.append(f"@attribute class {{{','.join(samples.class_names)}}}")
    rows = [
        ",".join([str(fold), *map(repr, values.tolist()), samples.class_names[index]])
        for fold, values, index in zip(folds, samples.values, samples.classes, strict=True)
    ]
    table = scratch / "table.arff"
    table.write_text("\n".join(["@relation table", *header, "@data", *rows]))
    output = java(Path(__file__).with_name("WekaRunner.java"), action, table, *map(_CLASSIFIERS.get, classifiers))
    return [json.loads(line) for line in output.splitlines()]
