"""`spinecad features`, `spinecad evaluate` and `spinecad train`: the two published studies on a cohort."""

import argparse
from dataclasses import fields

from SpineCADLib.cli.batch import SOME_FAILED, print_failures, read_cases
from SpineCADLib.cli.options import Commands, add_reading_options, add_worker_options, user_path
from SpineCADLib.features.choices import NORMALISATIONS, ROI_RULES, SEQUENCES, SETS
from SpineCADLib.learning.choices import CLASSIFIERS, PROTOCOLS, PUBLISHED_BEST, TASKS

_LABELS = "a table with case, level and finding (herniation) or vcf_class (vcf)"


def add_commands(subparsers: Commands) -> None:
    features = _add_command(subparsers, "features", "write a cohort's features as CSV and ARFF")
    features.add_argument("--labels", type=user_path, metavar="FILE", help=f"{_LABELS}; adds a class column")
    features.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the tables")

    evaluate = _add_command(
        subparsers, "evaluate", "test the papers' classifiers on a cohort; for the default, see score"
    )
    evaluate.add_argument("--out", required=True, type=user_path, metavar="DIR", help="the folder for the results")
    _add_study_options(evaluate, "all", "all that the labels allow")

    train = _add_command(subparsers, "train", "train a model on a labelled cohort, for --model")
    train.add_argument("--out", required=True, type=user_path, metavar="MODEL", help="the model file to write")
    _add_study_options(train, " or ".join(PUBLISHED_BEST.values()), "the last that the labels allow")

    for parser in (features, evaluate, train):
        _add_feature_options(parser)
        add_worker_options(parser)
        add_reading_options(parser, "For the cases whose own column is empty.")


def _add_command(subparsers: Commands, name: str, purpose: str) -> argparse.ArgumentParser:
    reuse = "Features are measured once, and reused until a case's files change."
    parser = subparsers.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}. {reuse}")
    if name != "features":
        parser.add_argument("target", choices=list(TASKS), help="disc herniation, or vertebral compression fractures")
        parser.add_argument("--labels", required=True, type=user_path, metavar="FILE", help=_LABELS)
    parser.add_argument(
        "cohort", type=user_path, metavar="COHORT", help="a table of cases, or a folder with one study per entry"
    )
    parser.set_defaults(run=_run, study=name)
    return parser


def _add_study_options(parser: argparse.ArgumentParser, classifiers: str, tasks: str) -> None:
    group = parser.add_argument_group("the study")
    _add_names(group, "--classifier", f"{_by_target(CLASSIFIERS)} (default: {classifiers})")
    _add_names(group, "--task", f"for vcf: {', '.join(TASKS['vcf'])} (default: {tasks})")
    group.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        default=PROTOCOLS[0],
        help="ten folds of whole patients (the default), or for herniation Koh's seven random splits",
    )
    group.add_argument("--pool-levels", action="store_true", help="for herniation: one classifier for all levels")
    group.add_argument(
        "--keep-unfractured",
        action="store_true",
        help="for vcf: count the unfractured bodies of patients with a malignant fracture as normal",
    )
    group.add_argument("--seed", type=natural_number, default=0, help="for the random folds (default: 0)")


def _add_feature_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the features")
    extras = {target: names[1:] for target, names in SETS.items()}
    _add_names(group, "--features", f"sets to add to the paper's own. {_by_target(extras)}")
    group.add_argument(
        "--sequence",
        type=str.lower,
        choices=SEQUENCES["vcf"],
        help="where signal is read (default: T2 for discs and T1 for bodies, if most cases have it)",
    )
    group.add_argument(
        "--normalisation",
        choices=NORMALISATIONS["vcf"],
        help="for bodies: stretch the slice to 0-255 as the paper does (the default), or divide by the discs' signal",
    )
    group.add_argument(
        "--roi",
        choices=ROI_RULES["herniation"],
        help="for discs: use the outlines of canal and disc, of the disc, or of neither (default: as most cases allow)",
    )


def _add_names(group: argparse._ArgumentGroup, option: str, text: str) -> None:
    """An option that takes several names, with commas or by being repeated."""

    def names(text: str) -> list[str]:
        return text.lower().replace(",", " ").split()

    group.add_argument(option, type=names, action="extend", default=[], metavar="NAME,...", help=text)


def _by_target(names: dict[str, tuple[str, ...]]) -> str:
    return "; ".join(f"for {target}: {', '.join(each)}" for target, each in names.items())


def natural_number(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError(f"{text} is below 0")
    return int(text)


def _run(arguments: argparse.Namespace) -> int:
    from SpineCADLib.studies import commands

    given = {each.name: getattr(arguments, each.name) for each in fields(commands.Options) if each.name in arguments}
    workers = {name: getattr(arguments, name) for name in ("jobs", "scheduler", "timeout")}
    common = read_cases(arguments), arguments.labels, arguments.out, commands.Options(**given, workers=workers)
    if arguments.study == "features":
        summary = commands.write_features(*common)
    else:
        run = commands.run_training if arguments.study == "train" else commands.run_evaluation
        summary = run(arguments.target, *common)
    print_failures(summary.failures)
    print(*summary.notes, *summary.lines, sep="\n")
    return SOME_FAILED if summary.failures else 0
