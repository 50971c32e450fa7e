"""Make this process look like the Slicer application: real MRML and logic, real Qt, and a scripted user."""

import atexit
import functools
import importlib.util
import os
import sys
import tempfile
import time
import types
import unittest
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import slicer
import vtk
from PyQt5 import QtWidgets

from Testing.host import widgets
from Testing.host.pythonqt import ClassProxy, qt_module, wrap

LOGICS = {
    "Colors": "Color",
    "Volumes": "Volumes",
    "Markups": "Markups",
    "Tables": "Tables",
    "Terminologies": "TerminologiesModule",
    "Segmentations": "SegmentationsModule",
}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    pass


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        pass


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_hierarchy_item(scene, _event, node):
    """In the application, the subject hierarchy's Qt plug-ins do this."""
    if not scene.IsClosing() and (item := scene.GetSubjectHierarchyNode().GetItemByDataNode(node)):
        scene.GetSubjectHierarchyNode().RemoveItem(item, False, False)


class Host:
    """`errors` has each exception of a slot or an observer, which the application would only print."""

    def __init__(self):
        self.errors = []
        self.qt_application = QtWidgets.QApplication(["Slicer"])
        self.qt_application.setStyle("Fusion")
        self._temporary = tempfile.TemporaryDirectory()
        sys.excepthook = lambda _kind, error, _traceback: self.errors.append(error)
        sys.modules["qt"] = qt_module(QUiLoader=widgets.QUiLoader)
        slicer.qMRMLNodeComboBox = ClassProxy(widgets.qMRMLNodeComboBox)
        slicer.qMRMLCheckableNodeComboBox = ClassProxy(widgets.qMRMLCheckableNodeComboBox)
        sys.modules["slicer.ScriptedLoadableModule"] = sys.modules[__name__]
        vtk.vtkObject.GlobalWarningDisplayOff()  # The wheel lacks the colour and terminology files that it looks for.
        self._start_scene()
        vtk.vtkObject.GlobalWarningDisplayOn()
        atexit.register(slicer.mrmlScene.Clear, 0)  # nodes must go before the logic that observes them

    def _start_scene(self):
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        logic = slicer.vtkSlicerApplicationLogic()
        logic.SetMRMLScene(scene)
        logic.SetTemporaryPath(self._temporary.name)
        slicer.app = types.SimpleNamespace(
            applicationLogic=lambda: logic,
            processEvents=self.qt_application.processEvents,
            connect=lambda signal, slot: {"startupCompleted()": slot}[signal](),
        )
        slicer.modules = types.SimpleNamespace()
        for name, kind in LOGICS.items():
            module_logic = getattr(slicer, f"vtkSlicer{kind}Logic")()
            module_logic.SetMRMLApplicationLogic(logic)
            logic.SetModuleLogic(name, module_logic)
            module_logic.SetMRMLScene(scene)
            setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda found=module_logic: found))
        logic.SetColorLogic(slicer.modules.colors.logic())
        cache, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(f"{self._temporary.name}/cache")
        files.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(files)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        scene.AddNewNodeByClass("vtkMRMLLayoutNode").SetSingletonTag("vtkMRMLLayoutNode")
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_hierarchy_item)
        self.slice_logics = widgets.slice_views()

    def load_module(self, path):
        """Run a module's file and make its module object, as the application does when it starts."""
        spec = importlib.util.spec_from_file_location(Path(path).stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.description = types.SimpleNamespace(path=str(path))
        getattr(module, spec.name)(module.description)
        return module

    def open_panel(self, module):
        parent = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(parent)
        widget = getattr(module, f"{module.__name__}Widget")(wrap(parent))
        widget.setup()
        parent.show()
        widget.enter()
        return widget

    def wait_until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while self.qt_application.processEvents() or not condition():
            if self.errors:
                break
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.005)
        if self.errors:
            raise self.errors[0]


start = functools.cache(Host)
