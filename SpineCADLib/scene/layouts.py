"""The layouts with an axial view. Slicer imports this when it starts, so that it can open a scene that has one."""

import slicer

_VIEWS = {"Red": ("Sagittal", "#F34A33"), "Yellow": ("Sagittal", "#EDD54C"), "Green": ("Axial", "#6EB04B")}
WITH_AXIAL = {7461: ("Red", "Green"), 7462: ("Red", "Yellow", "Green")}
"""By a number that is chosen to be clear of Slicer's own."""


def register() -> None:
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        for number, names in WITH_AXIAL.items():
            layout.AddLayoutDescription(number, f'<layout type="horizontal">{"".join(map(_item, names))}</layout>')


def arrange(*, two_sagittal: bool, axial: bool) -> None:
    """A layout that the user has picked for themselves stays."""
    register()
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        ours = (layout.SlicerLayoutOneUpRedSliceView, layout.SlicerLayoutSideBySideView, *WITH_AXIAL)
        usual = (layout.SlicerLayoutInitialView, layout.SlicerLayoutConventionalView, layout.SlicerLayoutFourUpView)
        if layout.GetViewArrangement() in (*ours, *usual):
            layout.SetViewArrangement(ours[two_sagittal + 2 * axial])


def _item(name: str) -> str:
    values = zip(("orientation", "viewcolor", "viewlabel"), (*_VIEWS[name], name[0]), strict=True)
    properties = "".join(f'<property name="{key}" action="default">{value}</property>' for key, value in values)
    return f'<item><view class="vtkMRMLSliceNode" singletontag="{name}">{properties}</view></item>'
