"""Runs a language model over a file of notes, and stores its raw replies."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from klueflow.base.files import AnyPath, Record, value_sha256
from klueflow.base.whole_files import refuse_overwriting, replacing
from klueflow.llm.asking import Model, ask_all, latency
from klueflow.tasks.facts.klue_re import relations_of
from klueflow.tasks.facts.notes import read_notes
from klueflow.tasks.facts.prompts import DEFAULT_PROMPT, prompts_for


def extract_file(
    notes: AnyPath,
    output: AnyPath,
    load_model: Callable[[], Model],
    prompt: str = DEFAULT_PROMPT,
    relations: Sequence[str] = (),
    encoding: str = "utf-8",
) -> Record:
    """The model is loaded once the input has been checked. Notes need no triples here."""
    notes, output = Path(notes), Path(output)
    refuse_overwriting(output, notes)
    rows = read_notes(notes, encoding, labelled=False)
    relations = list(relations or relations_of(rows))
    prompts = prompts_for(prompt, relations, [note["text"] for note in rows])
    journal = output.with_name(f"{output.name}.partial")
    with replacing(output) as stream:
        model = load_model()
        replies = ask_all(model, [note["id"] for note in rows], prompts, journal)
        settings = model.identity | {"prompt_sha256": value_sha256([prompt, relations])}
        for reply in replies:
            stream.write(json.dumps(reply | {"settings": settings}, ensure_ascii=False) + "\n")
    journal.unlink()
    return {
        "n": len(rows),
        "settings": settings,
        "pinned": model.pinned,
        "seconds": latency(replies),
    }
