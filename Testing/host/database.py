"""A stand-in for ctkDICOMDatabase, with the calls of its header that the panel uses, and for the DICOM browser."""

import pydicom
import slicer
import vtk


class Database:
    def __init__(self, folder):
        found = (pydicom.dcmread(path, stop_before_pixels=True) for path in sorted(folder.rglob("IM*")))
        self.headers = {header.SOPInstanceUID: header for header in found}
        self.series = {}
        for header in self.headers.values():
            self.series.setdefault(header.SeriesInstanceUID, []).append(header)

    def fileForInstance(self, uid):
        return str(self.headers[uid].filename) if uid in self.headers else ""

    def instanceValue(self, uid, tag):
        return str(self.headers[uid][int(tag.replace(",", ""), 16)].value)

    def seriesForStudy(self, study):
        return tuple(uid for uid, (first, *_) in self.series.items() if first.StudyInstanceUID == study)

    def filesForSeries(self, uid):
        return tuple(str(header.filename) for header in self.series[uid])

    def load(self, uid):
        """As the browser does: under its patient and study, and into the views."""
        headers, names = sorted(self.series[uid], key=lambda each: -each.InstanceNumber), vtk.vtkStringArray()
        for header in headers:
            names.InsertNextValue(str(header.filename))
        name = f"{headers[0].SeriesNumber}: series"
        node = slicer.modules.volumes.logic().AddArchetypeScalarVolume(names.GetValue(0), name, 0, names)
        node.SetAttribute("DICOM.instanceUIDs", " ".join(header.SOPInstanceUID for header in headers))
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient")
        hierarchy.CreateItem(hierarchy.CreateStudyItem(patient, "Study"), node)
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            composite.SetBackgroundVolumeID(node.GetID())
        return node
