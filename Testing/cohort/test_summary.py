from SpineCADLib.cohort.names import folder_names
from SpineCADLib.cohort.summary import write_summary
from SpineCADLib.report.result import to_json
from Testing.report.browser import evaluate
from Testing.report.samples import make_result, make_row

ROWS = {
    "plain": make_row("L4-L5", "ok", "normal"),
    "hernia (2)": make_row("L4-L5", "ok", "herniation"),
    "<b>unsure": make_row("L4-L5", "ok", "normal", doubtful=True),
    "unseen": make_row("L4-L5", "not_assessable"),
}


def test_index_in_a_browser(tmp_path):
    folders = folder_names([*ROWS, "bad"])
    for name, row in ROWS.items():
        (tmp_path / folders[name]).mkdir()
        (tmp_path / folders[name] / "result.json").write_text(to_json(make_result(row, case=name)))
    write_summary(tmp_path, folders, {"bad": "<i>cut</i> short"})
    seen = evaluate(
        tmp_path / "index.html",
        """
        const shown = () => cards.filter((card) => card.offsetParent).map((card) => card.children[1].textContent);
        const choose = (box, value) => { box.value = value; box.dispatchEvent(new Event("input")); return shown(); };
        return {
          all: shown(), texts: cards.map((card) => card.textContent), links: cards.map((card) => decodeURI(card.href)),
          doubtful: choose(group, "doubtful"), searched: (choose(group, ""), choose(words, "L4-L5 hern")),
          failed: document.querySelector("details").innerText,
        };
        """,
    )
    assert seen["all"] == ["<b>unsure", "unseen", "hernia (2)", "plain"]
    assert seen["doubtful"] == ["<b>unsure", "unseen"]
    assert seen["searched"] == ["hernia (2)"]
    assert ["Nothing abnormal seen" in text for text in seen["texts"]] == [False, False, False, True]
    assert all(
        link.endswith(f"/{folders[name]}/report.html") for name, link in zip(seen["all"], seen["links"], strict=True)
    )
    assert "<i>cut</i> short" in seen["failed"]
