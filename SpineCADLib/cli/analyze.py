"""`spinecad analyze`: one study."""

import argparse
import sys

from SpineCADLib.cli.options import Commands, add_dicom_option, add_model_option, add_reading_options, user_path
from SpineCADLib.core.roles import ROLES


def add_commands(subparsers: Commands) -> None:
    parser = subparsers.add_parser(
        "analyze",
        help="analyse one study",
        description="Analyse one study. Give PATH, or --t1 and --t2, or a segmentation alone.",
    )
    parser.add_argument(
        "path", nargs="?", type=user_path, metavar="PATH", help="an image, or a DICOM folder or zip; T1 is told from T2"
    )
    for role in ROLES:
        action, said = ("append", f"{role.title}; may be repeated") if role.repeats else ("store", role.title)
        parser.add_argument(f"--{role.name}", action=action, type=user_path, metavar="PATH", help=said)
    parser.add_argument("--segmentation", type=user_path, metavar="PATH", help="your own outlines")
    parser.add_argument(
        "--landmarks",
        action="append",
        default=[],
        type=user_path,
        metavar="PATH",
        help="your own points, as .mrk.json or .fcsv; may be repeated",
    )
    add_model_option(parser)
    parser.add_argument("--case", metavar="NAME", help="the name in the outputs (default: from the input's name)")
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the results")
    add_dicom_option(parser)
    add_reading_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from SpineCADLib.api import analyze
    from SpineCADLib.cli.console import print_findings

    names = ["segmentation", "landmarks", "series", "scheme", "lowest_level", "pixel_size", "case", "out", "dicom"]
    names += [role.name for role in ROLES]
    findings = analyze(arguments.path, models=arguments.model, **{name: getattr(arguments, name) for name in names})
    print_findings(findings, arguments.out)
    if findings.failure:
        print(f"spinecad: failed: {findings.failure}", file=sys.stderr)
    return 1 if findings.failure else 0
