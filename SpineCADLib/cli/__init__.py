"""The `spinecad` command. Nothing heavy is imported until a command runs, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from SpineCADLib import __version__
from SpineCADLib.cli import analyze, batch, demo, site, studies
from SpineCADLib.core.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code: 0 done, 1 some cases failed, 2 bad usage or input, 130 Ctrl-C."""
    try:
        arguments = _parser().parse_args(argv)
        return int(arguments.run(arguments))
    except SystemExit as stop:  # after --help or --version
        return int(stop.code or 0)
    except KeyboardInterrupt:
        print("\nspinecad: stopped. What was finished is kept.", file=sys.stderr)
        return INTERRUPTED
    except (InputError, OSError, MemoryError) as error:
        from SpineCADLib.cohort.failures import describe

        print(f"spinecad: error: {describe(error)}", file=sys.stderr)
        return BAD_INPUT


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="spinecad",
        description="Disc herniation and vertebral fracture findings from lumbar MRI, level by level.",
        epilog="Start with 'spinecad demo'. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"spinecad {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, analyze, batch, site, studies):
        module.add_commands(subparsers)
    return parser
