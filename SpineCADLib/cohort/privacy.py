"""Messages that are fit to be saved with the results. A path may name the patient."""

import re

from SpineCADLib.core.case import Case
from SpineCADLib.io.cases import input_files
from SpineCADLib.io.files import stem


def without_paths(message: str, case: Case) -> str:
    """Call each of the case's files and folders after the cohort's column that gave it.

    A message names a file by its path, by its name with its ending, or by its stem in quotes. No other bare name is
    replaced, so that a folder called `scan` or `T2` spares that word.
    """
    stand_ins: dict[str, str] = {}
    for column, given in case.paths:
        alone = Case("", segmentation=given) if column == "segmentation" else Case("", path=given)
        for file in (*input_files(alone), given):
            kind = "folder" if given.is_dir() else "file"
            stand_in = f"[the {column} column's {kind}]" if file == given else f"[a file of the {column} column]"
            stand_ins |= dict.fromkeys((str(file), f"'{stem(file)}'", *[file.name] * bool(file.suffix)), stand_in)
            for folder in (folder for folder in file.parents if folder.name):
                stand_ins.setdefault(str(folder), f"[a folder of the {column} column]")
    found = sorted((text for text in stand_ins if text in message), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, found)), lambda match: stand_ins[match[0]], message) if found else message
