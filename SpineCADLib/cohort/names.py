"""Folder names for cases that are safe on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_PLAIN = re.compile(r"\w([\w .()+,-]*[\w()+-])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_LONGEST_BYTES = 100


def folder_names(case_names: Iterable[str]) -> dict[str, str]:
    """Each case's folder: its own name, unless that is unsafe or differs from another only in letter case."""
    keys = {name: unicodedata.normalize("NFKC", name.upper()).casefold() for name in case_names}
    uses = Counter(keys.values())
    return {name: name if uses[key] == 1 and _is_plain(name, key) else coded_name(name) for name, key in keys.items()}


def coded_name(case_name: str) -> str:
    """A folder name that no other case can have, whichever cases come later: a readable part, `~` and a digest."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", case_name).strip("_")[:32] or "case"
    return f"{readable}~{hashlib.sha256(case_name.encode(errors='surrogatepass')).hexdigest()[:12]}"


def _is_plain(name: str, key: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and len(name.encode()) <= _LONGEST_BYTES and not _WINDOWS_DEVICE.match(key)
