"""`spinecad demo`: a synthetic study, sent through the whole pipeline."""

import argparse

from SpineCADLib.cli.options import Commands, user_path


def add_commands(subparsers: Commands) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="analyse a synthetic study",
        description="Generate a synthetic study, analyse it, and write its images beside the results.",
    )
    parser.add_argument("--out", default="spinecad-demo", type=user_path, metavar="DIR", help="default: %(default)s")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from SpineCADLib.cli.console import print_findings
    from SpineCADLib.core.inputs import Inputs
    from SpineCADLib.phantom import NOTE, generate_exam
    from SpineCADLib.pipeline import analyze_inputs
    from SpineCADLib.report.outputs import staged_outputs, write_exam
    from SpineCADLib.report.result import Provenance

    analysis = analyze_inputs(Inputs("synthetic demo", generate_exam(axial=True), concerns=(NOTE,)))
    with staged_outputs(analysis, arguments.out, Provenance(inputs=("phantom",))) as staging:
        write_exam(analysis.spines.exam, staging)
    print_findings(analysis, arguments.out)
    return 0
