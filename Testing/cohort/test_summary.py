from dataclasses import replace

from SpineCADLib.cohort.names import folder_names
from SpineCADLib.cohort.summary import write_summary
from SpineCADLib.core.result import Result
from SpineCADLib.report.result import to_json
from Testing.report.browser import evaluate

ROWS = {
    "plain": DiscRow("L4-L5", "ok", "normal"),
    "hernia (2)": DiscRow("L4-L5", "ok", "herniation"),
    "<b>unsure": DiscRow("L4-L5", "ok", "normal", doubtful=True),
    "unseen": DiscRow("L4-L5", "not_assessable"),
}


def test_index_in_a_browser(tmp_path):
    blank = Result("", (), (), None, None, (), (), (), {})
    folders = folder_names([*ROWS, "bad"])
    for name, row in ROWS.items():
        (tmp_path / folders[name]).mkdir()
        (tmp_path / folders[name] / "result.json").write_text(to_json(replace(blank, case=name, discs=(row,))))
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
    assert ["No herniation" in text for text in seen["texts"]] == [False, False, False, True]
    assert all(
        link.endswith(f"/{folders[name]}/report.html") for name, link in zip(seen["all"], seen["links"], strict=True)
    )
    assert "<i>cut</i> short" in seen["failed"]
