"""Estimate how the outline network does on scanners that it never saw, by training it with sources left out."""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from Training.cards import share, with_interval, write_table
from Training.datasets import data_folder
from Training.outline_figures import CARD, body_dices, dice, outlines_of, slab_dices
from Training.outline_labels import labelled_slices
from Training.spines import held_out_cases
from Training.train_outlines import export_outlines, train


def lowest_discs_named_rightly(case: Inputs) -> bool:
    assert case.outlines is not None
    found = outlines_of(case.exam, case.outlines)
    parts, _ = ndimage.label(case.outlines.mask(anatomy.UNNAMED_DISCS))
    sizes = np.bincount(parts.ravel())
    discs = [parts == part for part in range(1, len(sizes)) if sizes[part] > 0.15 * sizes[1:].max()]
    lowest = sorted(discs, key=lambda disc: np.nonzero(disc)[1].mean())[-5:]
    return all(dice(disc, found.mask(name)) > 0.3 for disc, name in zip(lowest, anatomy.LUMBAR_DISCS, strict=True))


def main() -> None:
    slabs = [read_case(case) for case in read_cohort(data_folder() / "spider-slabs" / "cases.csv")]
    volumes, slices, table = held_out_cases("volumes"), labelled_slices(), []
    for name, taught in (("Sudirman alone", []), ("Sudirman and half of the slabs", slabs[::2])):
        names = {case.case for case in taught}
        network = train(f"transfer-{len(taught)}", [s for s in slices if s.source == "sudirman" or s.case in names], 1)
        tested = [case for case in slabs if case.case not in names]
        patients = [case.case for case in tested]
        with tempfile.TemporaryDirectory() as folder, mock.patch.object(runtime, "MODELS", Path(folder)):
            export_outlines(network)
            named = share(patients, [lowest_discs_named_rightly(case) for case in tested])
            soft = [with_interval(np.mean, patients, each) for each in slab_dices(tested).T] if taught else ["", ""]
            right = sum(min(body_dices(case.exam, case.outlines)) > 0.5 for case in volumes if case.outlines)
        table.append([name, named, f"{right} of {len(volumes)}", *soft])
    header = ("Trained on", "Other slabs named rightly", "Volumes named rightly", "Disc Dice", "Canal Dice")
    write_table(CARD, "transfer", header, table)


if __name__ == "__main__":
    main()
