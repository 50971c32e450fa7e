"""The three study commands, from cases and options to files. Each returns what the user should be told."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.features.choices import SETS
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.io.files import words
from SpineCADLib.io.tables.labels import Labels, read_labels
from SpineCADLib.learning.choices import CLASSIFIERS, PUBLISHED_BEST, TASKS
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.folds import KOH_PATIENTS, KOH_REPEATS, KOH_TEST, KOH_TRAINING, OUTER_FOLDS
from SpineCADLib.learning.metrics import ALL_LEVELS
from SpineCADLib.report.folders import check_replaceable, replacing
from SpineCADLib.studies import feature_files
from SpineCADLib.studies.evaluation import TaskResults, evaluate, usable_tasks
from SpineCADLib.studies.extraction import Extraction, Row, commonest_reason, default_cache, extract
from SpineCADLib.studies.labelling import Labelled, TooFewError, join_labels
from SpineCADLib.studies.ratings import listed
from SpineCADLib.studies.recipes import candidate_recipes, describe_recipe
from SpineCADLib.studies.study_report import (
    METRICS_FILE,
    NOT_THE_DEFAULT,
    REPORT_FILE,
    TITLES,
    conclusion,
    display_name,
    write_study,
)
from SpineCADLib.studies.training import save_model, train_model

_CHANCE_AUROC = 0.5


@dataclass(frozen=True)
class Options:
    """The command line's options, by the same names. Whatever is empty is chosen to suit the cohort."""

    features: Sequence[str] = ()
    sequence: str | None = None
    normalisation: str | None = None
    roi: str | None = None
    classifier: Sequence[str] = ()
    task: Sequence[str] = ()
    protocol: str = "folds"
    pool_levels: bool = False
    keep_unfractured: bool = False
    seed: int = 0
    cohort: Path | None = None
    workers: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    lines: list[str]
    notes: list[str]
    """What was left out, and why."""
    failures: Mapping[str, str]


def write_features(cases: Sequence[Case], labels_file: Path | None, out: Path, options: Options) -> Summary:
    check_replaceable(out, feature_files.FILES)
    labels, notes = _labels_of_either_target(labels_file, cases) if labels_file else ({}, [])
    disc_sets = [name for name in options.features if name in SETS["herniation"]]
    body_sets = [name for name in options.features if name not in disc_sets]
    recipes = {
        "herniation": candidate_recipes("herniation", disc_sets, options.sequence, None, options.roi),
        "vcf": candidate_recipes("vcf", body_sets, options.sequence, options.normalisation),
    }
    wanted = [*recipes["herniation"], *recipes["vcf"]]
    extraction = extract(cases, wanted, default_cache(), labels.get("vcf", {}), **options.workers)
    lines = [f"Cases: {_describe_extraction(extraction)}."]
    with replacing(out) as staging:
        for target, candidates in recipes.items():
            table = extraction.table(candidates)
            feature_files.write_feature_files(staging, table, cases, labels.get(target, {}))
            name = out / f"{feature_files.STEMS[target]}.csv"
            lines.append(f"{name}: {len(table.rows)} levels ({describe_recipe(table.recipe)}).")
            if table.unmeasured:
                notes.append(
                    f"Levels with no features in {name.name}: {len(table.unmeasured)}, "
                    f"most often because {commonest_reason(table)}."
                )
        feature_files.write_status(staging, extraction)
    return Summary(lines, notes, extraction.failures)


def run_evaluation(target: str, cases: Sequence[Case], labels_file: Path, out: Path, options: Options) -> Summary:
    check_replaceable(out, (METRICS_FILE, REPORT_FILE))
    methods = _methods(target, options.classifier or CLASSIFIERS[target], options)
    wanted = _among(options.task or TASKS[target], TASKS[target], target, "task")
    extraction, labelled, notes = _labelled_cohort(target, cases, labels_file, options)
    tasks, task_notes = usable_tasks(labelled, wanted, pooled=options.pool_levels)
    results = evaluate(tasks, methods, options.protocol)
    # Its own name alone, since the folders above it may name a patient.
    facts = {"Cohort": options.cohort.resolve().name} if options.cohort else {}
    facts |= _facts(extraction, labelled.table.recipe, options)
    with replacing(out) as staging:
        write_study(staging, results, facts, notes + task_notes, extraction.failures)
    lines = [*_fact_lines(facts), *_figure_lines(results), *map(conclusion, results)]
    return Summary([*lines, NOT_THE_DEFAULT, f"Report: {out / REPORT_FILE}"], notes + task_notes, extraction.failures)


def run_training(target: str, cases: Sequence[Case], labels_file: Path, out: Path, options: Options) -> Summary:
    """Without a stated task, the model is for the fullest one that the labels allow."""
    method, *others = _methods(target, options.classifier or [PUBLISHED_BEST[target]], options)
    if others or len(options.task) > 1:
        raise InputError("A model has one classifier and one task. To compare several, use `spinecad evaluate`.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the model a file name, such as {out / 'model.json'}.")
    check_replaceable(out.parent, [out.name])
    wanted = _among(options.task or TASKS[target], TASKS[target], target, "task")
    extraction, labelled, notes = _labelled_cohort(target, cases, labels_file, options)
    tasks, task_notes = usable_tasks(labelled, wanted, pooled=options.pool_levels)
    (validated,) = evaluate(tasks[-1:], [method], options.protocol)
    if not validated.classifiers[0].figures[ALL_LEVELS]["auroc"].low > _CHANCE_AUROC:
        task_notes.append("This model was not shown to be better than chance: its AUROC may be 0.5 or less.")
    recipe = labelled.table.recipe
    fits = {recipe: validated}
    if recipe.roi_rule == "canal" and not options.roi:  # or the model could judge no level whose canal isn't outlined
        spare = labelled.measured_as(extraction.table([replace(recipe, roi_rule="disc")]))
        with suppress(TooFewError):
            spare_tasks, _ = usable_tasks(spare, wanted, pooled=options.pool_levels)
            (fits[spare.table.recipe],) = evaluate(spare_tasks, [method], options.protocol)
    save_model(train_model(fits, method, options.protocol), out)
    lines = _fact_lines(_facts(extraction, recipe, options)) + _figure_lines([validated])
    return Summary([*lines, f"Model: {out}"], notes + task_notes, extraction.failures)


def _methods(target: str, classifiers: Sequence[str], options: Options) -> list[Method]:
    names = _among(classifiers, CLASSIFIERS[target], target, "classifier")
    return [Method(name, options.pool_levels, options.seed) for name in names]


def _among(chosen: Sequence[str], choices: Sequence[str], target: str, what: str) -> list[str]:
    """`-` and `_` are alike, and a first word such as `knn` stands for all the names that start with it."""
    meant = {said: [name for name in choices if words(said) in (words(name), words(name)[:1])] for said in chosen}
    if wrong := [said for said, names in meant.items() if not names]:
        raise InputError(f"For {target}, the {what} can be {', '.join(choices)}, but not {wrong[0]!r}.")
    return [name for name in choices if any(name in names for names in meant.values())]


def _labelled_cohort(
    target: str, cases: Sequence[Case], labels_file: Path, options: Options
) -> tuple[Extraction, Labelled, list[str]]:
    """Only cases with a label are measured."""
    recipes = candidate_recipes(target, options.features, options.sequence, options.normalisation, options.roi)
    labels, notes = _labels(labels_file, target, cases)
    names = {case for case, _ in labels.classes}
    if not names:
        raise InputError(" ".join([f"{labels_file} has no label for any case of the cohort.", *notes]))
    if unlabelled := [case.name for case in cases if case.name not in names]:
        notes.append(f"Left out, as cases with no label: {listed(unlabelled)}.")
    patients = {case.name: case.patient or labels.patients.get(case.name, case.name) for case in cases}
    measured = [case for case in cases if case.name in names]
    extraction = extract(measured, recipes, default_cache(), labels.classes, **options.workers)
    table = extraction.table(recipes)
    labelled = join_labels(table, labels.classes, patients, keep_unfractured=options.keep_unfractured)
    return extraction, labelled, notes + labelled.notes


def _labels(path: Path, target: str, cases: Sequence[Case]) -> tuple[Labels, list[str]]:
    labels = read_labels(path, target, [case.name for case in cases])
    notes = [f"Labels that match no case of the cohort: {listed(labels.unmatched)}."] if labels.unmatched else []
    return labels, notes


def _labels_of_either_target(path: Path, cases: Sequence[Case]) -> tuple[dict[str, dict[Row, str]], list[str]]:
    labels, errors = {}, []
    for target in SETS:
        try:
            found, notes = _labels(path, target, cases)
            labels[target] = found.classes
        except InputError as error:
            errors.append(str(error))
    if not labels:
        raise InputError(" ".join(dict.fromkeys(errors)))
    return labels, notes


def _describe_extraction(extraction: Extraction) -> str:
    failed = len(extraction.failures)
    measured = len(extraction.cases) - extraction.reused - failed
    return f"{measured} measured, {extraction.reused} reused from an earlier run, {failed} failed"


def _facts(extraction: Extraction, recipe: Recipe, options: Options) -> dict[str, str]:
    validation = f"{OUTER_FOLDS} stratified folds of whole patients"
    if recipe.target == "herniation":
        if options.protocol == "paper":
            shares = f"{KOH_TRAINING} in {KOH_PATIENTS} patients to train and {KOH_TEST} to test"
            validation = f"{KOH_REPEATS} random splits, with {shares}; counts are summed over the splits"
        validation += "; one classifier for all levels" if options.pool_levels else "; one classifier for each level"
    return {
        "Cases": _describe_extraction(extraction),
        "Features": describe_recipe(recipe),
        "Validation": f"{validation}; seed {options.seed}",
    }


def _fact_lines(facts: Mapping[str, str]) -> list[str]:
    return [f"{name}: {value}." for name, value in facts.items()]


def _figure_lines(tasks: Sequence[TaskResults]) -> list[str]:
    lines = []
    for task in tasks:
        lines += ["", f"{TITLES[task.samples.task]:30}{'AUROC':20}Balanced accuracy"]
        for result in task.results:
            figures = result.figures[ALL_LEVELS]
            lines.append(
                f"  {display_name(result.held_out.name):28}{figures['auroc']!s:20}{figures['balanced_accuracy']}"
            )
    return [*lines, ""]
