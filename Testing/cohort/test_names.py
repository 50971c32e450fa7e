import unicodedata
from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from SpineCADLib.cohort.names import folder_names

ODD = ["../x", "..", ".", "=1+1", "<b>", "a", "A", "a.", "a ", "CON", "nul.txt", "com¹", "x" * 300, "x" * 301, "c:d"]


def test_ordinary_names_stay():
    names = ["0007", "P-12_b", "Müller 2", "患者1", "scan (2)"]
    assert list(folder_names(names).values()) == names


@given(st.lists(st.text(max_size=8) | st.sampled_from(ODD), unique=True))
@example([*ODD, "é", "e\u0301", "\udcff", "a\n"])
def test_any_names_give_safe_distinct_folders(names):
    folders = list(folder_names(names).values())
    assert len({unicodedata.normalize("NFD", folder).casefold() for folder in folders}) == len(names)
    for folder in folders:
        assert 0 < len(folder.encode()) <= 100
        assert not set(folder) & set('<>:"/\\|?*\n\0')
        assert folder == folder.strip(". ")
        assert PureWindowsPath(folder).stem.upper() not in ("CON", "NUL", "COM¹")
