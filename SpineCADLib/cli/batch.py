"""`spinecad batch`: a cohort."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from SpineCADLib.cli.options import (
    Commands,
    add_dicom_option,
    add_model_option,
    add_reading_options,
    add_worker_options,
    user_path,
)

if TYPE_CHECKING:
    from SpineCADLib.core.case import Case

SOME_FAILED = 1
_FAILURES_SHOWN = 5


def add_commands(subparsers: Commands) -> None:
    parser = subparsers.add_parser(
        "batch",
        help="analyse a cohort",
        description="Analyse a cohort. A second run does only the cases that are missing or have changed.",
    )
    parser.add_argument(
        "cohort", type=user_path, metavar="COHORT", help="a table of cases, or a folder with one study per entry"
    )
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the results")
    add_dicom_option(parser)
    add_model_option(parser)
    add_worker_options(parser)
    add_reading_options(parser, "For the cases whose own column is empty.")
    parser.set_defaults(run=_run)


def read_cases(arguments: argparse.Namespace) -> "list[Case]":
    """The cases of `arguments.cohort`, with the reading options filling their empty columns."""
    from SpineCADLib.io.options import parse_options
    from SpineCADLib.io.tables.cohorts import read_cohort

    defaults = parse_options(arguments.series, arguments.scheme, arguments.lowest_level, arguments.pixel_size)
    return [
        replace(case, **{name: value for name, value in defaults.items() if value and not getattr(case, name)})
        for case in read_cohort(arguments.cohort.absolute())
    ]


def print_failures(failures: Mapping[str, str]) -> None:
    for case, message in sorted(failures.items())[:_FAILURES_SHOWN]:
        print(f"{case} failed: {message}", file=sys.stderr)


def _run(arguments: argparse.Namespace) -> int:
    from SpineCADLib.cohort.batch import run_batch
    from SpineCADLib.cohort.summary import INDEX, STATUS

    tally = run_batch(
        read_cases(arguments),
        arguments.out,
        arguments.model,
        dicom=arguments.dicom,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        timeout=arguments.timeout,
    )
    print_failures(tally.failures)
    if tally.edited:
        print(
            f"Outlines or landmarks were edited in the results of {', '.join(sorted(tally.edited))}. The edits are "
            "kept but not used: name those files in the cohort's segmentation or landmarks column.",
            file=sys.stderr,
        )
    print(f"{tally.analysed} analysed, {tally.up_to_date} already up to date, {len(tally.failures)} failed.")
    if tally.failures:
        print(f"Reasons: {arguments.out / STATUS}")
    print(f"Index: {arguments.out / INDEX}")
    return SOME_FAILED if tally.failures else 0
