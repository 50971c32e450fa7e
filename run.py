#!/usr/bin/env python3
"""Run SpineCAD from a checkout. It makes its own environment in .venv, so Python 3.11 to 3.13 is all that it needs.

python run.py demo          any spinecad command, with its arguments
python run.py test          ruff, mypy, import-linter and the tests; further arguments go to pytest
python run.py benchmark     times each feature through each interface
"""

import hashlib
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PIP = ("python", "-m", "pip", "--disable-pip-version-check")
INSTALL = (*PIP, "install", "--quiet", "--constraint", str(ROOT / "constraints.txt"))


def call(program: str, *arguments: str, cwd: Path | None = None) -> int:
    return subprocess.call([str(PROGRAMS / program), *arguments], cwd=cwd)


def set_up(*, for_tests: bool) -> None:
    recipe = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    wanted = recipe + (ROOT / "constraints.txt").read_text(encoding="utf-8")
    done = (
        ENVIRONMENT / f"installed-{hashlib.sha256(wanted.encode()).hexdigest()[:12]}-{'tests' if for_tests else 'run'}"
    )
    if done.exists():
        return
    print("Installing into .venv; this is done once.", file=sys.stderr, flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    tools = tomllib.loads(recipe)["dependency-groups"]["test"] if for_tests else []
    if call(*INSTALL, "--editable", f"{ROOT}[cluster]" if for_tests else str(ROOT), *tools):
        sys.exit("The installation failed; pip's message is above.")
    # pyradiomics, a reference for the features, builds only on Python 3.11 and with a C compiler.
    if for_tests and sys.version_info < (3, 12):
        failed = call(*INSTALL, "setuptools", "wheel") or call(*INSTALL, "--no-build-isolation", "pyradiomics==3.0.1")
        if failed and os.environ.get("CI"):
            sys.exit("pyradiomics could not be built.")
    done.touch()


def main(arguments: list[str]) -> int:
    command, *rest = arguments or ["--help"]
    set_up(for_tests=command in ("test", "benchmark"))
    if command == "benchmark":
        return call("python", "-m", "Testing.benchmarks", *rest, cwd=ROOT)
    if command != "test":
        return call("spinecad", command, *rest)
    checks = [("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",), ("pytest", "-n2", *rest)]
    return max([abs(call(*check, cwd=ROOT)) for check in checks])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
