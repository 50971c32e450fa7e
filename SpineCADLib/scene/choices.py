"""What the user has chosen to analyze, and how that is kept in a parameter node."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from SpineCADLib.core.roles import AXIAL, ROLES
from SpineCADLib.scene import nodes
from SpineCADLib.scene.nodes import Node

_SETTINGS = ("lowest_level", "scheme", "pixel_size")


@dataclass(frozen=True)
class Choices:
    volumes: tuple[tuple[str, Node], ...] = ()
    """Each with the name of its `Role`, in the order of `ROLES`."""
    segmentation: Node | None = None
    """A segmentation node, or a volume that holds a label map."""
    landmarks: Sequence[Node] = ()
    lowest_level: str | None = None
    scheme: str | None = None
    pixel_size: float | None = None
    models: Sequence[str] = ()
    """Model files, or `koh`."""

    @classmethod
    def of(cls, **chosen: Any) -> "Choices":
        """With each volume under the name of its role, such as `t2=`, and a list of them under `axial=`."""
        given = {role.name: chosen.pop(role.name, None) for role in ROLES}
        lists = {name: each if isinstance(each, list | tuple) else [each] for name, each in given.items()}
        volumes = tuple((name, node) for name, each in lists.items() for node in each if node)
        return cls(volumes, **chosen)

    @property
    def images(self) -> list[Node]:
        return [node for _, node in self.volumes]

    @property
    def sagittal(self) -> list[Node]:
        return [node for name, node in self.volumes if name != AXIAL.name]

    @property
    def axial(self) -> list[Node]:
        return [node for name, node in self.volumes if name == AXIAL.name]

    @property
    def subject(self) -> tuple[tuple[str, Node], ...]:
        """The nodes that say whose case this is, each with what it was chosen as."""
        drawn = (("segmentation", self.segmentation), *(("landmarks", node) for node in self.landmarks))
        return self.volumes or tuple((name, node) for name, node in drawn if node)

    @classmethod
    def load(cls, parameters: Node) -> "Choices":
        settings = json.loads(parameters.GetParameter("Choices") or "{}")
        return cls(
            tuple((role.name, node) for role in ROLES for node in nodes.references(parameters, role.name)),
            parameters.GetNodeReference("segmentation"),
            tuple(nodes.references(parameters, "landmarks")),
            **{name: settings.get(name) for name in _SETTINGS},
            models=tuple(settings.get("models", ())),
        )

    def store(self, parameters: Node) -> None:
        settings = {name: getattr(self, name) for name in _SETTINGS} | {"models": list(map(str, self.models))}
        with nodes.modifying(parameters):
            for role in ROLES:
                nodes.set_references(parameters, role.name, [node for name, node in self.volumes if name == role.name])
            nodes.set_references(parameters, "segmentation", [self.segmentation] if self.segmentation else [])
            nodes.set_references(parameters, "landmarks", list(self.landmarks))
            parameters.SetParameter("Choices", json.dumps(settings))
