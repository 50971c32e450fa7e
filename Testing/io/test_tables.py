import csv
from contextlib import suppress
from itertools import combinations, product

import openpyxl
import pytest

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.io.tables.labels import read_labels


def as_text(separator, encoding="utf-8", above=""):
    def write(stem, rows):
        with (path := stem.with_suffix(".csv")).open("w", encoding=encoding, newline="") as file:
            file.write(above)
            csv.writer(file, delimiter=separator).writerows(rows)
        return path

    return write


def as_workbook(stem, rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["Lumbar study"], [], *rows]:
        sheet.append([None, *(int(cell) if cell.isdigit() else cell for cell in row)])
        for cell, text in zip(sheet[sheet.max_row][1:], row, strict=False):
            cell.number_format = "0" * len(text) if text.isdigit() else "General"
    book.save(path := stem.with_suffix(".xlsx"))
    return path


def untidy(stem, rows):
    headings, *rest = rows
    shouted = [f" {heading.upper().replace('_', ' ')} " for heading in headings]
    return as_text(",")(
        stem, [shouted, [], *([f" {cell}\u00a0" for cell in row] for row in rest), [""] * 3, shouted, ["Total", "3"]]
    )


SAVERS = {
    "plain": as_text(","),
    "semicolons and BOM": as_text(";", "utf-8-sig"),
    "tabs": as_text("\t"),
    "title": as_text(";", above="sep=;\nCases, 2024;;\n;;\n"),
    "workbook": as_workbook,
    "untidy": untidy,
}


@pytest.mark.parametrize("saver", SAVERS)
def test_a_cohort_however_it_is_saved(tmp_path, saver):
    rows = [
        ["case", "patient", "t2", "landmarks", "series", "pixel_size", "remark"],
        ["0007", "Müller", r"scans\7.nrrd", "L4.mrk.json; L5.fcsv, L4-L5 ROI.fcsv", "", "0,7", "a, b; c"],
        ["'=1+1", "", "absent.nii", "", "3, 4", "", ""],
        ["'=1+1", "", "absent.nii", "", "3, 4", "", "the same again"],
    ]
    points = tuple(tmp_path / name for name in ("L4.mrk.json", "L5.fcsv", "L4-L5 ROI.fcsv"))
    assert read_cohort(SAVERS[saver](tmp_path / "cohort", rows)) == [
        Case("0007", "Müller", images=(("t2", tmp_path / "scans" / "7.nrrd"),), landmarks=points, pixel_size=0.7),
        Case("=1+1", images=(("t2", tmp_path / "absent.nii"),), series=("3", "4")),
    ]


@pytest.mark.parametrize("saver", SAVERS)
def test_labels_however_they_are_saved(tmp_path, saver):
    rows = [
        ["case", "level", "finding"],
        ["7", "L4/L5", "Y"],
        ["0007", "l5-s1", "Mild bulge"],
        ["ABC", "L3/4", "0"],
        ["abc", "L4-5", "1"],
        ["abc", "L2-L3", "unknown"],
        ["abc", "L1-L2", ""],
        ["'-x", "L1-L2", "bulge"],
        ["99", "L4-L5", "no"],
    ]
    labels = read_labels(SAVERS[saver](tmp_path / "labels", rows), "herniation", ["0007", "abc", "-x"])
    assert labels.classes == {
        ("0007", "L4-L5"): "herniation",
        ("0007", "L5-S1"): "mild_bulge",
        ("abc", "L3-L4"): "normal",
        ("abc", "L4-L5"): "herniation",
        ("-x", "L1-L2"): "bulge",
    }
    assert labels.unmatched == ["99"]


def labels_of(tmp_path, text, target="vcf", cases=("1", "2")):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(tmp_path / "labels.csv", target, cases).classes


def test_fractured_and_cause_columns(tmp_path):
    found = labels_of(tmp_path, "case,level,fractured,cause\n1,L1,0,\n1,L2,1,benign\n1,L3,yes,unstated\n")
    assert found == {("1", "L1"): "normal", ("1", "L2"): "benign", ("1", "L3"): "fractured"}


def test_a_workbook_with_several_fractured_bodies_in_a_cell(tmp_path):
    rows = [
        ["Patient ID", "Age", "Class", "Segmented Vertebra"],
        ["1", "70", "Malignant", "T12-L2, L4"],
        ["2", "81", "Benign VCF", "L1 and 3"],
    ]
    found = read_labels(as_workbook(tmp_path / "labels", rows), "vcf", ["001", "002"]).classes
    assert found == {("001", level): "malignant" for level in ("T12", "L1", "L2", "L4")} | {
        ("002", level): "benign" for level in ("L1", "L3")
    }


@pytest.mark.parametrize(
    ("text", "target", "cause"),
    [
        (
            "case,level,vcf_class\n1,L1,benign\n01,l1,normal",
            "vcf",
            "row 3: L1 of case 1 is normal here, but benign in row 2",
        ),
        ("case,level,vcf_class\n1,L1,bening", "vcf", "row 2: 'bening' is not understood as vcf_class"),
        ("case,level,class\n1,L1,1", "vcf", "'1' is not understood"),
        ("case,level,fractured,cause\n1,L1,1,bening", "vcf", "not understood as cause"),
        ("case,level,vcf_class\n1,L1,", "vcf", "holds no labels"),
        ("case,level,vcf_class\n1,L9,benign", "vcf", "'L9' is not a vertebra"),
        ("case,level,vcf_class\n,L1,benign", "vcf", "the case is empty"),
        ("case,level,finding\n1,L4,yes", "herniation", "'L4' is not a disc"),
        ("case,level,finding,Finding\n1,L4-L5,yes,no", "herniation", "two columns are headed 'finding'"),
        (
            "case,level,vcf_class\n1,L1,benign",
            "herniation",
            "no row of headings with these columns: case; level; finding",
        ),
    ],
)
def test_labels_that_cannot_be_trusted(tmp_path, text, target, cause):
    with pytest.raises(InputError, match=cause):
        labels_of(tmp_path, text, target)


def test_a_label_that_fits_two_cases(tmp_path):
    with pytest.raises(InputError, match="'7' could be the case 007 or 07"):
        labels_of(tmp_path, "case,level,vcf_class\n7,L1,benign", cases=["07", "007"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"case,t2\n1,a.nii\n1,b.nii", "row 3: the case '1' is in row 2 too"),
        ("a.csv", b"case,t2,pixel_size\n1,a.png,fine", "row 2: The pixel size 'fine'"),
        ("a.csv", b"case,t2\nM\xfcller,a.nii", "row 2: the text is not in UTF-8"),
        ("a.csv", "case,t2\n1,a.nii".encode("utf-16"), "CSV UTF-8"),
        ("a.csv", b"case,t2\n", "holds no cases"),
        ("a.csv", b"", "is empty"),
        ("a.xlsx", b"PK\x03\x04", "can't be read as a table"),
        ("a.xls", b"\xd0\xcf", "Save it as .xlsx"),
    ],
)
def test_cohorts_that_cannot_be_read(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_cohort(tmp_path / name)


def test_the_real_tables(data):
    names = [case.name for case in read_cohort(data / "sudirman/cases.csv")]
    assert len(names) == 404
    assert (
        list(read_labels(data / "sudirman/discs.csv", "herniation", names).classes.values()).count("herniation") == 123
    )
    bodies = read_labels(data / "sudirman/vertebrae.csv", "vcf", names).classes
    assert (bodies["0020", "T12"], bodies["0091", "L2"], bodies["0410", "L5"]) == ("malignant", "benign", "fractured")


def test_file_columns_may_say_that_they_hold_paths(tmp_path):
    (tmp_path / "cohort.csv").write_text("case,T2_file,mask_filename,Landmarks path\n1,a.nii,b.nii,c.fcsv")
    (case,) = read_cohort(tmp_path / "cohort.csv")
    assert [path.name for path in (dict(case.images)["t2"], case.segmentation, *case.landmarks)] == [
        "a.nii",
        "b.nii",
        "c.fcsv",
    ]


def cases_in(path):
    return [case.name for case in read_cohort(path)]


def labelled_in(path):
    labels = read_labels(path, "herniation", "abc")
    return [case for case, _ in labels.classes] + labels.unmatched


TABLES = [
    (cases_in, "case,t2,notes", "{},t2.nii,back pain"),
    (cases_in, "notes,case,t2,age", "back pain,{},my scan.nii,"),
    (cases_in, "case,t2,notes,age,sex", "{},t2.nii,back pain"),
    (labelled_in, "case,level,finding,notes", "{},L4-L5,bulge,left leg"),
    (labelled_in, "case,notes,level,finding", "{},left leg,L4-L5,bulge"),
]


@pytest.mark.parametrize("separator", [",", "; "])
@pytest.mark.parametrize(("read", "headings", "row"), TABLES)
def test_no_row_is_lost_to_one_or_two_stray_quotes_anywhere(tmp_path, read, headings, row, separator):
    table, path = [line.split(",") for line in (headings, *map(row.format, "abc"))], tmp_path / "table.csv"
    places = [(i, j, form) for i, cells in enumerate(table) for j, form in product(range(len(cells)), ('"{}', '{}"'))]
    for strays in (*combinations(places, 1), *combinations(places, 2)):
        typed = [list(cells) for cells in table]
        for i, j, form in strays:
            typed[i][j] = form.format(typed[i][j])
        path.write_text("".join(separator.join(cells) + "\n" for cells in typed))
        with suppress(InputError):
            assert len(read(path)) == 3, path.read_text()


@pytest.mark.parametrize(
    "last", ["none", '"none', 'a scar of 2"', '"none"', "long " * 30000], ids=lambda text: text[:12]
)
@pytest.mark.parametrize(("read", "headings", "row"), [TABLES[0], TABLES[3]])
def test_the_row_of_a_stray_quote_is_named(tmp_path, read, headings, row, last):
    notes = {"a": "fine", "b": '"back pain', "c": last}
    lines = [headings, *(f"{row.format(case).rpartition(',')[0]},{note}" for case, note in notes.items())]
    (tmp_path / "table.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="row 3: a quote"):
        read(tmp_path / "table.csv")


@pytest.mark.parametrize("saver", ["plain", "semicolons and BOM", "tabs", "workbook"])
@pytest.mark.parametrize(("read", "headings", "row"), TABLES)
def test_a_quoted_cell_may_have_several_lines(tmp_path, read, headings, row, saver):
    note = 'Pain, "sharp", since May;\nL4-L5: bulge, 2,5 mm, left; no stenosis, no slip,\n\nreview'
    rows = [line.split(",") for line in (headings, *map(row.format, "abc"))]
    for cells in rows[1:]:
        cells[rows[0].index("notes")] = note
    assert read(SAVERS[saver](tmp_path / "table", rows)) == ["a", "b", "c"]
