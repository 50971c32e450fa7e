import csv
import re
from pathlib import Path

import pytest

from SpineCADLib.core.result import LEVEL_TABLES, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Severity
from SpineCADLib.report import tables
from SpineCADLib.report.spreadsheet import write_csv
from Testing.report.samples import make_row


def test_spreadsheet_cells(tmp_path):
    write_csv(tmp_path / "t.csv", ["=h"], [["=1+1", " @x", "-a", -1.5, 1 / 3, None, True, 'é,"\n']])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["'=h"],
            ["'=1+1", "' @x", "'-a", "-1.5", repr(1 / 3), "", "true", 'é,"\n'],
        ]


def test_files_begin_with_the_public_columns():
    assert ",".join(tables.file_header(Table.DISCS)).startswith(
        "case,level,status,finding,p_herniation,displacement_mm,height_mm,canal_ap_mm,slip_mm,pfirrmann,basis,note"
    )
    assert ",".join(tables.file_header(Table.VERTEBRAE)).startswith(
        "case,level,status,vcf_class,p_fracture,p_malignant,genant,height_loss,anterior_mm,middle_mm,posterior_mm,basis"
    )


def test_rounding_keeps_small_probabilities_apart():
    row = make_row("L4-L5", "ok", "normal", p_herniation=0.000012345678, displacement_mm=1.23456, slip_mm=-0.001)
    assert list(map(str, tables.file_rows("a", [row])[0][4:9])) == ["1.235e-05", "1.23", "None", "None", "0.0"]


@pytest.mark.parametrize(("level", "column"), [("L4-L5", "finding"), ("L4", "vcf_class")])
def test_unjudged_level_never_reads_as_normal(level, column):
    row = make_row(level, "not_assessable")
    assert tables.cell_text(row, column) == tables.summary(row) == "not assessable"
    assert tables.severity(row) is Severity.UNASSESSED


def test_every_class_has_words():
    assert set(catalogue.headline(Table.DISCS).grades) == {"normal", "bulge", "herniation"}
    assert set(catalogue.headline(Table.VERTEBRAE).grades) == {"normal", "benign", "malignant", "indeterminate"}


def test_cells_for_people():
    row = make_row(
        "L4-L5",
        "ok",
        "herniation",
        p_herniation=0.9991,
        displacement_mm=5.26,
        slip_mm=-0.01,
        pfirrmann=4,
        reader_verdict="bulge",
    )
    columns = "level finding p_herniation displacement_mm height_mm canal_ap_mm slip_mm pfirrmann"
    texts = [tables.cell_text(row, column) for column in columns.split()]
    assert texts == ["L4-L5", "herniation suspected", ">99%", "5.3", "", "", "0.0", "IV"]
    assert tables.summary(row) == "bulge by the reader (automatic: herniation suspected); Degeneration IV"
    assert tables.severity(row) is Severity.MINOR


@pytest.mark.parametrize("table", LEVEL_TABLES)
def test_manual_lists_exactly_the_columns(table):
    manual = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
    section = manual.split(f"\n## {table}.csv\n")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(tables.file_header(table))


def test_a_row_stands_out_as_its_gravest_finding_does():
    row = make_row("L4-L5", "ok", "normal", slip_mm=14.0, meyerding=2)
    assert (tables.severity(row), tables.summary(row)) == (Severity.ABNORMAL, "Slip II")
    assert tables.severity(row.but(reader_meyerding=0)) is Severity.NORMAL
