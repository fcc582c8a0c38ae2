"""What a language model was asked and what it replied, as text for people."""

from collections import defaultdict
from os.path import commonprefix

from klueflow.base.files import Record, read_document, read_stored_lines
from klueflow.record.task_evaluation import Locate
from klueflow.systems.llm.evaluation import LlmEvaluation
from klueflow.systems.llm.requests import request_of

REASONING_SHOWN = 2000


def prompt_text(context: Record, line: Record, chat: bool) -> str:
    request = request_of(context, line, chat)
    turns = (f"[{turn['role']}] {turn['content']}" for turn in request.messages or ())
    candidates = (f"[candidate]{text}" for text in request.candidates)
    return "\n".join([*filter(None, [request.text]), *turns, *candidates])


def exchanges(evaluation: LlmEvaluation, split: str, locate: Locate) -> Record:
    """With the first seed. A prompt is the key of an opening that rows share, and its own rest."""
    run, chat = evaluation.runs[0], evaluation.manifest("ask")["chat"]
    contexts = read_document(locate(evaluation.prompt_file("contexts.json")))
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for line in read_stored_lines(locate(evaluation.prompt_file(f"{run.seed}/{split}.jsonl"))):
        texts[line["context"]][line["id"]] = prompt_text(contexts[line["context"]], line, chat)
    openings = {key: commonprefix([*own.values()]) for key, own in texts.items()}  # noqa: RUF071
    replies = read_stored_lines(locate(evaluation.reply_file(run, split)))
    return {
        "openings": openings,
        "prompts": {
            name: [key, text.removeprefix(openings[key])]
            for key, own in texts.items()
            for name, text in own.items()
        },
        "replies": {record["id"]: _reply_text(record) for record in replies},
    }


def _reply_text(record: Record) -> str:
    lines = [record["reply"] or ""]
    if values := record.get("log_likelihoods"):
        options = zip(record["options"], values, strict=True)
        lines.append("log-likelihoods: " + ", ".join(f"{key} {x:.2f}" for (key, _), x in options))
    if reasoning := record.get("reasoning"):
        cut = "…" * (len(reasoning) > REASONING_SHOWN)
        lines.append(f"[reasoning] {reasoning[:REASONING_SHOWN]}{cut}")
    if record.get("finish_reason") not in (None, "stop"):
        lines.append(f"[ended by {record['finish_reason']}]")
    if "order" in record:
        lines.append("[its letters are those of the prompt's shuffled options]")
    return "\n".join(filter(None, lines))
