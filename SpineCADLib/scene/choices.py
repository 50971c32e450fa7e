"""What the user has chosen to analyze, and how that is kept in a parameter node."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from SpineCADLib.scene import nodes
from SpineCADLib.scene.nodes import Node

_NODES = ("t2", "t1", "segmentation")
_SETTINGS = ("lowest_level", "scheme", "pixel_size")


@dataclass(frozen=True)
class Choices:
    t2: Node | None = None
    t1: Node | None = None
    segmentation: Node | None = None
    """A segmentation node, or a volume that holds a label map."""
    landmarks: Sequence[Node] = ()
    lowest_level: str | None = None
    scheme: str | None = None
    pixel_size: float | None = None
    models: Sequence[str] = ()
    """Model files, or `koh`."""

    @property
    def images(self) -> list[Node]:
        return [node for node in (self.t2, self.t1) if node]

    @property
    def subject(self) -> tuple[Node | None, ...]:
        """The nodes that say whose case this is."""
        return (self.t2, self.t1) if self.images else (None, None, self.segmentation, *self.landmarks)

    @classmethod
    def load(cls, parameters: Node) -> "Choices":
        settings = json.loads(parameters.GetParameter("Choices") or "{}")
        return cls(
            **{role: parameters.GetNodeReference(role) for role in _NODES},
            **{name: settings.get(name) for name in _SETTINGS},
            landmarks=tuple(nodes.references(parameters, "landmarks")),
            models=tuple(settings.get("models", ())),
        )

    def store(self, parameters: Node) -> None:
        settings = {name: getattr(self, name) for name in _SETTINGS} | {"models": list(map(str, self.models))}
        with nodes.modifying(parameters):
            for role in _NODES:
                nodes.set_references(parameters, role, [node] if (node := getattr(self, role)) else [])
            nodes.set_references(parameters, "landmarks", list(self.landmarks))
            parameters.SetParameter("Choices", json.dumps(settings))
