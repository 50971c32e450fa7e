"""Pages in a real, headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1200,900"),
)


def chromium(page, *options):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS, *as_root, f"--user-data-dir={profile}", *options, page.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8").stdout


def evaluate(page, script):
    """What a function body returns once a copy of the page has loaded."""
    probe = page.with_name("probe.html")
    run = f"addEventListener('load', () => {{ document.title = JSON.stringify((() => {{ {script} }})()); }})"
    probe.write_bytes(page.read_bytes().replace(b"</body>", f"<script>{run}</script></body>".encode()))
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", chromium(probe, "--dump-dom"))[1]))
