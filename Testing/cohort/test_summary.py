import pytest

from SpineCADLib.cohort.names import folder_names
from SpineCADLib.cohort.summary import write_summary
from SpineCADLib.core.concerns import block, doubt
from SpineCADLib.report.result import to_json
from Testing.report.browser import drive
from Testing.report.samples import make_result, make_row, read_rows

UNSURE = doubt("borderline_fracture", "it may be a fracture", "L3")
CASES = {
    "plain": [make_row("L4-L5", "ok", "normal"), make_row("L3", "ok", "normal")],
    "hernia (2)": [make_row("L4-L5", "ok", "herniation"), make_row("L5-S1", "ok", "bulge")],
    "slid": [make_row("L4-L5", "ok", "normal", meyerding=1)],
    "old": [make_row("L1", "ok", "benign", fractured=True, genant=1)],
    "unclear": [make_row(level, "ok", "indeterminate", fractured=True, genant=2) for level in ("L1", "L3")],
    "dark": [make_row("L3", "ok", "indeterminate", fractured=False, genant=0)],
    "<b>unsure": [make_row("L3", "ok", "normal", doubtful=True)],
    "unseen": [make_row("L4-L5", "not_assessable")],
    **{f"mild {n}": [make_row("L4-L5", "ok", "bulge", p_herniation=0.2, p_bulge=0.9)] for n in range(24)},
}
CONCERNS = {"<b>unsure": (UNSURE,), "unseen": (block("cut_off", "it is cut off", "L4-L5"),)}
SCRIPT = """
const name = (element) => element.querySelector("b").textContent;
const shown = () => all("[data-groups]").filter((each) => each.offsetParent).map(name);
const choose = (id, value) => {
  const [box] = all(id);
  box.value = value;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  return shown();
};
const place = () => {
  const card = all(".card").find((each) => each.offsetParent && each.getBoundingClientRect().top >= 0);
  return [all("#finding")[0].value, shown().length, name(card), Math.round(card.getBoundingClientRect().top / 5)];
};
await loading(() => { tab.location = "index.html"; });
const seen = { order: shown(), by: {}, overflow: tab.document.documentElement.scrollWidth > tab.innerWidth };
seen.cards = Object.fromEntries(all("[data-groups]").map((each) => [name(each), each.textContent]));
seen.links = all(".card").map((card) => decodeURI(card.href));
for (const box of all("select")) {
  for (const option of [...box.options].reverse()) seen.by[option.value] = choose("#" + box.id, option.value);
}
for (const words of ["fracture", "slip", "herniation", "L4-L5 bulge", "cut short", ""]) {
  seen.by[words] = choose("#words", words);
}
choose("#finding", "finding:herniation:other");
all(".card").find((card) => name(card) == "mild 13").scrollIntoView();
await settled();
seen.places = [place()];
await loading(() => tab.location.reload());
seen.places.push(place());
await loading(() => all(".card").find((card) => name(card) == "mild 13").click());
await loading(() => tab.history.back());
seen.places.push(place());
return seen;
"""


@pytest.mark.parametrize("browser", ["chromium", "firefox-esr"])
def test_the_worklist_agrees_with_the_tables_and_keeps_its_place(tmp_path, browser):
    folders = folder_names([*CASES, "bad"])
    for name, rows in CASES.items():
        (tmp_path / folders[name]).mkdir()
        result = make_result(*rows, case=name, concerns=CONCERNS.get(name, ()))
        (tmp_path / folders[name] / "result.json").write_text(to_json(result))
        (tmp_path / folders[name] / "report.html").write_text("<p>A report")
    write_summary(tmp_path, folders, {"bad": f"<i>cut</i> short: {'x' * 400}"})
    seen = drive(browser, tmp_path, SCRIPT)

    def cases(table, column, *absent):
        return {row["case"] for row in read_rows(tmp_path / f"{table}.csv") if row[column] not in ("", "0", *absent)}

    bulging = cases("discs", "finding", "normal", "herniation")
    expected = {
        **dict.fromkeys(("finding:fracture", "fracture"), cases("summary", "fractures")),
        **dict.fromkeys(("finding:herniation", "herniation"), cases("summary", "herniations")),
        **dict.fromkeys(("finding:slip", "slip"), cases("discs", "meyerding")),
        **dict.fromkeys(("failed", "cut short"), cases("status", "message")),
        **{
            f"concern:{row['concerns']}": {row["case"]}
            for row in read_rows(tmp_path / "summary.csv")
            if row["concerns"]
        },
        "finding:herniation:other": bulging,
        "L4-L5 bulge": bulging - {"hernia (2)"},
        "finding:fracture:other": {"dark"},
        "doubtful": cases("summary", "concerns"),
    }
    assert all(expected.values())
    assert {key: set(seen["by"][key]) for key in expected} == expected
    assert seen["order"][:8] == ["bad", "<b>unsure", "unseen", "unclear", "dark", "hernia (2)", "old", "slid"]
    assert [name for name, text in seen["cards"].items() if "Nothing abnormal seen" in text] == ["plain"]
    assert "fracture" in seen["cards"]["unclear"].lower()
    assert "Check L3: it may be a fracture." in seen["cards"]["<b>unsure"]
    assert "<i>cut</i> short" in seen["cards"]["bad"]
    assert not seen["overflow"]
    assert all(
        link.endswith(f"/{folders[name]}/report.html")
        for name, link in zip(seen["order"][1:], seen["links"], strict=True)
    )
    before, reloaded, returned = seen["places"]
    assert before[2] not in ("hernia (2)", "mild 0")
    assert before == reloaded == returned
