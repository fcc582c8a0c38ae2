"""The triples in a model's raw text. In doubt it gives None, since [] counts as an abstention."""

import json
import re
from typing import Any

from klueflow.base.files import Record
from klueflow.base.hangul import compose_hangul
from klueflow.tasks.facts.triples import Triple, as_triple

FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
REASONING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
FENCE = "```"
# Not every bracket: prose has [1] and [참고].
JSON_START = re.compile(r"""\[\s*(?:[\[\]{("']|\Z)|\{\s*(?:["'}]|\Z)""")
LINE_END = re.compile(r"[ \t\r.`*]*(?:\n|\Z)")
WRAPPERS = ("triples", "triplets", "facts", "relations", "result", "results", "트리플", "사실")
# Numbers keep the digits that the model wrote.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)


def triples_of(answer: Record) -> list[Triple] | None:
    if answer.get("finish_reason", "stop").lower() not in FINISHED:
        return None
    return answer["triples"] if "triples" in answer else parse_output(answer["output"])


def parse_output(text: str) -> list[Triple] | None:
    if tags := list(REASONING.finditer(text)):
        if not tags[-1][1]:
            return None
        text = text[tags[-1].end() :]
    parts = text.split(FENCE)
    if len(parts) % 2 == 0:
        return None
    values = _json_values("\n".join(parts[1::2] or parts))
    if not values:
        return None
    singles = [triple for value in values if (triple := as_triple(value))]
    if len(singles) == len(values):
        return singles
    first, *others = map(_triple_list, values)
    return first if all(other == first for other in others) else None


def _json_values(text: str) -> list[Any] | None:
    """None if one is broken: the whole lists inside a cut one are not the answer."""
    values, place = [], 0
    while start := JSON_START.search(text, place):
        try:
            value, place = DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return None
        # "I would answer [] if ..." only mentions the empty list.
        if _triple_list(value) != [] or LINE_END.match(text, place):
            values.append(value)
    return values


def _triple_list(value: Any) -> list[Triple] | None:
    if isinstance(value, dict):
        inside = [part for key, part in value.items() if compose_hangul(key).lower() in WRAPPERS]
        value = inside[0] if len(inside) == 1 else None
    if not isinstance(value, list):
        return None
    triples = [triple for item in value if (triple := as_triple(item))]
    return triples if len(triples) == len(value) else None
