"""What Ollama says only through its own API: a model's digest, and what befalls a prompt."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from klueflow.base.files import Record
from klueflow.llm.request import Request

# It gives the JSON of a GET, or with a body that of a POST. None if there is none.
Call = Callable[[str, Record | None], Any]
# The least that a model is loaded with.
SMALLEST_CONTEXT = 2048
# What a chat template may add to each message.
TEMPLATE_TOKENS = 64


class Ollama:
    def __init__(self, call: Call, name: str, digest: str) -> None:
        self.call, self.name, self.digest = call, name, digest

    @classmethod
    def serving(cls, call: Call, model: str) -> "Ollama | None":
        """None for any other server."""
        with suppress(LookupError, TypeError, AttributeError):
            if own := _entry(call("/api/tags", None), model):
                return cls(call, model, f"sha256:{own['digest'].removeprefix('sha256:')}")
        return None

    @cached_property
    def wraps_text(self) -> bool:
        """Its /v1/completions puts even plain text into the model's template."""
        shown = self.call("/api/show", {"model": self.name})
        template = shown.get("template") if isinstance(shown, dict) else None
        return "".join(str(template or "").split()) not in ("", "{{.Prompt}}")

    def would_cut(self, request: Request) -> bool:
        """Its OpenAI endpoint drops the shots, and then tokens, without a word."""
        most = request.size + TEMPLATE_TOKENS * len(request.messages or [None])
        if most < SMALLEST_CONTEXT:
            return False
        with suppress(LookupError, TypeError, AttributeError):
            if most < _entry(self.call("/api/ps", None), self.name)["context_length"]:
                return False
        trial = {
            "model": self.name,
            "stream": False,
            "truncate": False,
            "options": {"num_predict": 1},
        }
        # What this computes stays in its cache for the real request.
        found = (
            self.call("/api/chat", trial | {"messages": request.messages})
            if request.messages
            else self.call("/api/generate", trial | {"prompt": request.text})
        )
        return isinstance(found, dict) and "context" in str(found.get("error", ""))


def _entry(listing: Any, model: str) -> Any:
    names = (model, f"{model}:latest")
    return next(
        (own for own in listing["models"] if own.get("name") in names and own["digest"]), None
    )
