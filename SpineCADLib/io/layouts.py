"""Cohorts that are laid out by a convention: BIDS, and `images` beside `masks` as in SPIDER and nnU-Net."""

import json
import re
from collections import defaultdict
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.io import files, folders
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.names import SEQUENCE

_IMAGE_FOLDER = re.compile(r"images(tr|ts|va)?", re.I)
_MASK_FOLDERS = ("masks", "labels", "segmentations")
_BESIDE_SUBJECTS = ("code", "derivatives", "phenotype", "sourcedata", "stimuli")
_CHANNEL = re.compile(r"_(000\d)$")
_THREE_D = re.compile(r"[_-]space$", re.I)
"""SPIDER's word for the 3-D T2 that some patients have beside the routine one."""


def bids_cases(root: Path) -> list[Case]:
    """One for each session, or for each subject who has none. Any other folder gives none."""
    root = root / "rawdata" if (root / "rawdata").is_dir() else root
    subjects = _folders(root, "sub-*")
    visits = [(subject, visit) for subject in subjects for visit in _folders(subject, "ses-*") or [subject]]
    # Without its description, a folder that also holds other studies is a plain cohort, or those would be lost.
    others = [entry for entry in _entries(root) if entry not in subjects and entry.name not in _BESIDE_SUBJECTS]
    others = [entry for entry in others if not holds_only_results(entry)]
    looks_like_bids = not others and any((visit / "anat").is_dir() for _, visit in visits)
    if not ((root / "dataset_description.json").is_file() or looks_like_bids):
        return []
    return [
        Case("_".join(visit.relative_to(root).parts), subject.name, next(iter(_folders(visit, "anat")), visit))
        for subject, visit in visits
    ]


def holds_only_results(folder: Path) -> bool:
    """A demo's folder holds scans beside its results. A batch's holds none, and only its cases if it was stopped."""
    is_output = (folder / files.LEDGER).exists() or any(folder.glob("cases/*/.spinecad*"))
    return is_output and not any(
        folders.field_of(path) not in (None, "segmentation", "landmarks") or is_dicom(path)
        for path in folder.iterdir()
        if path.is_file()
    )


def paired_cases(root: Path) -> list[Case]:
    """One for each patient in `images`, with the mask of the same name. Any other folder gives none."""
    named = {folder.name.lower(): folder for folder in _folders(root, "*")}
    cases = []
    for name, images in named.items():
        if found := _IMAGE_FOLDER.fullmatch(name):
            split = found[1] or ""
            masks = [named[kind + split] for kind in _MASK_FOLDERS if kind + split in named]
            if masks or split:
                cases += _with_masks(images, _entries(masks[0]) if masks else [], _channel_names(root) if split else {})
    return cases


def _with_masks(images: Path, masks: list[Path], channels: dict[int, str]) -> list[Case]:
    scans: dict[str, list[Path]] = defaultdict(list)
    drawn: dict[str, list[Path]] = defaultdict(list)
    is_nnunet = images.name.lower() != "images"
    for path in _entries(images):
        scans[_CHANNEL.sub("", _patient(path)) if is_nnunet else _patient(path)].append(path)
    for path in masks:
        drawn[_patient(path)].append(path)
    cases = []
    for patient, paths in scans.items():
        by_role: dict[str, Path] = {}
        for path in sorted(paths, key=_is_three_d):
            by_role.setdefault(_role(path, channels), path)
        by_role = {role: by_role[role] for role in ("t2", "t1") if role in by_role} or by_role
        # The mask that was drawn on the image that is shown comes first.
        stems = [files.stem(path) for path in by_role.values()]
        own = [mask for stem in stems for mask in drawn[patient] if files.stem(mask) == stem]
        mask, bare = next(iter(own + drawn[patient]), None), by_role.pop("", None)
        cases.append(Case(patient, path=bare, images=tuple(by_role.items()), segmentation=mask))
    return cases


def _patient(path: Path) -> str:
    return _THREE_D.sub("", folders.subject_of(path)) or path.parent.parent.name


def _is_three_d(path: Path) -> bool:
    return bool(_THREE_D.search(files.stem(path)))


def _role(path: Path, channels: dict[int, str]) -> str:
    """`t1` or `t2`, if the file's name or that of its channel says so."""
    channel = _CHANNEL.search(files.stem(path))
    said = set(SEQUENCE.findall(channels.get(int(channel[1]), "") if channel else "") or SEQUENCE.findall(path.name))
    return f"t{said.pop()}" if len(said) == 1 else ""


def _channel_names(root: Path) -> dict[int, str]:
    """From nnU-Net's `dataset.json`, of either version."""
    if not (path := root / "dataset.json").is_file():
        return {}
    try:
        described = json.loads(files.start_of(path))
        names = described.get("channel_names") or described.get("modality") or {}
        return {int(channel): str(name) for channel, name in names.items()}
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a valid description of an nnU-Net data set. Mend or remove it.") from error


def _folders(parent: Path, pattern: str) -> list[Path]:
    return sorted(filter(Path.is_dir, parent.glob(pattern)))


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in sorted(folder.iterdir()) if not files.is_hidden(path.name))
    return [path for path in visible if path.is_dir() or files.has_ending(path, (*files.IMAGES, ".zip"))]
