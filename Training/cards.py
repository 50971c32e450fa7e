"""Figures with intervals, and the tables of the model cards that they are written into."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from SpineCADLib.inference.runtime import MODELS

RESAMPLES = 500


def with_interval(
    statistic: Callable[..., float], patients: Sequence[str], *columns: ArrayLike, form: str = ".3f"
) -> str:
    """A statistic of some columns, with its 95 % interval from a bootstrap over patients."""
    arrays = [np.asarray(column) for column in columns]
    groups = [np.flatnonzero(np.asarray(patients) == patient) for patient in np.unique(patients)]
    rng, values = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        rows = np.concatenate([groups[group] for group in rng.integers(len(groups), size=len(groups))])
        values.append(statistic(*(array[rows] for array in arrays)))
    low, high = np.nanpercentile(values, (2.5, 97.5))
    return f"{statistic(*arrays):{form}} ({low:{form}} to {high:{form}})"


def share(patients: Sequence[str], hits: ArrayLike) -> str:
    return f"{with_interval(np.mean, patients, hits, form='.1%')}, {int(np.sum(hits))} of {np.size(hits)}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *rows))


def write_table(card: str | Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace the table that follows the line `<!-- name -->` in a card."""
    table = markdown_table(header, rows) + "\n"
    path = MODELS / card
    text, count = re.subn(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda found: found[1] + table, path.read_text("utf-8"))
    if count != 1:
        raise SystemExit(f"{card} has no place for the table '{name}'.")
    path.write_text(text, "utf-8")
    print(table, flush=True)
