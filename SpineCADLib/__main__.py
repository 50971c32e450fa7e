"""The `spinecad` process."""

import gc
import os
import sys

from SpineCADLib.cli import main


def run() -> None:
    """`cli.main`, with the savings that only the owner of a process may make."""
    # numpy and scipy would each start a pool of threads that spin, for matrices too small to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main()
    gc.freeze()  # spares the interpreter's exit a search through every module
    sys.exit(code)


if __name__ == "__main__":
    run()
