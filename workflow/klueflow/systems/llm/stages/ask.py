"""Puts the prompts to the model, and writes its raw replies as RUN/SET.jsonl."""

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from klueflow.base.files import (
    Record,
    file_sha256,
    read_document,
    read_stored_lines,
    value_sha256,
    write_document,
    write_json_lines,
    write_manifest,
)
from klueflow.base.thinking import split_thinking
from klueflow.data.local import unchanged
from klueflow.llm.asking import ask_all, latency, recalled, remember, request_key
from klueflow.llm.decoding import Decoding
from klueflow.llm.request import TOO_LONG
from klueflow.llm.server import Connection, ServedModel
from klueflow.systems.llm.requests import request_of

KEPT = ("finish_reason", "log_likelihoods", "served_model", "usage")


def run(
    settings: Path,
    connection: Path,
    prompts: Path,
    out: Path,
    manifest: Path,
    store: Path,
    earlier: Path,
    timings: Path,
) -> None:
    given, contexts = read_document(settings), read_document(prompts / "contexts.json")
    entries, timed = [], []
    with unchanged(given):
        model, about = _load(given, connection)
        journal = store / f"{value_sha256(model.identity)}.jsonl"
        _take_over(earlier, journal)
        for path in sorted(prompts.glob("*/*.jsonl")):
            lines, seed = read_stored_lines(path), int(path.parent.name)
            asked = [(x, own) for x in lines for own in (x, x.get("as_given")) if own]
            sampled = seed if given["is_sampled"] else None
            requests = [
                request_of(contexts[x["context"]], own, about["chat"], sampled, x["context"])
                for x, own in asked
            ]
            replies = ask_all(model, [line["id"] for line, _ in asked], requests, journal, "row")
            keys = (request_key(model.identity, request) for request in requests)
            stored = map(_stored, (own for _, own in asked), replies, keys)
            write_json_lines(target := out / path.relative_to(prompts), _records(lines, stored))
            timed += [reply for reply in replies if "seconds" in reply]
            entries.append(
                {"split": path.stem, "run": seed, "sha256": file_sha256(target), **_totals(replies)}
            )
    write_manifest(manifest, [{"split": None, "pinned": model.pinned, **about}, *entries])
    for name, count in sum((Counter(entry["usage"]) for entry in entries), Counter[str]()).items():
        print(f"{name}: {count:,}")
    if timed:
        write_document(timings, overall := latency(timed))
        print("latency:", ", ".join(f"{name} {value:.2f} s" for name, value in overall.items()))


def _load(given: Record, connection: Path) -> tuple[Any, Record]:
    """The model, and what the manifest says of it."""
    decoding, is_generated = Decoding(**given["decoding"]), given["method"] == "generate"
    if server := given.get("server"):
        link = Connection(**read_document(connection))
        served = ServedModel(**server, decoding=decoding, connection=link, body=given["body"])
        chat = is_generated if given["chat"] is None else given["chat"]
        return served, {"server": server | {"digest": served.digest}, "chat": chat}
    from klueflow.llm.local_model import LocalModel

    source, how = (
        given["checkpoint"],
        (given[key] for key in ("threads", "precision", "batch_size", "max_context")),
    )
    model = LocalModel(source["source"], source["revision"], decoding, *how)
    model.identity, template = model.lasting_identity, model.tokenizer.chat_template
    chat = bool(is_generated and template) if given["chat"] is None else given["chat"]
    about = {
        "environment": model.runtime.describe(),
        "chat": chat,
        "chat_template": template if chat else None,
    }
    return model, model.files.described | about


def _stored(asked: Record, reply: Record, key: str) -> Record:
    thinking, text = split_thinking(reply.get("output", ""))
    reasoning = "\n".join(filter(None, [reply.get("reasoning"), thinking]))
    return {
        "reply": text if "output" in reply else None,
        **{name: reply[name] for name in KEPT if name in reply},
        **({"reasoning": reasoning} if reasoning else {}),
        **(
            {"options": [[name, len(own)] for name, own in asked["options"]]}
            if "options" in asked
            else {}
        ),
        "key": key,
    }


def _records(lines: list[Record], stored: Iterator[Record]) -> Iterator[Record]:
    for line in lines:
        record = {"id": line["id"]} | next(stored)
        yield record | (
            {"order": line["order"], "as_given": next(stored)} if "order" in line else {}
        )


def _totals(replies: list[Record]) -> Record:
    answered = [reply for reply in replies if reply.get("finish_reason") != TOO_LONG]
    return {
        "usage": dict(sum((Counter(reply.get("usage", {})) for reply in answered), Counter[str]())),
        "too_long": len(replies) - len(answered),
        "served_models": sorted(
            {reply["served_model"] for reply in replies if "served_model" in reply}
        ),
    }


def _take_over(earlier: Path, journal: Path) -> None:
    """The engine sets aside a stale output, which in a clone is all there is of earlier replies."""
    known, found = recalled(journal), {}
    for record in (
        record for path in earlier.rglob("*.jsonl") for record in read_stored_lines(path)
    ):
        for own in filter(None, (record, record.get("as_given"))):
            if own["key"] not in known and own.get("finish_reason") != TOO_LONG:
                text = {} if own["reply"] is None else {"output": own["reply"]}
                found[own["key"]] = text | {k: own[k] for k in (*KEPT, "reasoning") if k in own}
    remember(journal, found)
    shutil.rmtree(earlier, ignore_errors=True)
