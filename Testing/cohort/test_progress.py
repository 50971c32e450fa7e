import itertools
import sys
import time

from SpineCADLib.cohort.progress import track


def test_log_gets_a_few_lines_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(0, 0.25).__next__)
    assert list(track(range(400), 400, "cases")) == list(range(400))
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["cases: 0/400", "cases: 6/400, 1:38 left"]
    assert lines[-1] == "cases: 400/400, 0:00 left"
    assert len(lines) < 80


def test_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(track("abc", 3, "cases")) == list("abc")
    assert "\rcases: 3/3 |" in capsys.readouterr().err
