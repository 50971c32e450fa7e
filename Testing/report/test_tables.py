import csv
import re
from pathlib import Path
from typing import get_args

import pytest

from SpineCADLib.report import tables
from SpineCADLib.report.spreadsheet import write_csv


def test_spreadsheet_cells(tmp_path):
    write_csv(tmp_path / "t.csv", ["=h"], [["=1+1", " @x", "-a", -1.5, 1 / 3, None, True, 'é,"\n']])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["'=h"],
            ["'=1+1", "' @x", "'-a", "-1.5", repr(1 / 3), "", "true", 'é,"\n'],
        ]


def test_files_begin_with_the_public_columns():
    assert ",".join(tables.file_header(DiscRow)).startswith(
        "case,level,status,finding,p_herniation,displacement_mm,height_mm,canal_ap_mm,slip_mm,pfirrmann,basis,note"
    )
    assert ",".join(tables.file_header(VertebraRow)).startswith(
        "case,level,status,vcf_class,p_fracture,p_malignant,genant,height_loss,anterior_mm,middle_mm,posterior_mm,basis"
    )


def test_rounding_keeps_small_probabilities_apart():
    row = DiscRow("L4-L5", "ok", "normal", 0.000012345678, 1.23456, slip_mm=-0.001)
    assert list(map(str, tables.file_rows("a", [row])[0][4:9])) == ["1.235e-05", "1.23", "None", "None", "0.0"]


@pytest.mark.parametrize("row_type", [DiscRow, VertebraRow])
def test_unjudged_level_never_reads_as_normal(row_type):
    row = row_type("L4", "not_assessable")
    assert tables.cell_text(row, tables.MAIN_COLUMNS[row_type][1]) == tables.summary(row) == "not assessable"
    assert tables.severity(row) == "unassessed"


def test_every_class_has_words():
    assert set(tables.DISC_WORDS) == set(get_args(DiscClass))
    assert set(tables.VERTEBRA_WORDS) == set(get_args(VcfClass))


def test_cells_for_people():
    row = DiscRow("L4-L5", "ok", "herniation", 0.9991, 5.26, slip_mm=-0.01, pfirrmann=4, reader_verdict="bulge")
    texts = [tables.cell_text(row, column) for column in tables.MAIN_COLUMNS[DiscRow]]
    assert texts == ["L4-L5", "herniation suspected", ">99%", "5.3", "", "", "0.0", "IV"]
    assert tables.summary(row) == "bulge by the reader (automatic: herniation suspected)"
    assert tables.severity(row) == "minor"


@pytest.mark.parametrize(("name", "row_type"), [("discs.csv", DiscRow), ("vertebrae.csv", VertebraRow)])
def test_manual_lists_exactly_the_columns(name, row_type):
    manual = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
    section = manual.split(f"\n## {name}\n")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(tables.file_header(row_type))
