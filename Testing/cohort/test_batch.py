import csv
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from SpineCADLib.cli import main
from SpineCADLib.cohort import fingerprints
from Testing.cohort.processes import has_ended
from Testing.report.samples import read_rows, run_with_no_room, snapshot, write_phantom

BATCH = "batch cohort.csv --jobs 1 --out out"


@pytest.fixture(autouse=True)
def _beside_the_phantom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_phantom(tmp_path)


@pytest.fixture
def batch(capsys):
    """Give the exit code and the counts of cases analysed, up to date and failed."""

    def run(line=BATCH):
        code = main(line.split())
        return code, *(int(part.split()[0]) for part in capsys.readouterr().out.splitlines()[0].split(", "))

    return run


def write_cohort(files):
    with Path("cohort.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("case", "t2"), *files.items()])


def start(line, **options):
    command = [sys.executable, "-m", "SpineCADLib", *line.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finished(out="out"):
    return len(list(Path(out).glob("cases/*/vertebrae.csv")))


def test_odd_names_and_bad_cases(batch, tmp_path):
    names = ["../x", "=1+1", "<b>", "a", "A", "NUL", "x" * 300]
    Path("cut.nrrd").write_bytes(Path("t2.nrrd").read_bytes()[:500])
    write_cohort({"cut": "cut.nrrd", **dict.fromkeys(names, "t2.nrrd"), "absent": "absent.nrrd"})
    assert batch() == (1, 7, 0, 2)
    cut, *good, absent = read_rows("out/status.csv")
    assert [(row["case"].lstrip("'"), row["status"]) for row in good] == [(name, "ok") for name in names]
    for row, cause in ((cut, "is damaged"), (absent, "does not exist")):
        assert row["status"] == "failed"
        assert row["message"].startswith(f"[the t2 column's file] {cause}")
    assert {(tmp_path / "out" / row["folder"]).resolve() for row in good} == set((tmp_path / "out/cases").iterdir())
    report = Path("out", good[0]["folder"], "report.html")
    assert (report.parent / re.search('href="([^"]*)">All cases', report.read_text("utf-8"))[1]).samefile(
        "out/index.html"
    )
    for table in ("discs.csv", "vertebrae.csv"):
        assert read_rows(f"out/{table}") == [row for case in good for row in read_rows(f"out/{case['folder']}/{table}")]


def test_second_run_does_only_what_is_missing_or_changed(batch):
    names = ["same", "touched", "changed", "deleted", "damaged"]
    write_cohort({name: shutil.copy("t2.nrrd", f"{name}.nrrd") for name in names})
    assert batch() == (0, 5, 0, 0)
    times = {name: Path("out/cases", name, "discs.csv").stat().st_mtime_ns for name in names}
    Path("touched.nrrd").touch()
    stat = Path("changed.nrrd").stat()
    Path("changed.nrrd").write_bytes(Path("t2.nrrd").read_bytes().replace(b"NRRD0004", b"NRRD0005", 1))
    os.utime("changed.nrrd", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    Path("out/cases/deleted/report.html").unlink()
    Path("out/cases/damaged/result.json").write_text("{")
    assert batch() == (0, 3, 2, 0)
    kept = [name for name in names if Path("out/cases", name, "discs.csv").stat().st_mtime_ns == times[name]]
    assert kept == ["same", "touched"]


def test_changed_settings_or_model_redo_a_case(batch):
    write_cohort({"a": "t2.nrrd"})
    model = Path(shutil.copy(fingerprints.LIBRARY / "models/koh.json", "mine.json"))
    assert batch() == batch(f"{BATCH} --lowest-level L5") == batch(f"{BATCH} --model {model}") == (0, 1, 0, 0)
    assert batch(f"{BATCH} --model {model}") == (0, 0, 1, 0)
    model.write_bytes(model.read_bytes() + b"\n")
    assert batch(f"{BATCH} --model {model}") == (0, 1, 0, 0)


def test_case_that_now_fails_keeps_its_folder_but_leaves_the_tables(batch):
    write_cohort({"a": "t2.nrrd"})
    batch()
    before = snapshot("out/cases")
    assert batch(f"{BATCH} --lowest-level L4 --timeout 0.05") == (1, 0, 0, 1)
    assert "--timeout" in read_rows("out/status.csv")[0]["message"]
    assert read_rows("out/discs.csv") == []
    assert snapshot("out/cases") == before


def test_changed_code_or_weights_redo_a_case(tmp_path):
    write_cohort({"a": "t2.nrrd"})
    library = shutil.copytree(fingerprints.LIBRARY, tmp_path / "SpineCADLib")  # `-m` prefers the current folder

    def after_changing(name):
        with (library / name).open("a") as file:
            file.write("\n")
        return start(BATCH).communicate()[0].split(",")[0]

    names = ["panel/panel.py", "panel/panel.py", "findings/normals.py", "models/koh.json"]
    assert list(map(after_changing, names)) == ["1 analysed", "0 analysed", "1 analysed", "1 analysed"]


def test_second_batch_is_refused_until_the_first_is_killed(batch, capsys):
    write_cohort({"a": "t2.nrrd"})
    with start(BATCH) as first:
        try:
            assert first.stderr.readline() == "cases: 0/1\n"
            psutil.Process(first.pid).suspend()
            assert main(BATCH.split()) == 2
            assert "Another batch is writing" in capsys.readouterr().err
        finally:
            first.kill()
    assert batch()[0] == 0


def test_users_files_are_kept(batch):
    write_cohort({"a": "t2.nrrd", "b": "t2.nrrd"})
    mine = [Path("out/cases/a/result.json"), Path("out/reviewed/discs.csv"), Path("out/discs.csv")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    assert main(BATCH.split()) == 2
    assert finished() == 0
    assert mine.pop().rename("moved.csv").read_text() == "mine"
    assert batch() == (1, 1, 0, 1)
    assert "not written by SpineCAD" in read_rows("out/status.csv")[0]["message"]
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_folder_of_studies_that_holds_the_output(batch):
    assert batch("batch . --jobs 1 --out out") == (0, 1, 0, 0)
    assert batch("batch . --jobs 1 --out out") == (0, 0, 1, 0)


def test_no_room_stops_the_run_and_loses_nothing(batch):
    write_cohort({"a": "t2.nrrd"})
    batch()
    before = snapshot("out")
    write_cohort({"a": "t2.nrrd", "b": "t2.nrrd"})
    done = run_with_no_room(BATCH)
    assert done.returncode == 2
    assert "make room" in done.stderr.splitlines()[-1]
    assert snapshot("out") == before
    assert batch() == (0, 1, 1, 0)


@pytest.mark.skipif(os.name != "posix", reason="uses process groups")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_stopped_run_carries_on(batch, wait_until, name, code):
    write_cohort(dict.fromkeys("abcdefghijkl", "t2.nrrd"))
    with start(BATCH, start_new_session=True) as process:
        wait_until(lambda: finished() >= 2)
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    wait_until(lambda: workers and all(has_ended(worker.pid) for worker in workers))
    _, analysed, up_to_date, failed = batch()
    assert (analysed >= 1, up_to_date >= 1, failed) == (True, True, 0)
    assert not list(Path("out").rglob("*partial*"))


def test_cluster_gives_the_same_files_though_a_worker_is_killed(batch, cluster, wait_until):
    write_cohort({**dict.fromkeys("abcdefghijklmnop", "t2.nrrd"), "absent": "absent.nrrd"})
    victim = psutil.Process(cluster.add_worker().pid)
    with start(f"batch cohort.csv --out far --scheduler {cluster.address}") as process:
        wait_until(lambda: victim.children() and finished("far"))
        victim.kill()
        assert finished("far") < 16
        process.communicate()
    assert process.returncode == 1
    assert batch() == (1, 16, 0, 1)
    far, near = (
        {name: data for name, data in snapshot(out).items() if ".spinecad" not in name} for out in ("far", "out")
    )
    assert far == near


def test_edits_in_the_results_are_pointed_out_until_the_cohort_names_them(capsys):
    write_cohort({"a": "t2.nrrd"})
    main(BATCH.split())
    points = Path("out/cases/a/landmarks.mrk.json")
    points.write_text(edited := points.read_text() + "\n")
    assert main(BATCH.split()) == 0
    assert "edited in the results of a." in capsys.readouterr().err
    Path("cohort.csv").write_text(f"case,t2,landmarks\na,t2.nrrd,{points}")
    assert [main(BATCH.split()) for _ in range(2)] == [0, 0]
    assert "edited" not in capsys.readouterr().err
    assert points.read_text() == edited
