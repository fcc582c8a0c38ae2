"""What a back end is asked. It knows nothing of tasks."""

from dataclasses import dataclass, field

# The `finish_reason` of a request that was not answered, since it does not fit the context.
TOO_LONG = "too_long"
# What ends a reply that continues plain text, as it parts the shots.
BLANK_LINE = "\n\n"


@dataclass(frozen=True)
class Request:
    # A conversation, or else text to be continued.
    messages: list[dict[str, str]] | None = None
    text: str | None = None
    # With these, nothing is generated, and the reply has their `log_likelihoods`.
    candidates: tuple[str, ...] = ()
    # For sampling, in place of the model's own.
    seed: int | None = None
    # Equal for requests that start alike, such as those with the same shots.
    group: str = field(default="", compare=False)

    @classmethod
    def of(cls, prompt: "str | Request") -> "Request":
        return cls([{"role": "user", "content": prompt}]) if isinstance(prompt, str) else prompt

    @property
    def content(self) -> list[object]:
        """All that decides its reply."""
        return [self.messages, self.text, self.candidates, self.seed]

    @property
    def size(self) -> int:
        """In bytes, which no tokenizer has more tokens than."""
        texts = [self.text or "", *(message["content"] for message in self.messages or ())]
        return len("".join([*texts, *self.candidates]).encode(errors="replace"))
