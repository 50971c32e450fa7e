"""The two tables as table nodes, for Slicer's own table views."""

import slicer
import vtk

from SpineCADLib.core.result import LEVEL_TABLES, Result
from SpineCADLib.findings import catalogue
from SpineCADLib.scene import nodes
from SpineCADLib.scene.record import Record


def empty_tables(record: Record) -> None:
    for node in record.results("discs", "vertebrae"):
        node.SetAndObserveTable(vtk.vtkTable())


def update_tables(record: Record, result: Result) -> None:
    for kind in LEVEL_TABLES:
        role, rows = str(kind), result.table(kind)
        node = record.node.GetNodeReference(role)
        if not node:
            node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", nodes.unique_name(f"{result.case} {role}"))
            node.SetLocked(True)
            node.SetUseColumnTitleAsColumnHeader(True)
            nodes.put_in_folder(node, nodes.folder_of(record.outlines))
            record.node.SetNodeReferenceID(role, node.GetID())
        table = vtk.vtkTable()
        for name in catalogue.columns(kind):
            column = vtk.vtkStringArray()  # a column of numbers would be saved with six digits, and has no empty cell
            column.SetName(name)
            for row in rows:
                column.InsertNextValue("" if (cell := getattr(row, name)) is None else str(cell))
            table.AddColumn(column)
        node.SetAndObserveTable(table)
