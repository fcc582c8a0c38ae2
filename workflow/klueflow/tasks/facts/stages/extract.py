"""One system's raw answers: from a language model, or from a file that the user brings."""

from dataclasses import fields
from pathlib import Path

from klueflow.base.files import (
    Record,
    file_sha256,
    read_document,
    value_sha256,
    write_document,
    write_json_lines,
    write_manifest,
)
from klueflow.data.local import describe_file, unchanged
from klueflow.llm.asking import Model, ask_all, latency
from klueflow.llm.decoding import Decoding
from klueflow.llm.server import Connection, ServedModel
from klueflow.tasks.facts.predictions import read_answers
from klueflow.tasks.facts.prompts import prompts_for


def run(
    settings: Path,
    connection: Path,
    questions: Path,
    out: Path,
    manifest: Path,
    journal: Path,
    timings: Path,
) -> None:
    given, asked = read_document(settings), read_document(questions)
    ids, texts = zip(*asked["notes"], strict=True)
    with unchanged(given):
        if "own" in given:
            source = given["own"]["source"]
            answers = read_answers(source["path"], ids, given["encoding"])
            pins = {answer.get("pinned") for answer in answers}
            entry: Record = {
                "source": describe_file(source),
                "pinned": "no" if "no" in pins else "",
            }
        else:
            prompts = prompts_for(given["prompt"], given["relations"], texts)
            model, entry = _load(given, connection)
            answers = ask_all(model, ids, prompts, journal)
            entry |= {"pinned": model.pinned, "prompts_hash": value_sha256([ids, prompts])}
            entry["settings"] = {
                k: v for k, v in given.items() if k not in ("checkpoint", "server")
            }
            _record_latency(answers, timings)
    write_json_lines(out / "records.jsonl", answers)
    write_manifest(
        manifest, [entry | {"answers": {"records.jsonl": file_sha256(out / "records.jsonl")}}]
    )
    journal.unlink(missing_ok=True)


def _load(given: Record, connection: Path) -> tuple[Model, Record]:
    decoding = Decoding(**{field.name: given[field.name] for field in fields(Decoding)})
    if server := given.get("server"):
        link = Connection(**read_document(connection))
        served = ServedModel(**server, decoding=decoding, connection=link)
        return served, {"server": server | {"digest": served.digest}}
    from klueflow.llm.local_model import LocalModel

    source = given["checkpoint"]
    model = LocalModel(source["source"], source["revision"], decoding, given["threads"])
    return model, model.files.described | {"environment": model.runtime.describe()}


def _record_latency(answers: list[Record], timings: Path) -> None:
    """Takes it out of the answers, which are hashed."""
    overall = latency(answers)
    write_document(timings, overall | {"seconds": {a["id"]: a.pop("seconds") for a in answers}})
    print("latency:", ", ".join(f"{name} {value:.2f} s" for name, value in overall.items()))
