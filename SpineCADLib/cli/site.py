"""The commands that work on finished results: `spinecad score`, `calibrate` and `compare`."""

import argparse

from SpineCADLib.cli.options import Commands, user_path


def add_commands(subparsers: Commands) -> None:
    score = _add_command(subparsers, "score", "measure how well a batch's findings agree with your labels")
    score.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the figures")
    score.set_defaults(run=_score)

    calibrate = _add_command(subparsers, "calibrate", "refit the default probabilities and cuts to your labels")
    calibrate.add_argument(
        "--out", required=True, type=user_path, metavar="MODEL", help="the file to write, for --model"
    )
    calibrate.set_defaults(run=_calibrate)

    purpose = "find what has changed between two examinations of one patient"
    compare = subparsers.add_parser("compare", help=purpose, description=f"{purpose.capitalize()}. No image is read.")
    for name in ("earlier", "later"):
        compare.add_argument(name, type=user_path, metavar=name.upper(), help=f"the folder of the {name} results")
    compare.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the changes")
    compare.set_defaults(run=_compare)


def _add_command(subparsers: Commands, name: str, purpose: str) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(name, help=purpose, description=f"{purpose.capitalize()}. No image is read.")
    parser.add_argument("results", type=user_path, metavar="RESULTS", help="a folder that 'spinecad batch' wrote")
    labels = "a table with case, level and any graded columns of the results, such as finding or fractured"
    parser.add_argument("--labels", required=True, type=user_path, metavar="FILE", help=labels)
    return parser


def _score(arguments: argparse.Namespace) -> int:
    from SpineCADLib.studies.scoring import run_scoring

    print(*run_scoring(arguments.results, arguments.labels, arguments.out), sep="\n")
    return 0


def _calibrate(arguments: argparse.Namespace) -> int:
    from SpineCADLib.studies.calibration import run_calibration

    print(*run_calibration(arguments.results, arguments.labels, arguments.out), sep="\n")
    return 0


def _compare(arguments: argparse.Namespace) -> int:
    from SpineCADLib.studies.comparison_report import run_comparison

    print(*run_comparison(arguments.earlier, arguments.later, arguments.out), sep="\n")
    return 0
