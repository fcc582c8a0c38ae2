"""A system's answers: triples, or a model's raw text."""

from collections.abc import Sequence

from klueflow.base.errors import InputError, name_some
from klueflow.base.files import Record
from klueflow.base.hangul import whole_text
from klueflow.tasks.facts.lines import Source, identified, source_name
from klueflow.tasks.facts.triples import checked_triples


def read_answers(source: Source, ids: Sequence[str], encoding: str = "utf-8") -> list[Record]:
    """In the order of the ids. A note without a line is refused, as it is no abstention."""
    lines = {
        name: {"id": name} | _answer(line, where)
        for where, name, line in identified(source, encoding, "the predictions")
    }
    missing, unknown = [name for name in ids if name not in lines], sorted(lines.keys() - set(ids))
    faults = [f"lacks {len(missing)} notes: {name_some(missing, 5)}"] if missing else []
    faults += [f"has {len(unknown)} unknown ids: {name_some(unknown, 5)}"] if unknown else []
    if faults:
        raise InputError(f"{source_name(source, 'the predictions')} {', and '.join(faults)}")
    return [lines[name] for name in ids]


def _answer(line: Record, where: str) -> Record:
    triples, output = line.get("triples"), line.get("output")
    if not line.keys() & {"triples", "output"}:
        raise InputError(f"{where}: has neither triples nor output")
    if triples is not None and output is not None:
        # Another parser may have turned a broken output into [], which reads as an abstention.
        raise InputError(f"{where}: has both triples and output. Keep the one to score.")
    if not isinstance(output, str | None):
        raise InputError(f"{where}: output is not text. Name a parsed answer triples.")
    kept = {key: str(line[key]) for key in ("finish_reason", "pinned") if line.get(key)}
    if triples is not None:
        return {"triples": checked_triples(triples, where), **kept}
    return {"output": whole_text(output or ""), **kept}
