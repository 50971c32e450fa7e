"""Normal heights for each level, from the network's outlines of the training patients."""

import json
from collections import defaultdict

import numpy as np

from SpineCADLib.findings.normals import FILE_NAME
from SpineCADLib.localize.lasting import doubts_of_names
from SpineCADLib.measure.morphometry import body_depth, body_heights, wall_convexity
from Training.datasets import is_held_out
from Training.shipping import ship
from Training.spines import outlined_spines

LEVELS = ("T10", "T11", "T12", "L1", "L2", "L3", "L4", "L5")


def build() -> None:
    """Medians, which the few fractures among these bodies don't move. Each source counts the same."""
    measured: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for (source, case, _), spine in outlined_spines().items():
        bodies = [body for body in LEVELS if body in spine.bodies and body not in spine.blocked]
        if is_held_out(source, case) or doubts_of_names(spine.concerns) or not {*LEVELS[3:]} <= {*bodies}:
            continue
        points = {body: spine.points(body) for body in bodies}
        heights = {body: np.array([height.value for height in body_heights(points[body])]) for body in bodies}
        size = np.mean([heights[body] for body in LEVELS[3:]]) / 26
        for body in bodies:
            lengths = np.append(heights[body], body_depth(points[body])) / size
            measured[body, source.split("-")[0]].append([*lengths, wall_convexity(points[body]).value])
    levels = {}
    for body in LEVELS:
        groups = [values for (level, _), values in measured.items() if level == body and len(values) >= 10]
        *usual, depth, convexity = np.mean([np.median(values, axis=0) for values in groups], axis=0).round(2).tolist()
        levels[body] = {"heights_mm": usual, "depth_mm": depth, "convexity_mm": convexity, "n": sum(map(len, groups))}
    ship(FILE_NAME, json.dumps({"levels": levels}, indent=1) + "\n")


if __name__ == "__main__":
    build()
