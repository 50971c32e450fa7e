import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture(scope="session")
def environment():
    """For a process that imports from `Testing`."""
    return os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, environment, wait_until):
    """A real Dask scheduler and one worker on loopback, each its own process. `add_worker` starts another."""
    distributed = pytest.importorskip("distributed")
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))
        return processes[-1]

    def add_worker():
        worker = start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", str(folder))
        with distributed.Client(address, set_as_default=False) as client:
            wait_until(lambda: worker.pid in client.run(os.getpid).values())
        return worker

    try:
        card = folder / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(card))
        address = json.loads(wait_until(lambda: card.exists() and card.read_text()))["address"]
        add_worker()
        yield SimpleNamespace(address=address, add_worker=add_worker)
    finally:
        for process in processes:
            process.kill()
            process.wait()
