"""Store DICOM files in an Orthanc server, and fetch them again.

Debian's Orthanc can't be bound to one address. So this runs as a script, in a network that has only loopback.
"""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path

PORT = 8042


def ask(path, data=None):
    request = urllib.request.Request(f"http://127.0.0.1:{PORT}/{path}", data, {"Content-Type": "application/dicom"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
        return json.load(reply) if "json" in reply.headers["Content-Type"] else reply.read()


def exchange(folder, files):
    for path in files:
        assert ask("instances", Path(path).read_bytes())["Status"] == "Success"
    (study,) = ask("studies")
    found = {each["MainDicomTags"]["Modality"]: each["Instances"] for each in ask("series?expand")}
    assert (found.keys(), len(ask("instances"))) == ({"MR", "SEG", "SR", "OT"}, len(files))
    (folder / "study.zip").write_bytes(ask(f"studies/{study}/archive"))
    (folder / "outlines").write_bytes(ask(f"instances/{found['SEG'][0]}/file"))
    (folder / "picture.png").write_bytes(ask(f"instances/{found['OT'][0]}/preview"))


def main(orthanc, folder, *files):
    settings = Path(folder, "orthanc.json")
    settings.write_text(json.dumps({"HttpPort": PORT, "DicomServerEnabled": False, "StorageDirectory": f"{folder}/db"}))
    with subprocess.Popen([orthanc, settings], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Orthanc has started" in line for line in server.stderr)
            exchange(Path(folder), files)
        finally:
            server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
