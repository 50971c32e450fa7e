"""Put a model among the shipped ones."""

import hashlib
import json

from SpineCADLib.inference import runtime


def ship(file_name: str, content: bytes | str) -> None:
    """Write the file, and the checksum without which SpineCAD refuses it."""
    content = content.encode() if isinstance(content, str) else content
    (runtime.MODELS / file_name).write_bytes(content)
    listing = runtime.MODELS / runtime.CHECKSUMS
    checksums = json.loads(listing.read_bytes()) if listing.exists() else {}
    checksums[file_name] = hashlib.sha256(content).hexdigest()
    listing.write_text(json.dumps(checksums, indent=1, sort_keys=True) + "\n", encoding="utf-8")
