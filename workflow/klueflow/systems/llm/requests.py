"""From a stored prompt to what a back end is sent: a conversation, or plain text."""

from klueflow.base.files import Record
from klueflow.llm.request import BLANK_LINE, Request


def request_of(
    context: Record, asked: Record, chat: bool, seed: int | None = None, group: str = ""
) -> Request:
    texts = [text for _, text in asked.get("options", ())]
    if not chat:
        shots = (f"{shot['question']} {shot['answer']}" for shot in context["shots"])
        parts = filter(None, [context["system"], context["instruction"], *shots, asked["question"]])
        return Request(
            None, BLANK_LINE.join(parts), tuple(f" {text}" for text in texts), seed, group
        )
    turns = [
        own
        for shot in context["shots"]
        for own in (("user", shot["question"]), ("assistant", shot["answer"]))
    ]
    (_, first), *rest = [*turns, ("user", asked["question"])]
    opening = BLANK_LINE.join(filter(None, [context["instruction"], first]))
    turns = [("system", context["system"])] * bool(context["system"]) + [("user", opening), *rest]
    return Request(
        [{"role": role, "content": text} for role, text in turns], None, tuple(texts), seed, group
    )
