"""The figures of the card for the sac and the foramina."""

import numpy as np
from numpy.typing import ArrayLike

from SpineCADLib.findings.disc_network import level_index
from SpineCADLib.findings.stenosis_model import LEARNT_DISCS, NAME, SAC_GRADES
from Training.calibrate_stenosis import SIDE_LABELS, Disc, every_disc, fold_calibrations
from Training.cards import share, with_interval, write_table
from Training.disc_figures import auroc, kappa, level_auroc

CARD = f"{NAME}.md"


def _figures(title: str, discs: list[Disc], truth: ArrayLike, chances: ArrayLike, called: ArrayLike) -> list[str]:
    truth, called, patients = np.array(truth), np.array(called), [disc.case.patient for disc in discs]
    return [
        title,
        f"{truth.sum()} of {len(truth)}",
        with_interval(auroc, patients, truth, chances),
        level_auroc(truth, [disc.level for disc in discs]),
        f"{kappa(truth, called):.2f}",
        f"{called[truth].mean():.2f}, {1 - called[~truth].mean():.2f}",
    ]


def write_figures() -> None:
    discs, others = every_disc(), fold_calibrations()
    known = [disc for disc in discs if not np.isnan(disc.label[0])]
    low = [disc for disc in known if level_index(disc.level) < LEARNT_DISCS]
    axial, rows = [disc for disc in low if disc.seen.axial is not None], []
    for title, part in (
        ("Sac compressed, three lowest discs, with axial T1", axial),
        ("The same, sagittal images alone", [disc.sagittal_only for disc in low]),
        ("Sac compressed, L1-L2 and L2-L3, sagittal", [d for d in known if level_index(d.level) >= LEARNT_DISCS]),
    ):
        grades, chances = zip(*(disc.seen.sac(others[disc.case.fold]) for disc in part), strict=True)
        rows.append(_figures(title, part, [d.label[0] >= 2 for d in part], chances, np.isin(grades, SAC_GRADES[1:])))
    answers = [disc.seen.sac(others[disc.case.fold])[0] for disc in axial]
    counts = [[a for a, d in zip(answers, axial, strict=True) if d.label[0] == label] for label in range(4)]
    names = ("normal", *SAC_GRADES)
    write_table(
        CARD, "grades", ("Label", *names), ([n, *map(c.count, names)] for n, c in zip(names, counts, strict=True))
    )

    graded = [disc for disc in discs if disc.seen.axial is not None]
    for side, at in SIDE_LABELS.items():
        part = [disc for disc in graded if not np.isnan(disc.label[at])]
        grades, chances = zip(*(disc.seen.foramen(side, others[disc.case.fold]) for disc in part), strict=True)
        truth = [disc.label[at] == 1 for disc in part]
        rows.append(_figures(f"{side.capitalize()} foramen", part, truth, chances, np.equal(grades, "narrowed")))
    header = ("Finding", "Positive", "AUROC", "AUROC of the level alone", "Kappa", "Sensitivity, specificity")
    write_table(CARD, "figures", header, rows)

    lone = [disc for disc in graded if disc.label[1:].sum() == 1]
    sides = np.array([[disc.seen.foramen(side, others[disc.case.fold])[1] for side in SIDE_LABELS] for disc in lone])
    is_right = sides.argmax(axis=1) == [disc.label[2] for disc in lone]
    called = {d: [d.seen.foramen(side, others[d.case.fold])[0] == "narrowed" for side in SIDE_LABELS] for d in graded}
    one_side = [disc for disc in graded if sum(called[disc]) == 1 and not np.isnan(disc.label[1:]).any()]
    offered = [disc for disc in discs if disc.case.exam.axial and level_index(disc.level) < LEARNT_DISCS]
    shares = (
        ("One foramen is narrowed, and it has the higher chance", lone, is_right),
        ("One foramen alone is called, and so labelled", one_side, [called[d] == [*d.label[1:]] for d in one_side]),
        ("A disc that has an axial slice is graded on it", offered, [disc.seen.axial is not None for disc in offered]),
    )
    write_table(CARD, "shares", ("", "Share"), ([t, share([d.case.patient for d in p], hits)] for t, p, hits in shares))
