"""The summary's companions, and the page in a real browser."""

import shutil
from contextlib import chdir

import pytest
from playwright.sync_api import expect

from klueflow.base.files import read_stored_lines, write_json_lines
from klueflow.report.composite import composite_rows
from klueflow.report.exports import latex_text, markdown_text
from klueflow.report.page.published import published
from klueflow.report.summary import read_summary
from klueflow.stages import report
from klueflow.statistics.verdicts import holm
from klueflow.workspace import import_path
from support import TASKS, edit_params, make_workspace, rows_of, run_in_process

HOSTILE = '😀 </script><img src=x onerror="document.title=1"> & 속보'
SECRET = "기밀문서"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_bert):
    folder = make_workspace(
        tmp_path_factory.mktemp("report") / "w",
        tiny_bert,
        {task: {} for task in TASKS},
        models=("a", "b"),
        seeds=[1, 2],
        defaults={"epochs": 2, "batch_size": 8, "learning_rate": 0.005},
        composite={"weights": {"ner": 3, "wos": 0}},
    )
    local = folder / "data/local"
    write_json_lines(
        local / "odd.jsonl",
        [{"text": HOSTILE, "tags": ["O"] * (len(HOSTILE) - 2) + ["B-OG", "I-OG"], "id": "<b>"}],
    )
    write_json_lines(
        local / "secret.jsonl",
        [{"premise": SECRET, "hypothesis": SECRET, "source": SECRET, "label": "neutral"}],
    )
    with chdir(folder):
        import_path(local / "secret.jsonl")

    def edit(params):
        params["tasks"]["ner"] = {
            "data": {"eval_sets": {"odd": {"source": "data/local/odd.jsonl"}}}
        }
        params["tasks"]["nli"] = {
            "data": {
                "eval_sets": {"secret": {"source": "data/local/secret.jsonl", "private": True}}
            }
        }
        params["models"]["b"]["tasks"] = {
            "nli": {"max_eval": 12},
            "dp": {"learning_rate": 1e-9, "head_learning_rate": 1e-9},
        }

    edit_params(folder, edit)
    return folder / "results", run_in_process(folder)


def test_every_defined_dev_score_has_an_interval_around_it(finished):
    rows = [
        row for row in finished[1] if row["eval_set"] == "dev" and row["mean"] and row["n"] != "12"
    ]
    assert len(rows) > 40 and all(
        float(r["ci_low"]) <= float(r["mean"]) <= float(r["ci_high"]) for r in rows
    )
    assert {row["ci_low"] for row in finished[1] if row["eval_set"] != "dev"} == {""}


def test_the_table_of_comparisons(finished):
    results, summary = finished
    table = {row["task"]: row for row in read_summary(results / "comparisons.tsv")}
    means = {r["model"]: float(r["mean"]) for r in summary if r["metric"] == "las_macro_f1"}
    assert float(table["dp"]["difference"]) == pytest.approx(means["b"] - means["a"], abs=2e-4)
    assert [table[task]["rows"] for task in ("nli", "ynat")] == ["common", "all"]
    assert (table["ynat"]["difference"], table["ynat"]["verdict"]) == (
        "0.0000",
        "indistinguishable",
    )
    assert (table["dp"]["verdict"] == "indistinguishable") == (float(table["dp"]["p_holm"]) >= 0.05)
    corrected = holm([float(row["p_value"]) for row in table.values()])
    assert [float(row["p_holm"]) for row in table.values()] == pytest.approx(corrected, abs=1e-3)


def test_the_composite_is_weighted_and_not_called_a_klue_average(finished):
    results, summary = finished
    main = {
        "macro_f1": 1,
        "pearsonr": 1,
        "accuracy": 1,
        "entity_macro_f1": 3,
        "micro_f1": 1,
        "las_macro_f1": 1,
        "exact_match": 1,
    }
    own = [
        r for r in summary if (r["model"], r["eval_set"]) == ("a", "dev") and r["metric"] in main
    ]
    first = read_summary(results / "composite.tsv")[0]
    assert float(first["score"]) == pytest.approx(
        sum(main[r["metric"]] * float(r["mean"]) for r in own) / 9, abs=1e-4
    )
    assert (
        first["name"] == "mean of 7 tasks, not a KLUE average"
        and "ner entity_macro_f1 × 3" in first["weights"]
    )


def test_a_klue_average_needs_all_eight_official_tasks_and_takes_no_other():
    def composite(tasks):
        runs = [
            {"task": t, "model": "m", "main_metric": "x", "in_klue": t != "korquad"} for t in tasks
        ]
        rows = [
            {
                "task": t,
                "model": "m",
                "eval_set": "dev",
                "metric": "x",
                "mean": "60" if t != "korquad" else "0",
                "dataset": "klue-v1.1",
            }
            for t in tasks
        ]
        options = {"normalisation": "range", "ranges": {"nli": [20, 70]}, "weights": {}}
        (row,) = composite_rows({"runs": runs, "composite": options}, rows)
        return row["name"], row["score"]

    assert composite([*TASKS, "korquad"]) == ("KLUE average", "62.5000")
    assert "not a KLUE average" in composite(TASKS[1:])[0]


def test_markdown_and_latex(finished):
    results, summary = finished
    mean = next(f"{float(row['mean']):.2f}" for row in summary if row["task"] == "ynat")
    lines = (results / "summary.md").read_text("utf-8").splitlines()
    assert f"| {mean} " in next(line for line in lines if line.startswith("| ynat"))
    assert rf"ynat & a & dev & macro\_f1 & {mean} &" in (results / "summary.tex").read_text("utf-8")
    assert latex_text(r"\input{x} 5% & $a_b") == r"\textbackslash{}input\{x\} 5\% \& \$a\_b"
    assert markdown_text("a_b | <i>*x*\n[y]") == r"a_b \| \<i\>\*x\* \[y\]"


def test_published_scores_stand_only_beside_official_data(finished, tmp_path):
    results = shutil.copytree(finished[0], tmp_path / "results")
    assert "mBERT" not in (results / "report.html").read_text("utf-8").partition("<script")[0]
    summary = results / "summary.tsv"
    summary.write_text(summary.read_text("utf-8").replace("\tcustom\t", "\tklue-v1.1\t"), "utf-8")
    report.run(results, results / "report.html")
    page = (results / "report.html").read_text("utf-8").partition("<script")[0]
    assert "mBERT †" in page and ">81.55<" in page and "not directly comparable" in page
    assert (
        published({"task": "wos", "metric": "slot_micro_f1", "dataset": "klue-v1.1"})["XLM-R base"]
        == "89.61"
    )


@pytest.fixture
def page(browser, finished):
    """Fails the test if the page asks for anything, or reports an error."""
    opened, problems = browser.new_context(offline=True).new_page(), []
    address = (finished[0] / "report.html").as_uri()
    opened.on("request", lambda request: request.url == address or problems.append(request.url))
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("console", lambda message: message.type == "error" and problems.append(message.text))
    opened.goto(address)
    yield opened
    assert not problems and opened.title() == "klueflow report"


def show(page, label):
    (number,) = page.select_option("#view", label=label)
    page.wait_for_selector(f"body[data-shown='{number}']")
    return page.locator(".card").first


def test_confidence_trades_rows_for_accuracy(page, finished):
    show(page, "nli · a · dev")
    expect(page.locator("#coverage-chart .scatterlayer .trace")).to_have_count(2)
    page.locator(".thresholds:visible summary").click()
    lines = read_stored_lines(finished[0] / "predictions/nli/a/1/dev.jsonl")
    gold = {row["id"]: row["label"] for row in rows_of("nli", "dev")}
    table = page.locator(".thresholds:visible tbody tr").all_inner_texts()
    for threshold, share, right, count in (map(float, row.split()) for row in table):
        kept = [x["prediction"] == gold[x["id"]] for x in lines if x["confidence"] >= threshold]
        expected = (len(kept), 100 * len(kept) / len(lines), 100 * sum(kept) / len(kept))
        assert (count, share, right) == pytest.approx(expected, abs=0.06)
    assert len(table) > 5
    show(page, "sts · a · dev")
    expect(page.locator("#coverage")).to_be_hidden()


def test_a_score_leads_to_its_lineage(page, finished):
    row = next(row for row in finished[1] if row["task"] == "ynat")
    link = page.locator("#score-table a[href='#lineage-ynat-a']").first
    expect(link).to_have_text(f"{float(row['mean']):.2f}")
    link.click()
    expect(page.locator("#lineage-ynat-a").get_by_text(row["tokenizer_hash"])).to_be_visible()
    expect(page.locator("#lineage-ynat-a")).to_contain_text("Pretraining data: not checked")
    expect(page.locator("#score-table tbody tr:visible")).to_have_count(32)
    page.check("#all-metrics")
    expect(page.locator("#score-table tbody tr:visible")).to_have_count(len(finished[1]))


def test_each_task_is_drawn(page):
    first = {task: rows_of(task, "dev")[0] for task in TASKS}
    expect(show(page, "ynat · a · dev")).to_contain_text(first["ynat"]["title"])
    expect(page.locator("#loss-chart .scatterlayer .trace")).to_have_count(2)
    expect(page.locator("#confusion-chart .ytick text")).to_have_count(7)
    expect(show(page, "re · a · dev").get_by_text("subject").locator("..")).to_contain_text(
        first["re"]["subject_entity"]["word"]
    )
    expect(show(page, "dp · b · dev").locator("svg path")).to_have_count(
        2 * len(first["dp"]["words"])
    )
    expect(show(page, "mrc · a · dev").locator(".passage")).to_contain_text(
        f"{first['mrc']['answers'][0][-1]}gold"
    )
    expect(show(page, "wos · a · dev")).to_contain_text(first["wos"]["state"][0])
    expect(show(page, "sts · a · dev")).to_contain_text(first["sts"]["sentence2"])


def test_search_and_outcomes(page):
    show(page, "ynat · a · dev")
    titles = [row["title"] for row in rows_of("ynat", "dev")]
    page.fill("#search", "금리")
    expect(page.locator("#count")).to_have_text(f"{sum('금리' in title for title in titles)} of 35")
    page.fill("#search", "")
    counts = []
    for outcome in ("right", "borderline", "wrong"):
        page.select_option("#outcome", outcome)
        counts.append(int(page.inner_text("#count").split()[0]))
        assert set(page.locator(".badge").all_inner_texts()) <= {outcome}
    assert sum(counts) == 35


def test_text_stays_text_and_private_text_stays_out(page, finished):
    card = show(page, "ner · a · odd")
    expect(card.locator(".line").first).to_contain_text(HOSTILE)
    expect(card.locator("mark").first).to_have_text("속보OG")
    show(page, "nli · a · secret")
    expect(page.locator("#count")).to_contain_text("private")
    assert SECRET not in (finished[0] / "metrics/statistics/nli.json").read_text("utf-8")
    assert SECRET not in page.content() and not list((finished[0] / "examples").rglob("*secret*"))


def test_a_narrow_screen_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.reload()
    for label in ("dp · a · dev", "re · a · dev", "mrc · a · dev"):
        show(page, label)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
