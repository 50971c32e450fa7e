import subprocess
import sys
from pathlib import Path

import pytest

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import LEDGER
from SpineCADLib.report.folders import check_replaceable, is_complete, replacing


def write(folder, **texts):
    with replacing(folder) as staging:
        for name, text in texts.items():
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != LEDGER}


def write_and_fail(folder):
    with replacing(folder) as staging:
        (staging / "a").write_text("new")
        raise KeyboardInterrupt


def test_own_files_are_replaced_and_others_left(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, a="1", b="1")
    write(tmp_path, a="2")
    write(tmp_path, b="3")
    assert contents(tmp_path) == {"notes": "mine", "a": "2", "b": "3"}


def test_nested_files(tmp_path):
    for text in "12":
        with replacing(tmp_path) as staging:
            (staging / "inner").mkdir()
            (staging / "inner" / "a").write_text(text)
    assert contents(tmp_path / "inner") == {"a": "2"}


def test_failure_keeps_earlier_results_and_removes_new_folders(tmp_path):
    write(tmp_path, a="old")
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(KeyboardInterrupt):
            write_and_fail(folder)
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize(("ours_first", "message"), [(False, "not written by SpineCAD"), (True, "was changed after")])
def test_users_file_is_never_overwritten(tmp_path, ours_first, message):
    write(tmp_path, a="old", **({"b": "old"} if ours_first else {}))
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match=message):
        write(tmp_path, a="new", b="new")
    with pytest.raises(InputError, match=message):
        check_replaceable(tmp_path, ["b"])
    assert contents(tmp_path) == {"a": "old", "b": "mine"}


def test_file_where_the_folder_should_be(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        write(tmp_path / "out" / "inner", a="1")


def test_locked_file_rolls_the_others_back(tmp_path, monkeypatch):
    write(tmp_path, a="old", c="old")
    move = Path.replace

    def move_unless_open_in_excel(source, target):
        if source == tmp_path / "c":
            raise PermissionError(13, "in use", str(source))
        return move(source, target)

    monkeypatch.setattr(Path, "replace", move_unless_open_in_excel)
    with pytest.raises(PermissionError):
        write(tmp_path, a="new", b="new", c="new")
    assert contents(tmp_path) == {"a": "old", "c": "old"}


KILLED_AT_A_MOVE = """
import os, pathlib, sys
from SpineCADLib.report.folders import replacing
moves = iter(range(int(sys.argv[2])))
sys.addaudithook(lambda event, _: event == "os.rename" and next(moves, None) is None and os._exit(9))
with replacing(pathlib.Path(sys.argv[1])) as staging:
    for name in "ab":
        (staging / name).write_text("killed")
"""


@pytest.mark.parametrize("moves", range(5))
def test_kill_at_any_moment_is_noticed_and_mended(tmp_path, moves):
    write(tmp_path, a="old", b="old")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_MOVE, tmp_path, str(moves)], check=False).returncode == 9
    assert not is_complete(tmp_path, "ab")
    write(tmp_path, a="new", b="new")
    assert is_complete(tmp_path, "ab")
    assert contents(tmp_path) == {"a": "new", "b": "new"}
