"""Reasoning that a server leaves in a reply's text."""

import re

OPENING, CLOSING = (
    re.compile(rf"(?i:<{s}(?:think|thinking|thought|reasoning)>)|\[{s}THINK\]") for s in ("", "/")
)


def split_thinking(text: str) -> tuple[str, str]:
    """The reasoning, and the rest. A chat template may have opened it, or a limit cut it off."""
    *thoughts, rest = CLOSING.split(text)
    rest, *unfinished = OPENING.split(rest)
    return OPENING.sub("", "\n".join(thoughts + unfinished)).strip(), rest
