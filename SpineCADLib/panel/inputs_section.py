"""The selectors and options. The scene's parameter node holds their values; the widgets only show them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import qt
import slicer

from SpineCADLib.core.roles import ROLES, Role
from SpineCADLib.localize.schemes import TOOLS
from SpineCADLib.panel import desktop
from SpineCADLib.panel.feedback import Feedback
from SpineCADLib.scene import current
from SpineCADLib.scene.choices import Choices

MODEL_FILES = "SpineCAD models (*.json);;All files (*)"
_KOH = "koh"
_ALWAYS_SHOWN = 2
"""The selectors of the later roles are folded away with the options."""
_LOWEST_LEVELS = (None, "L6", "L5", "L4", "L3", "L2", "L1")
_SCHEMES = (None, *TOOLS)


class InputsSection:
    def __init__(self, ui: Any, feedback: Feedback, on_change: Callable[[Choices], None]) -> None:
        self._ui, self._on_change = ui, on_change
        self._shown = Choices()
        self.deaf = True
        """Set while the widgets change for reasons other than the user, as when a selector's node is deleted."""
        ui.lowestLevelBox.addItems([level or "Automatic" for level in _LOWEST_LEVELS])
        ui.schemeBox.addItems([scheme or "Automatic" for scheme in _SCHEMES])
        self.selectors = {role.name: _add_selector(ui, place, role) for place, role in enumerate(ROLES)}
        for selector in (*self.selectors.values(), ui.segmentationSelector, ui.landmarksSelector):
            selector.setMRMLScene(slicer.mrmlScene)
        changed = feedback.guarded(self._changed)
        for role in ROLES:
            signal = "checkedNodesChanged()" if role.repeats else "currentNodeChanged(vtkMRMLNode*)"
            self.selectors[role.name].connect(signal, changed)
        ui.segmentationSelector.connect("currentNodeChanged(vtkMRMLNode*)", changed)
        ui.landmarksSelector.connect("checkedNodesChanged()", changed)
        ui.lowestLevelBox.connect("currentIndexChanged(int)", changed)
        ui.schemeBox.connect("currentIndexChanged(int)", changed)
        ui.pixelSizeBox.connect("valueChanged(double)", changed)
        ui.kohBox.connect("toggled(bool)", changed)
        feedback.on_click(ui.chooseModelsButton, self._choose_models)
        feedback.on_click(ui.clearModelsButton, lambda: self._use_files(()))

    def show(self, choices: Choices) -> None:
        ui, self.deaf = self._ui, True
        for role in ROLES:
            if role.repeats:
                _tick(self.selectors[role.name], [node for name, node in choices.volumes if name == role.name])
            else:
                self.selectors[role.name].setCurrentNode(dict(choices.volumes).get(role.name))
        folded = [role.title for role in ROLES[_ALWAYS_SHOWN:] if role.name in dict(choices.volumes)]
        ui.optionsFold.text = f"{', '.join(folded) or 'More series'}, your own outlines, and options"
        ui.segmentationSelector.setCurrentNode(choices.segmentation)
        _tick(ui.landmarksSelector, choices.landmarks)
        ui.lowestLevelBox.currentIndex = max(0, ui.lowestLevelBox.findText(choices.lowest_level or ""))
        ui.schemeBox.currentIndex = max(0, ui.schemeBox.findText(choices.scheme or ""))
        ui.pixelSizeBox.value = choices.pixel_size or 0.0
        ui.kohBox.checked = _KOH in choices.models
        ui.modelsEdit.text = ", ".join(Path(model).name for model in _files(choices))
        self.deaf, self._shown = False, self._chosen(())

    def _changed(self) -> None:
        # After a ticked list is deleted, its selector signals at the next change of any list, even in mid-analysis.
        if not self.deaf and self._chosen(()) != self._shown:
            self._use_files(_files(current.current_choices()))

    def _choose_models(self) -> None:
        if files := desktop.choose_files("Models from spinecad train", MODEL_FILES):
            self._use_files(files)

    def _use_files(self, files: tuple[str, ...]) -> None:
        self._on_change(self._chosen(files))

    def _chosen(self, files: tuple[str, ...]) -> Choices:
        ui = self._ui
        return Choices(
            tuple((role.name, node) for role in ROLES for node in _nodes(self.selectors[role.name], role) if node),
            ui.segmentationSelector.currentNode(),
            tuple(ui.landmarksSelector.checkedNodes()),
            _LOWEST_LEVELS[ui.lowestLevelBox.currentIndex],
            _SCHEMES[ui.schemeBox.currentIndex],
            ui.pixelSizeBox.value or None,
            (*[_KOH] * ui.kohBox.checked, *files),
        )


def _add_selector(ui: Any, place: int, role: Role) -> Any:
    selector = slicer.qMRMLCheckableNodeComboBox() if role.repeats else slicer.qMRMLNodeComboBox()
    selector.nodeTypes, selector.hideChildNodeTypes = ["vtkMRMLScalarVolumeNode"], ["vtkMRMLLabelMapVolumeNode"]
    selector.noneEnabled, selector.addEnabled, selector.removeEnabled = not role.repeats, False, False
    box, row = (ui.seriesBox, place) if place < _ALWAYS_SHOWN else (ui.optionsFold, place - _ALWAYS_SHOWN)
    box.layout().insertRow(row, qt.QLabel(role.title), selector)
    setattr(ui, f"{role.name}Selector", selector)
    return selector


def _nodes(selector: Any, role: Role) -> Sequence[Any]:
    return tuple(selector.checkedNodes()) if role.repeats else [selector.currentNode()]


def _tick(selector: Any, chosen: Sequence[Any]) -> None:
    for node in {*selector.checkedNodes()} ^ {*chosen}:
        selector.setCheckState(node, qt.Qt.Checked if node in chosen else qt.Qt.Unchecked)


def _files(choices: Choices) -> tuple[str, ...]:
    return tuple(model for model in choices.models if model != _KOH)
