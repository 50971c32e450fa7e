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
    from SpineCADLib.core.case import Case
    from SpineCADLib.core.inputs import Inputs
    from SpineCADLib.io.images.scans import write_scan
    from SpineCADLib.phantom import NOTE, generate_study
    from SpineCADLib.pipeline import analyze_inputs
    from SpineCADLib.report.outputs import staged_outputs
    from SpineCADLib.report.result import Origin

    case = Case("synthetic demo", t1=arguments.out / "t1.nrrd", t2=arguments.out / "t2.nrrd")
    study = generate_study()
    findings = analyze_inputs(Inputs(case.name, study, notes=(NOTE,)))
    with staged_outputs(findings, arguments.out, Origin(case)) as staging:
        for sequence in ("t1", "t2"):
            write_scan(getattr(study, sequence), staging / f"{sequence}.nrrd")
    print_findings(findings, arguments.out)
    return 0
