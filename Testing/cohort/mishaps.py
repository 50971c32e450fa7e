"""Work that goes wrong in the way that the case's name says. It stands apart so that workers can import it."""

import os
import signal
import time

from SpineCADLib.core.errors import InputError


def misbehave(case):
    print("noise on standard output", flush=True)
    match case.name:
        case "refused":
            raise InputError("bad scan")
        case "bug":
            return 1 / 0
        case "crash":
            os.kill(os.getpid(), signal.SIGTERM)
        case "crash once" if not case.path.exists():
            case.path.touch()
            os._exit(3)
        case "hang":
            case.path.write_text(str(os.getpid()))
            time.sleep(600)
        case "unpicklable":
            return lambda: None
    return case.name.upper()
