"""Extractive question answering. transformers 5 has no pipeline for it, so this follows that of 4.

A span's score is the product of its start's and its end's probability within a window. The same
text in several windows adds up. An answer may end inside a word, as Korean ones do at a particle.
"""

from collections import Counter

import numpy as np
import torch

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.systems.classifier.models import Trained, shown

USUAL_WINDOW = 384


def best_spans(
    model: Trained, rows: list[Record], settings: Record, may_abstain: bool
) -> list[str]:
    window = model.max_length or min(model.tokenizer.model_max_length, USUAL_WINDOW)
    stride, answers = min(settings["stride"], window // 2), []
    for row in shown(rows, len(rows)):
        scores, texts, no_answer = Counter[str](), dict[str, str](), 1.0
        for offsets, starts, ends in _windows(model, row, window, stride):
            no_answer = min(no_answer, float(starts[0] * ends[0]))
            starts[0] = ends[0] = 0
            spans = np.tril(np.triu(np.outer(starts, ends)), settings["max_answer_length"] - 1)
            first, last = np.unravel_index(spans.argmax(), spans.shape)
            text = row["context"][offsets[first][0] : offsets[last][1]]
            scores[texts.setdefault(text.lower(), text)] += spans[first, last]
        ((text, score),) = scores.most_common(1)
        answers.append("" if may_abstain and no_answer > score else text)
    return answers


@torch.no_grad()
def _windows(
    model: Trained, row: Record, window: int, stride: int
) -> list[tuple[list[tuple[int, int]], np.ndarray, np.ndarray]]:
    """Each token's place in the passage, and the probabilities of the first token and of those."""
    tokenizer, found = model.tokenizer, []
    if len(tokenizer(row["question"], "")["input_ids"]) + 1 + stride >= window:
        raise InputError(
            f"{row['id']}: its question leaves no room in a window of {window} tokens. "
            "Raise max_length, or lower stride."
        )
    encoded = tokenizer(
        row["question"],
        row["context"],
        truncation="only_second",
        max_length=window,
        stride=stride,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    for number, offsets in enumerate(encoded["offset_mapping"]):
        inputs = {
            name: torch.tensor([encoded[name][number]], device=model.runtime.device)
            for name in tokenizer.model_input_names
        }
        output = model.network(**inputs)
        in_passage = [part == 1 for part in encoded.sequence_ids(number)]
        outside = ~torch.tensor([True, *in_passage[1:]])
        starts, ends = (
            logits[0].float().cpu().masked_fill(outside, -torch.inf).softmax(0).numpy()
            for logits in (output.start_logits, output.end_logits)
        )
        found.append((offsets, starts, ends))
    return found
