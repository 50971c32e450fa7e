import re
from dataclasses import replace

import numpy as np
import pytest

from SpineCADLib.core.concerns import block
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Severity
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.phantom import NOTE
from SpineCADLib.pipeline import analyze_inputs, judge
from SpineCADLib.report import figures, tables
from SpineCADLib.report.case_page import write_report
from SpineCADLib.report.pictures import view_of
from Testing.report.browser import chromium, evaluate
from Testing.report.samples import make_row, phantom_findings


@pytest.fixture
def page(tmp_path):
    def text_of(findings):
        write_report(findings, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return text_of


def close_up_of(level, text):
    return re.search(rf'<section class="close-up"[^>]*>\s*<h3[^>]*>{level}: .*?</section>', text, re.DOTALL)[0]


def test_page_stands_alone_and_states_its_limits(page):
    text = " ".join(page(phantom_findings()).split())
    assert all(address.startswith("data:") for address in re.findall(r'(?:href|src)="([^"]*)"', text))
    for words in ("not a medical device", "foramina", "avascular necrosis", "herniation suspected", NOTE.text):
        assert words in text


def test_every_measurement_is_drawn_at_its_length(page):
    findings = phantom_findings(7)
    text = page(findings)
    assert all(figures.measure_of(marker).colour for marker in findings.markers)
    assert text.split('<section class="levels">')[0].count('class="measure') == len(findings.markers)
    for row in findings.vertebrae:
        if row.status == "ok":
            path = re.search(rf'd="M([^"]*)"><title>{row.level} Middle, mm', text)[1]
            start, end = (np.array(point.split(","), float) for point in path.split())
            assert np.linalg.norm(end - start) == pytest.approx(row.middle_mm, abs=0.15)


def test_close_ups_hold_the_evidence(page):
    findings = phantom_findings(7)
    rows = [row.but(finding="herniation", slice=2) if row.level == "L4-L5" else row for row in findings.rows]
    text = page(replace(findings, rows=tuple(rows)))
    for words in ("T2, slice 2 of 7", "T2, slice 6 of 7", "P(herniation)"):
        assert words in close_up_of("L4-L5", text)
    assert "measure grid" not in text
    by_koh = judge("", findings.spines, [load_model("koh")])
    assert "measure grid" in page(
        replace(by_koh, rows=(by_koh.row("L4-L5").but(finding="herniation"), *by_koh.vertebrae))
    )
    fractured = [row.level for row in findings.vertebrae if tables.severity(row) is Severity.ABNORMAL]
    assert fractured
    for body in fractured:
        for words in ("T1, slice", "measure region", "Convex wall", "Marrow / discs", f"{body} Anterior, mm"):
            assert words in close_up_of(body, text)


def test_a_close_up_shows_the_whole_level():
    spine = phantom_findings().spines.primary
    for level in (*spine.bodies[:-1], *spine.discs):
        pixels, view = np.argwhere(spine.midline_mask(level)) * spine.grid.spacing[1:], view_of(spine, level)
        assert ((view[0] < pixels) & (pixels < view[1])).all()


def test_outlines_with_no_image(page):
    text = page(analyze_inputs(Inputs("shapes", Exam(), phantom_findings().spines.primary.outlines)))
    assert "<image" not in text
    assert "L4 Middle, mm" in text


def test_no_pixel_size_gives_no_length(page):
    scan = phantom_findings().spines.exam.find(Weighting.T1)
    grid = replace(scan.grid, affine=scan.grid.affine / [*scan.grid.spacing, 1], sized=False)
    text = page(analyze_inputs(Inputs("picture", Exam((Series(scan.voxels, grid, grid, Weighting.T1),)))))
    assert "<image" in text
    assert not re.search(r"\d mm\b|mm: \d", text)


def test_page_in_a_browser(page, tmp_path):
    findings = phantom_findings(7)
    name, reason = "<b>=1+1</b><script>", "Cut off & <i>dim</i>."
    rows = (make_row("L1-L2", "not_assessable", note=reason), *findings.discs[-4:], *findings.vertebrae)
    page(replace(findings, case=name, rows=rows, concerns=(block("cut_off", reason, "L1-L2"),)))
    seen = evaluate(
        tmp_path / "report.html",
        """
        const one = (selector) => document.querySelector(selector);
        const drawn = () => getComputedStyle(one("path.measure")).display != "none";
        const before = drawn();
        const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
        const numbers = [...document.querySelectorAll(".close-up .key-slice")].map((frame) =>
          [...frame.querySelectorAll("text.measure")].map((text) => text.getBoundingClientRect()));
        const clashes = numbers.flatMap((boxes) => boxes.filter((a) => boxes.some((b) => a != b && !apart(a, b))));
        const figure = one(".close-up figure:has(input)"), slider = figure.querySelector("input");
        const inView = () => figure.querySelector(".frame:not([hidden]) svg");
        const state = () => [inView().ariaLabel, inView().getBoundingClientRect().height];
        const states = [state()];
        inView().dispatchEvent(new MouseEvent("click", { bubbles: true }));
        slider.stepUp();
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        states.push(state());
        one(".enlarged h3 input").click();
        const bare = [...inView().querySelectorAll(".outline")].map((each) => getComputedStyle(each).display);
        dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
        states.push(state());
        one("#measures").click();
        one("#copy").click();
        return {
          title: one("h1").innerText, unassessed: one("tbody.unassessed").innerText, selected: String(getSelection()),
          numbers: numbers.flat().length, clashes: clashes.length, states, bare, first: one("h2").innerText,
          toggled: [before, drawn()], picture: one("svg").getBoundingClientRect().height,
          overflow: document.documentElement.scrollWidth > innerWidth,
          rows: ["normal", "abnormal"].map((kind) => getComputedStyle(one("tbody." + kind)).backgroundColor),
        };
        """,
    )
    assert seen["title"].endswith(name)
    assert "not assessable" in seen["unassessed"]
    assert reason in seen["unassessed"]
    assert f"Not assessed at L1-L2: {reason}" in seen["selected"]
    assert seen["first"] == "Impression"
    assert (seen["numbers"] > 8, seen["clashes"], seen["bare"]) == (True, 0, ["none"])
    (key, small), (stepped, large), (_, restored) = seen["states"]
    assert key != stepped
    assert large > 1.5 * small == 1.5 * restored
    assert seen["toggled"] == [True, False]
    assert seen["picture"] > 400
    assert not seen["overflow"]
    assert len(set(seen["rows"])) == 2
    chromium(tmp_path / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 5
