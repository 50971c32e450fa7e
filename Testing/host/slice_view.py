"""A slice view with Slicer's own rendering and mouse handling, in an offscreen window."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager")


class SliceView:
    def __init__(self, logic):
        vtk.vtkMapper.SetResolveCoincidentTopologyToPolygonOffset()  # as the application does
        self.logic, self.node = logic, logic.GetSliceNode()
        self.renderer, self.window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(True)
        self.window.SetSize(*self.node.GetDimensions()[:2])
        self.window.SetNumberOfLayers(2)
        self.renderer.SetLayer(1)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.group = slicer.vtkMRMLDisplayableManagerGroup()
        self.group.SetRenderer(self.renderer)
        self.managers = [getattr(slicer, name)() for name in MANAGERS]
        for manager in self.managers:
            manager.SetMRMLApplicationLogic(slicer.app.applicationLogic())
            self.group.AddDisplayableManager(manager)
        self.group.SetMRMLDisplayableNode(self.node)

    def close(self):
        self.group.SetMRMLDisplayableNode(None)
        self.window.Finalize()

    def click(self, world):
        """Move the mouse to a point of the scene, and click."""
        xyz = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*world, 1])
        command = vtk.vtkCommand
        for kind in (command.MouseMoveEvent, command.LeftButtonPressEvent, command.LeftButtonReleaseEvent):
            event = slicer.vtkMRMLInteractionEventData()
            event.SetType(kind)
            event.SetViewNode(self.node)
            event.SetRenderer(self.renderer)
            event.SetDisplayPosition([round(xyz[0]), round(xyz[1])])
            event.SetWorldPosition(list(world), True)
            if self.managers[1].CanProcessInteractionEvent(event, vtk.reference(0.0)):
                self.managers[1].ProcessInteractionEvent(event)

    def picture(self):
        """(row, column, RGB)."""
        mapper, image = vtk.vtkImageMapper(), vtk.vtkActor2D()
        mapper.SetInputConnection(self.logic.GetImageDataConnection())
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        image.SetMapper(mapper)
        beneath = vtk.vtkRenderer()
        beneath.AddViewProp(image)
        self.window.AddRenderer(beneath)
        self.window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        self.window.RemoveRenderer(beneath)
        width, height = self.window.GetSize()
        return vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(height, width, -1)[::-1].copy()
