"""The two tables as table nodes, for Slicer's own table views."""

import slicer
import vtk

from SpineCADLib.core.findings import DiscRow, VertebraRow
from SpineCADLib.report import tables
from SpineCADLib.report.result import Result
from SpineCADLib.scene import nodes
from SpineCADLib.scene.record import Record


def rows_of(result: Result) -> list[tables.Row]:
    return [*result.discs, *result.vertebrae]


def empty_tables(record: Record) -> None:
    for node in record.results("discs", "vertebrae"):
        node.SetAndObserveTable(vtk.vtkTable())


def update_tables(record: Record, result: Result) -> None:
    for role, row_type, rows in (("discs", DiscRow, result.discs), ("vertebrae", VertebraRow, result.vertebrae)):
        node = record.node.GetNodeReference(role)
        if not node:
            node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", f"{result.case} {role}")
            node.SetLocked(True)
            node.SetUseColumnTitleAsColumnHeader(True)
            nodes.put_in_folder(node, nodes.folder_of(record.outlines))
            record.node.SetNodeReferenceID(role, node.GetID())
        table = vtk.vtkTable()
        for name in tables.columns(row_type):
            column = vtk.vtkStringArray()  # a column of numbers would be saved with six digits, and has no empty cell
            column.SetName(name)
            for row in rows:
                column.InsertNextValue("" if (cell := getattr(row, name)) is None else str(cell))
            table.AddColumn(column)
        node.SetAndObserveTable(table)
