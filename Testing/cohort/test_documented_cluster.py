"""The manual's SLURM script, on loopback."""

import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from Testing.report.samples import read_rows, write_phantom

MANUAL = Path(__file__).parents[2] / "docs/command-line.md"
ONE_MACHINE = f"""
hostname() {{ echo 127.0.0.1; }}
srun() {{ "$@" --host 127.0.0.1; }}  # or the worker's TLS port would be on every interface
dask() {{ exec "{sys.executable}" -m dask "$@"; }}
spinecad() {{ "{sys.executable}" -m SpineCADLib "$@"; echo "exit code $?"; read -r; }}
"""


@pytest.mark.skipif(os.name == "nt" or not shutil.which("openssl"), reason="needs bash and openssl")
def test_only_a_client_with_the_key_is_admitted(tmp_path, environment):
    distributed = pytest.importorskip("distributed")
    write_phantom(tmp_path)
    (tmp_path / "cohort.csv").write_text("case,t2\na,t2.nrrd\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = re.search(r"#!/bin/bash\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1].replace("8786", str(port))
    with subprocess.Popen(
        ["bash", "-c", ONE_MACHINE + script],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as job:
        try:
            assert next(line for line in job.stdout if line.startswith("exit code")) == "exit code 0\n"
            assert read_rows(tmp_path / "results/status.csv")[0]["status"] == "ok"

            # The stranger trusts the scheduler, so that a refusal can only be the scheduler's.
            (certificate,) = tmp_path.glob(".spinecad-keys-*/cert.pem")
            context = ssl.create_default_context(cafile=certificate)
            context.check_hostname = False
            address = f"tls://127.0.0.1:{port}"

            class WithContext(distributed.Security):
                def get_connection_args(self, role):
                    return {"ssl_context": context}

            security = WithContext()
            for scheme in ("tls", "tcp"):
                with pytest.raises(OSError, match=r"(?i)connect|closed|ssl"):
                    distributed.Client(address.replace("tls", scheme), security=security, timeout=2)
            context.load_cert_chain(certificate, certificate.with_name("key.pem"))
            with distributed.Client(address, security=security, set_as_default=False) as client:
                assert client.submit(abs, -1).result() == 1
                pages = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.port)

            sockets = [each for child in psutil.Process(job.pid).children(True) for each in child.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
            with socket.create_connection(("127.0.0.1", pages)) as page:
                page.sendall(b"GET /json/identity.json HTTP/1.0\r\n\r\n")
                assert b" 404 " in page.recv(100)
            job.stdin.close()
            job.wait()
            assert not certificate.parent.exists()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
