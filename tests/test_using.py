"""`predict` and `export`, against the pipeline's predictions and plain `transformers`."""

import json
import shutil

import pytest
import torch
from transformers import AutoModel, pipeline

from klueflow.base.files import read_stored_lines
from support import (
    TASKS,
    cli_json,
    edit_params,
    make_workspace,
    rows_of,
    run_in_process,
    split_path,
)
from tiny_models import save_checkpoint

TEXTS = {"ynat": ["title"], "sts": ["sentence1", "sentence2"], "nli": ["premise", "hypothesis"]}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_bert):
    folder = make_workspace(
        tmp_path_factory.mktemp("using") / "w",
        tiny_bert,
        {task: {"pooling": "cls", "epochs": 12} if task in TEXTS else {} for task in TASKS},
        defaults={"epochs": 1, "batch_size": 8, "learning_rate": 0.005, "weight_decay": 0.1},
    )
    edit_params(folder, lambda p: p["models"]["a"]["tokenizer"].update(added_tokens=["정부"]))
    run_in_process(folder, record=True)
    return folder


@pytest.fixture
def ask(finished, capsys, monkeypatch):
    monkeypatch.chdir(finished)

    def answer(*arguments, status=0):
        found, reply = cli_json(capsys, *arguments)
        assert found == status, reply
        return reply

    return answer


def stored_lines(folder, task):
    return read_stored_lines(folder / f"results/predictions/{task}/a/1/dev.jsonl")


@pytest.mark.parametrize("task", TASKS)
def test_an_export_predicts_as_the_pipeline_did(finished, ask, task, tmp_path, monkeypatch):
    assert ask("export", task, "a", tmp_path / "모델")["standard_head"] == (task in TEXTS)
    monkeypatch.chdir(tmp_path)
    found = ask("predict", task, "./모델", split_path(task, "dev"))["predictions"]
    assert [{k: v for k, v in x.items() if k != "cut"} for x in found] == stored_lines(
        finished, task
    )
    assert not AutoModel.from_pretrained("모델", output_loading_info=True)[1]["missing_keys"]
    lineage = json.loads((tmp_path / "모델/klueflow.json").read_bytes())["lineage"]
    card = (tmp_path / "모델/README.md").read_text("utf-8")
    assert lineage["checkpoint"]["hash"] in card and lineage["data"]["train"]["rows_sha256"] in card


def assert_plain_transformers_agrees(export, task, expected):
    texts = [[row[name] for name in TEXTS[task]] for row in rows_of(task, "dev")]
    inputs = [t[0] if task == "ynat" else {"text": t[0], "text_pair": t[1]} for t in texts]
    with torch.no_grad():
        found = pipeline("text-classification", str(export))(inputs, truncation=True, batch_size=8)
    expected = [line["prediction"] for line in expected]
    assert len(set(expected)) > 1
    if task == "sts":
        assert [line["score"] for line in found] == pytest.approx(expected, abs=1e-4)
    else:
        assert [line["label"] for line in found] == expected


@pytest.mark.parametrize("task", TEXTS)
def test_plain_transformers_gives_the_same_predictions(finished, ask, task, tmp_path):
    ask("export", task, "a", tmp_path / "m")
    assert_plain_transformers_agrees(tmp_path / "m", task, stored_lines(finished, task))


@pytest.mark.parametrize("family", ["klue-roberta", "xlm-roberta"])
def test_so_it_does_for_the_roberta_family(family, tmp_path, capsys, monkeypatch):
    tasks = {"sts": {"pooling": "cls", "epochs": 6, "learning_rate": 0.005, "max_length": 32}}
    folder = make_workspace(tmp_path / "w", save_checkpoint(tmp_path / "c", family), tasks)
    run_in_process(folder, record=True)
    monkeypatch.chdir(folder)
    assert cli_json(capsys, "export", "sts", "a", tmp_path / "m")[1]["standard_head"]
    assert_plain_transformers_agrees(tmp_path / "m", "sts", stored_lines(folder, "sts"))


def test_new_text_from_a_spreadsheet(finished, ask, tmp_path):
    title = rows_of("ynat", "dev")[0]["title"]
    (path := tmp_path / "기사.csv").write_text(f'제목\n"{title}"\n{"가 " * 200}\n', "cp949")
    reading = ("--encoding", "cp949", "--column", "title=제목")
    found = ask("predict", "ynat", "a", path, *reading, "--output", tmp_path / "out.jsonl")
    first, second = read_stored_lines(tmp_path / "out.jsonl")
    assert first == {"id": "row-1", "prediction": stored_lines(finished, "ynat")[0]["prediction"]}
    assert second["cut"] and found == {"n": 2, "n_cut": 1}
    assert "would be lost" in ask("predict", "ynat", "a", path, "--output", path, status=2)["error"]


def test_refusals(finished, ask, tmp_path, monkeypatch):
    dev = split_path("ynat", "dev")
    assert "with seed 9" in ask("predict", "ynat", "a", dev, "--seed", 9, status=2)["error"]
    assert "not an empty folder" in ask("export", "ynat", "a", "results", status=2)["error"]
    monkeypatch.chdir(folder := shutil.copytree(finished, tmp_path / "copy"))
    with (folder / "results/models/ynat/a/1/weights.safetensors").open("ab") as weights:
        weights.write(b" ")
    assert "not up to date" in ask("predict", "ynat", "a", dev, status=1)["error"]
