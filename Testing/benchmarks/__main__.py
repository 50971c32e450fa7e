"""Time each feature through each interface, and the peers on the same work. Prints Markdown tables."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from Training.datasets import data_folder

TOPICS = ("study", "commands", "reading", "panel", "features", "wrapper", "cohort")

parser = argparse.ArgumentParser(prog="python run.py benchmark", description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; all by default")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' processes start from compiled modules
for topic in parser.parse_args().topics or TOPICS:
    print(f"\n| {topic} | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for what, figure in importlib.import_module(f"Testing.benchmarks.{topic}").measure(
            data_folder(), Path(scratch)
        ):
            print(f"| {what} | {figure} |", flush=True)
