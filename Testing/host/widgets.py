"""Stand-ins for the widgets of Slicer and CTK that the panel uses, with the same defaults, on the real scene."""

import sys
import types

import slicer
from PyQt5 import QtCore, QtWidgets, uic

from Testing.host.pythonqt import wrap


def _stored(kind, name, default):
    return QtCore.pyqtProperty(
        kind,
        lambda self: vars(self).get(f"_{name}", default),
        lambda self, value: vars(self).update({f"_{name}": value}),
    )


class qMRMLNodeComboBox(QtWidgets.QWidget):
    SIGNALS = types.MappingProxyType({"currentNodeChanged(vtkMRMLNode*)": "nodeChanged"})
    nodeChanged = QtCore.pyqtSignal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", ())
    hideChildNodeTypes = _stored("QStringList", "hideChildNodeTypes", ())
    noneEnabled = _stored(bool, "noneEnabled", False)
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)
    renameEnabled = _stored(bool, "renameEnabled", False)
    selectNodeUponCreation = _stored(bool, "selectNodeUponCreation", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._nodes, self._current = [], None
        self._box = QtWidgets.QComboBox()
        QtWidgets.QHBoxLayout(self).addWidget(self._box)
        self.layout().setContentsMargins(0, 0, 0, 0)

    def __getattr__(self, name):
        # The loader of .ui files calls a setter for each property.
        wanted = name[3:4].lower() + name[4:]
        if name.startswith("set") and self.metaObject().indexOfProperty(wanted) >= 0:
            return lambda value: self.setProperty(wanted, value)
        raise AttributeError(name)

    def setMRMLScene(self, scene):
        events = ("NodeAddedEvent", "NodeRemovedEvent", "EndCloseEvent")
        tags = [
            scene.AddObserver(getattr(scene, name), lambda *_, name=name: self._populate(scene, name))
            for name in events
        ]
        self.destroyed.connect(lambda: list(map(scene.RemoveObserver, tags)))
        self._populate(scene)

    def _populate(self, scene, _event=None):
        self._nodes = [
            node
            for node in scene.GetNodes()
            if any(map(node.IsA, self.nodeTypes))
            and not any(map(node.IsA, self.hideChildNodeTypes))
            and not node.GetHideFromEditors()
        ]
        if self._current not in self._nodes and (self._current or not self.noneEnabled):
            # As a Qt combo box does, it moves to a neighbour when its item goes, and not to "None".
            self.setCurrentNode(self._nodes[-1] if self._nodes else None)
        self._draw()

    def _draw(self):
        self._box.clear()
        self._box.addItem(self._current.GetName() if self._current else "None")

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self._nodes else None
        if node is not self._current:
            self._current = node
            self._draw()
            self.nodeChanged.emit(node)


class qMRMLCheckableNodeComboBox(qMRMLNodeComboBox):
    checkedNodesChanged = QtCore.pyqtSignal()
    _checked = frozenset()

    def _populate(self, scene, event=None):
        super()._populate(scene)
        # CTK notices that a ticked item has gone only at the next change of an item.
        if event == "NodeAddedEvent" and self._nodes and (gone := self._checked - set(self._nodes)):
            self._checked -= gone
            self.checkedNodesChanged.emit()

    def _draw(self):
        self._box.clear()
        self._box.addItem(", ".join(node.GetName() for node in self.checkedNodes()) or "None")

    def checkedNodes(self):
        return [node for node in self._nodes if node in self._checked]

    def setCheckState(self, node, state):
        if (state == QtCore.Qt.Checked) != (node in self._checked):
            self._checked = self._checked ^ {node}
            self._draw()
            self.checkedNodesChanged.emit()


class ctkCollapsibleButton(QtWidgets.QWidget):
    def __init__(self, parent=None):
        super().__init__(parent)
        self._header = QtWidgets.QPushButton(self, styleSheet="text-align: left; padding: 3px 6px")
        self._title, self._collapsed = "", False
        self.setContentsMargins(0, 24, 0, 0)

    def setText(self, text):
        self._title = text
        self.resizeEvent(None)

    def setCollapsed(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(24 if collapsed else QtWidgets.QWIDGETSIZE_MAX)
        self.setMinimumHeight(24 if collapsed else 0)

    def resizeEvent(self, _event):
        self._header.setText(f"{'▸' if self._collapsed else '▾'}  {self._title}")
        self._header.setGeometry(0, 0, self.width(), 24)
        self._header.raise_()

    text = QtCore.pyqtProperty(str, lambda self: self._title, setText)
    collapsed = QtCore.pyqtProperty(bool, lambda self: self._collapsed, setCollapsed)


class ModulePanel(QtWidgets.QWidget):
    """Slicer's panel after a visit to another module: it gives the least width, and no height for wrapped text."""

    def __init__(self, module):
        super().__init__()
        self._module = module
        module.setParent(self)
        self.show()

    def event(self, event):
        if event.type() in (QtCore.QEvent.LayoutRequest, QtCore.QEvent.Show):
            least = self._module.minimumSizeHint()
            self._module.resize(least.width(), self._module.minimumHeight() or least.height())
        return super().event(event)


class SegmentEditor:
    """What Segment Editor's widget does to the views."""

    autoShowSourceVolumeNode = True

    def setSegmentationNode(self, node):
        self.segmentation = node

    def setCurrentSegmentID(self, key):
        self.segment = key

    def setSourceVolumeNode(self, node):
        self.source = node
        if self.autoShowSourceVolumeNode:
            for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
                composite.SetBackgroundVolumeID(node.GetID())


class QUiLoader:
    def load(self, file):
        for stand_in in (qMRMLNodeComboBox, qMRMLCheckableNodeComboBox, ctkCollapsibleButton):
            sys.modules[stand_in.__name__] = sys.modules[__name__]  # uic imports a widget from its header's name
        return wrap(uic.loadUi(file.fileName()))


def slice_views():
    """The logic of the three slice views that the application's layout has."""
    logics = []
    for name, orientation in (("Red", "Axial"), ("Yellow", "Sagittal"), ("Green", "Coronal")):
        logic = slicer.vtkMRMLSliceLogic()
        logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        logic.SetMRMLScene(slicer.mrmlScene)
        logic.AddSliceNode(name).SetOrientation(orientation)
        logic.GetSliceNode().SetMappedInLayout(name != "Green")
        logic.ResizeSliceNode(400, 760)
        logics.append(logic)
    return logics
