"""Messages that are fit to be saved with the results. A path may name the patient."""

import re

from SpineCADLib.core.case import Case
from SpineCADLib.io.cases import input_files

_SHORTEST_NAME = 4
"""A shorter file name says nothing of a patient, and may be a word of the message."""


def without_paths(message: str, case: Case) -> str:
    """Call each of the case's files and folders after the cohort's column that gave it."""
    stand_ins: dict[str, str] = {}
    for column, given in case.paths:
        alone = Case("", segmentation=given) if column == "segmentation" else Case("", path=given)
        for file in input_files(alone):
            inside = [path for path in (file, *file.parents) if path.is_relative_to(given) or path == file]
            stand_ins |= {
                text: f"[a file of the {column} column]" for path in inside for text in (str(path), path.name)
            }
        stand_ins |= dict.fromkeys(
            (str(given), given.name), f"[the {column} column's {'folder' if given.is_dir() else 'file'}]"
        )
    # A bare name counts only if it has more than letters, so that a folder called `scan` spares that word.
    names = [text for text in stand_ins if len(text) >= _SHORTEST_NAME and not text.isalpha()]
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(pattern, lambda match: stand_ins[match[0]], message) if names else message
