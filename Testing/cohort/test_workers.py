import os
import socket
import subprocess
import sys

import psutil
import pytest

from SpineCADLib.cohort.workers import run_each, usable_cores
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from Testing.cohort.mishaps import misbehave
from Testing.cohort.processes import has_ended


@pytest.fixture(params=["this machine", "cluster"])
def where(request):
    return {"scheduler": request.getfixturevalue("cluster").address} if request.param == "cluster" else {"jobs": 2}


def test_each_mishap_fails_only_its_own_case(tmp_path, where):
    names = ["a", "refused", "bug", "crash", "crash once", "unpicklable", "b"]
    outcomes = list(run_each(misbehave, [Case(name, path=tmp_path / name) for name in names], **where))
    values = {each.case.name: each.value for each in outcomes if each.error is None}
    errors = {each.case.name: each.error for each in outcomes if each.error}
    assert len(outcomes) == len(names)
    assert values == {"a": "A", "crash once": "CRASH ONCE", "b": "B"}
    assert errors["refused"] == "bad scan"
    assert "ZeroDivisionError" in errors["bug"]
    assert "mishaps.py" in errors["bug"]
    assert "crashed" in errors["crash"]


def test_hang_is_stopped(tmp_path, where):
    (outcome,) = run_each(misbehave, [Case("hang", path=tmp_path / "pid")], timeout=1, **where)
    assert "stopped after 1 s" in outcome.error


def test_cases_are_taken_as_needed_and_closing_ends_the_workers():
    before = set(psutil.Process().children())
    cases = (Case(str(number)) for number in range(1000))
    outcomes = run_each(misbehave, cases, jobs=1)
    next(outcomes)
    assert len(set(psutil.Process().children()) - before) == 1
    outcomes.close()
    assert set(psutil.Process().children()) == before
    assert len(list(cases)) > 990


def test_killed_parent_leaves_no_worker(tmp_path, environment, wait_until):
    script = (
        "import pathlib; from SpineCADLib.cohort.workers import run_each; from SpineCADLib.core.case import Case; "
        "from Testing.cohort.mishaps import misbehave; "
        "list(run_each(misbehave, [Case('hang', path=pathlib.Path('pid'))], timeout=500))"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment) as parent:
        try:
            pid = int(wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
            assert not has_ended(pid)
        finally:
            parent.kill()
    wait_until(lambda: has_ended(pid))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity on this system")
def test_affinity_limits_the_cores():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_scheduler_that_goes_away(capsys):
    distributed = pytest.importorskip("distributed")

    def cases():
        yield Case("a")
        empty.close()

    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(InputError, match="went away"),
    ):
        list(run_each(misbehave, cases(), scheduler=empty.scheduler_address))
    assert "Waiting for workers" in capsys.readouterr().err


def test_scheduler_that_does_not_answer():
    pytest.importorskip("distributed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            list(run_each(misbehave, [Case("a")], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}"))


def test_last_worker_that_dies_is_reported(capsys):
    distributed = pytest.importorskip("distributed")

    def cases():
        lone.scale(0)
        lone.sync(lone._correct_state)
        yield Case("a")

    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, **options) as lone,
        pytest.raises(InputError, match="No Dask worker is left"),
    ):
        list(run_each(misbehave, cases(), scheduler=lone.scheduler_address, timeout=1))
    assert "The last Dask worker has gone" in capsys.readouterr().err
