"""A reply's text without its reasoning, and the JSON in it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from klueflow.base.thinking import split_thinking

# The reasons quote nothing, since git holds their counts.
EMPTY, NO_ANSWER, TWO_ANSWERS = "the reply is empty", "no answer is stated", "two answers are given"
CUT, FILTERED = "the reply was cut before an answer", "the server filtered the reply"
ONLY_THINKING, NOT_OFFERED = "the reply is only reasoning", "the answer is not among those offered"
TOO_LONG = "the prompt does not fit the context"
BY_FINISH = {"length": CUT, "content_filter": FILTERED, "too_long": TOO_LONG}
ANSWER_KEYS = ("final_answer", "answer", "정답", "답", "label", "prediction", "choice", "score")
OPENING = re.compile(r"[\[{]")
# Enough for any reply that is not mere brackets.
MAX_TRIES = 200


class NoAnswerError(ValueError):
    """Its text is the reason."""


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None = None

    @classmethod
    def of(cls, raw: object, finish_reason: object = None) -> "Reply":
        given = (
            raw
            if isinstance(raw, str)
            else ""
            if raw is None
            else json.dumps(raw, ensure_ascii=False)
        )
        thinking, text = split_thinking(given)
        reply = cls(text, "length" if finish_reason == "max_tokens" else str(finish_reason))
        if not text.strip():
            raise reply.lacks(ONLY_THINKING if thinking else EMPTY)
        return reply

    @property
    def is_cut(self) -> bool:
        return self.finish_reason in BY_FINISH

    def lacks(self, reason: str = NO_ANSWER) -> NoAnswerError:
        return NoAnswerError(BY_FINISH.get(str(self.finish_reason), reason))

    def json_values(self) -> Iterator[Any]:
        """The lists and objects in it. In a cut reply, none from inside one that is unfinished."""
        decoder, start = json.JSONDecoder(strict=False), 0
        for _ in range(MAX_TRIES):
            if not (found := OPENING.search(self.text, start)):
                return
            try:
                value, start = decoder.raw_decode(self.text, found.start())
            except (ValueError, RecursionError):
                if self.is_cut:
                    return
                start = found.end()
            else:
                yield value

    def json_answer(self) -> str | None:
        """What the last object that has one holds under a key for the answer."""
        answer = None
        for value in (own for own in self.json_values() if isinstance(own, dict)):
            by_key = {key.casefold(): own for key, own in value.items()}
            keys = [key for key in ANSWER_KEYS if key in by_key] or [*by_key] * (len(by_key) == 1)
            if keys:
                own = by_key[keys[0]]
                answer = (
                    ", ".join(map(str, own))
                    if isinstance(own, list)
                    else ""
                    if own is None
                    else str(own)
                )
        return answer

    def json_objects(self) -> list[dict[str, Any]]:
        """The last list of objects, which may be all that another object holds."""
        inner = (
            next(iter(v.values())) if isinstance(v, dict) and len(v) == 1 else v
            for v in self.json_values()
        )
        lists = [v for v in inner if isinstance(v, list) and all(isinstance(x, dict) for x in v)]
        if not lists:
            raise self.lacks()
        return list(lists[-1])
