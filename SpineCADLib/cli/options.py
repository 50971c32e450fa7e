"""Options that several commands share."""

import argparse
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from SpineCADLib.cohort import DEFAULT_TIMEOUT_S

Commands: TypeAlias = "argparse._SubParsersAction"


def user_path(text: str) -> Path:
    """`~` is expanded here too, since a shell leaves it in `--out=~/x` and Windows always does."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for a name like ~backup)


def positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return value

    return number


def add_dicom_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dicom", action="store_true", help="also write DICOM objects for a PACS; they hold the patient's identity"
    )


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="FILE",
        help="a file from 'spinecad calibrate' or 'train', or 'koh' for the shipped per-level model; may be repeated",
    )


def add_reading_options(parser: argparse.ArgumentParser, description: str | None = None) -> None:
    group = parser.add_argument_group("reading the input", description)
    group.add_argument(
        "--series",
        action="append",
        default=[],
        help="DICOM series to use, by number, UID or description; may be repeated",
    )
    group.add_argument("--scheme", help="the tool whose label values the segmentation has, such as spider or spineps")
    group.add_argument("--lowest-level", metavar="LEVEL", help="the lowest body in view, the sacrum apart, such as L5")
    group.add_argument("--pixel-size", metavar="MM", help="for a TIFF or PNG slice")


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """--jobs, --scheduler and --timeout, as `cohort.workers.run_each` takes them."""
    group = parser.add_argument_group("running many cases")
    group.add_argument("--jobs", type=positive(int), metavar="N", help="cases at once (default: one for each core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tls://10.0.0.1:8786")
    group.add_argument(
        "--timeout",
        type=positive(float),
        default=DEFAULT_TIMEOUT_S,
        metavar="SECONDS",
        help="give up a case after this long (default: %(default)g)",
    )
