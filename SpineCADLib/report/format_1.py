"""Upgrade a `result.json` of version 0.1.0, which had paths, and sentences in place of concerns."""

from typing import Any

from SpineCADLib.core.concerns import Concern, Effect


def upgraded_result(document: dict[str, Any]) -> dict[str, Any]:
    concerns = [Concern("unspecified", sentence) for sentence in document["notes"]]
    for row in (row for row in (*document["discs"], *document["vertebrae"]) if row["note"]):
        effect = Effect.BLOCK if row["status"] != "ok" else Effect.DOUBT if row["doubtful"] else Effect.NOTE
        concerns.append(Concern("unspecified", row["note"], effect, row["level"]))
    for row in (row for row in document["vertebrae"] if row["vcf_class"]):
        # `indeterminate` also stood for a whole body with abnormal marrow.
        row["fractured"] = (
            row["p_fracture"] >= 0.5 if row["vcf_class"] == "indeterminate" else row["vcf_class"] != "normal"
        )
    paths = [
        (name, path)
        for name, given in (document["inputs"] or {}).items()
        for path in (given if name == "landmarks" else [given])
    ]
    inputs = document["inputs"] and list(dict(paths))
    return document | {"concerns": list(map(vars, concerns)), "inputs": inputs, "paths": paths, "contents": ""}
