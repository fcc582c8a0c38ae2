"""Generates for a batch of prompts, after the start that they share."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers import StoppingCriteria, StoppingCriteriaList

from klueflow.llm.decoding import Decoding
from klueflow.llm.prefix import SharedPrefix


class Ending(StoppingCriteria):
    """Ends each reply at a text, and notes how many tokens it had."""

    def __init__(self, tokenizer: Any, start: int, stop: str | None, ends: list[int]) -> None:
        self.tokenizer, self.start, self.stop, self.ends = tokenizer, start, stop, ends
        self.lengths: dict[int, int] = {}

    def __call__(self, input_ids: Any, scores: Any, **options: Any) -> Any:
        for row, tokens in enumerate(input_ids[:, self.start :].tolist()):
            if row not in self.lengths and (
                tokens[-1] in self.ends or (self.stop and self.stop in self.text(tokens).lstrip())
            ):
                self.lengths[row] = len(tokens)
        done = [row in self.lengths for row in range(len(input_ids))]
        return torch.tensor(done, device=input_ids.device)

    def text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))


def generate(
    model: Any,
    tokenizer: Any,
    prompts: list[list[int]],
    decoding: Decoding,
    limit: int,
    prefix: SharedPrefix | None,
    stop: str | None,
) -> Iterator[tuple[str, str, int]]:
    """Each reply's text, why it ended, and its number of tokens."""
    skipped, width = prefix.settle(prompts) if prefix else 0, max(map(len, prompts))
    # Padding follows the prefix. It repeats a token of the prompt, which a penalty counts anyway.
    rows = [own[:skipped] + own[-1:] * (width - len(own)) + own[skipped:] for own in prompts]
    masks = [
        [1] * skipped + [0] * (width - len(own)) + [1] * (len(own) - skipped) for own in prompts
    ]
    ends = model.generation_config.eos_token_id
    ending = Ending(tokenizer, width, stop, ends if isinstance(ends, list) else [ends])
    sampling = {"temperature": decoding.temperature, "top_p": decoding.top_p, "top_k": 0}
    made = model.generate(
        input_ids=torch.tensor(rows, device=model.device),
        attention_mask=torch.tensor(masks, device=model.device),
        max_new_tokens=limit,
        do_sample=decoding.temperature > 0,
        stopping_criteria=StoppingCriteriaList([ending]),
        **(sampling if decoding.temperature else {}),
        **({"cache": prefix.cache(len(prompts))} if prefix and skipped else {}),
    )
    for row, tokens in enumerate(made[:, width:].tolist()):
        text = ending.text(tokens := tokens[: ending.lengths.get(row)])
        if stop:
            text = text.lstrip().partition(stop)[0]
        yield text, "stop" if row in ending.lengths else "length", len(tokens)
