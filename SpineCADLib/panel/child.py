"""The `spinecad` command in a process of its own, which a crash or a Cancel can end without harm to Slicer."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from SpineCADLib.panel import packages
from SpineCADLib.scene import HOME

NEEDS = {
    "demo": ("onnxruntime", "jinja2"),
    "analyze": ("jinja2",),
    "batch": ("jinja2", "tqdm"),
    "score": ("jinja2",),
    "calibrate": (),
    "compare": ("jinja2",),
    "features": ("scikit-learn", "tqdm"),
    "evaluate": ("scikit-learn", "jinja2", "tqdm"),
    "train": ("scikit-learn", "jinja2", "tqdm"),
}
"""The packages that each command can't do without, whatever its input."""

_START = "import sys; sys.path[0] = sys.argv.pop(1); from SpineCADLib.__main__ import run; run()"
_PROGRESS = re.compile(r"[\w -]+: (\d+)/(\d+)(, .* left)?")
_WINDOWLESS: dict[str, Any] = {"creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}


def _start(arguments: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    command = [shutil.which("PythonSlicer") or sys.executable, "-X", "utf8", "-c", _START, str(HOME), *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, **_WINDOWLESS, **options)


def _text(output: bytes) -> str:
    return output.decode("utf-8", "replace").replace("\r\n", "\n")


def run(arguments: Sequence[str]) -> int:
    """Run the command to its end, on this process's own output, and give its exit code."""
    needs = NEEDS.get(arguments[0], ()) if arguments and not {"-h", "--help"} & {*arguments} else ()
    if lacking := packages.missing(needs):
        print(f"spinecad: error: {packages.advice(lacking)}", file=sys.stderr)
        return 2
    # Relayed, since on Windows a child of Slicer would write to a console window of its own, which then closes.
    with tempfile.TemporaryFile() as output:
        with _start(arguments, stdout=output, stderr=subprocess.PIPE) as process:
            for line in process.stderr or ():
                print(_text(line), end="", file=sys.stderr, flush=True)
        output.seek(0)
        print(_text(output.read()), end="", flush=True)
    return process.returncode


class Job:
    """A running command. Its output goes to a file, so it never waits for the panel to read it."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name) / "log.txt"
        with self._log.open("wb") as log:
            self._process = _start(arguments, stdout=log, stderr=log, start_new_session=True)

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def progress(self) -> tuple[int, int, str]:
        """The steps done, their total, and the command's own line about them."""
        found = next(filter(None, map(_PROGRESS.fullmatch, reversed(self._lines()))), None)
        return (int(found[1]), int(found[2]), found[0]) if found else (0, 0, "Starting…")

    def message(self) -> str:
        """The last things that the command said, apart from its progress."""
        return "\n".join([line for line in self._lines() if line.strip() and not _PROGRESS.fullmatch(line)][-12:])

    def cancel(self) -> None:
        """End its whole tree of processes: PythonSlicer is only a launcher, and a cohort has workers."""
        if self.exit_code is not None:
            return
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._process.pid)], check=False, **_WINDOWLESS)
        else:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _lines(self) -> list[str]:
        return _text(self._log.read_bytes()).splitlines()
