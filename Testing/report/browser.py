"""Pages in a real, headless Chromium or Firefox."""

import html
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue

import pytest

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1200,900"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
)


def chromium(page, *options):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS, f"--user-data-dir={profile}", *options, page.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8").stdout


def evaluate(page, script):
    """What a function body returns once a copy of the page has loaded."""
    probe = page.with_name("probe.html")
    run = f"addEventListener('load', () => {{ document.title = JSON.stringify((() => {{ {script} }})()); }})"
    probe.write_bytes(page.read_bytes().replace(b"</body>", f"<script>{run}</script></body>".encode()))
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", chromium(probe, "--dump-dom"))[1]))


_DRIVER = """<!DOCTYPE html><meta charset="utf-8"><iframe width="1000" height="600"></iframe><script>
const frame = document.querySelector("iframe"), tab = frame.contentWindow;
const all = (selector) => [...tab.document.querySelectorAll(selector)];
const painted = () => new Promise((done) => tab.requestAnimationFrame(done));
const settled = async () => { for (let n = 0; n < 12; n++) await painted(); };
const loading = (action) => new Promise((done) => { frame.onload = done; setTimeout(action); }).then(settled);
const answer = (seen) => fetch("/", { method: "POST", body: JSON.stringify(seen) });
onload = () => (async () => { %s })().catch(String).then(answer);
</script>"""


def drive(browser, folder, script):
    """What an async function body returns, which uses a folder's pages in the frame `tab`, across navigations.

    The loopback server is also the browser's proxy, and forwards nothing.
    """
    program, answers = shutil.which(browser) or pytest.skip(f"{browser} is not installed"), Queue()
    (folder / "driver.html").write_text(_DRIVER % script, encoding="utf-8")

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            if self.path == "/":
                answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(404)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *request: Handler(*request, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [*_FLAGS, f"--user-data-dir={profile}", f"--proxy-server=127.0.0.1:{server.server_port}"]
        if browser != "chromium":
            _write_firefox_profile(Path(profile), server.server_port)
            options = ["--headless", "--no-remote", "--profile", profile]
        command = [program, *options, f"http://127.0.0.1:{server.server_port}/driver.html"]
        with subprocess.Popen(command, env=os.environ | {"HOME": profile}, start_new_session=True) as process:
            try:
                return answers.get(timeout=180)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                server.shutdown()


def _write_firefox_profile(folder, port):
    proxy = {"type": 1, "http": "127.0.0.1", "ssl": "127.0.0.1", "http_port": port, "ssl_port": port}
    proxy |= {"failover_direct": False, "allow_bypass": False}
    settings = {f"network.proxy.{name}": value for name, value in proxy.items()}
    settings |= {f"network.{name}-service.enabled": False for name in ("captive-portal", "connectivity")}
    settings |= {
        "network.trr.mode": 5,
        "network.dns.disabled": True,
        "datareporting.policy.dataSubmissionEnabled": False,
    }
    (folder / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
    )
