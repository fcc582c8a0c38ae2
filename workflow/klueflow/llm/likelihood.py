"""The log-likelihood of continuations, with no token computed twice.

After the shared prefix, the prompts and their candidates form a tree of tokens. It is laid out in
one row, with a mask that lets each token see only its own ancestors.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from klueflow.llm.prefix import SharedPrefix

# Tokens in one pass. Attention between its branches is wasted work, which a GPU does not mind.
PASS_TOKENS = {"cpu": 384, "cuda": 4096}
# Between the tree and separate passes, in the probe: by the model's precision.
TOLERANCES = {torch.float32: 1e-2}


class Question(NamedTuple):
    prompt: list[int]
    candidates: list[list[int]]

    @property
    def longest(self) -> int:
        return len(self.prompt) + max(map(len, self.candidates))


def separately(model: Any, question: Question) -> list[float]:
    """One pass for each candidate, which any causal model can do."""
    found = []
    for candidate in question.candidates:
        tokens = torch.tensor([question.prompt + candidate[:-1]], device=model.device)
        logits = model(input_ids=tokens).logits[0, -len(candidate) :]
        found.append(float(logits.float().log_softmax(-1)[range(len(candidate)), candidate].sum()))
    return found


def together(prefix: SharedPrefix, questions: Sequence[Question]) -> list[list[float]]:
    skipped = prefix.settle([question.prompt for question in questions])
    limit = PASS_TOKENS.get(prefix.model.device.type, PASS_TOKENS["cpu"])
    return [own for tree in _trees(questions, skipped, limit) for own in tree.scores(prefix)]


def _trees(questions: Sequence[Question], skipped: int, limit: int) -> Iterator["Tree"]:
    tree = Tree(skipped)
    for question in questions:
        size = len(question.prompt) - skipped + sum(len(own) - 1 for own in question.candidates)
        if tree.tokens and len(tree.tokens) + size > limit:
            yield tree
            tree = Tree(skipped)
        tree.add(question)
    yield tree


class Tree:
    ROOT = -1

    def __init__(self, skipped: int) -> None:
        self.skipped = skipped
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self._nodes: dict[tuple[int, int], int] = {}
        # For each question and candidate: the nodes that predict its tokens, and those tokens.
        self._wanted: list[list[tuple[list[int], list[int]]]] = []

    def _path(self, node: int, tokens: list[int]) -> list[int]:
        path = [node]
        for token in tokens:
            if (path[-1], token) not in self._nodes:
                self._nodes[path[-1], token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(path[-1])
            path.append(self._nodes[path[-1], token])
        return path

    def add(self, question: Question) -> None:
        end = self._path(self.ROOT, question.prompt[self.skipped :])[-1]
        self._wanted.append([(self._path(end, own[:-1]), own) for own in question.candidates])

    def scores(self, prefix: SharedPrefix) -> list[list[float]]:
        model, size = prefix.model, len(self.tokens)
        sees = np.zeros((size, size), bool)
        for node, parent in enumerate(self.parents):
            if parent != self.ROOT:
                sees[node] = sees[parent]
            sees[node, node] = True
        mask = None
        # One bare chain is what the model's own, quicker mask is for.
        if self.skipped or not sees[-1].all():
            mask = torch.zeros(1, 1, size, self.skipped + size, dtype=model.dtype)
            mask[..., self.skipped :].masked_fill_(
                torch.from_numpy(~sees), torch.finfo(model.dtype).min
            )
        read = sorted({node for own in self._wanted for nodes, _ in own for node in nodes})
        logits = model(
            input_ids=torch.tensor([self.tokens], device=model.device),
            position_ids=torch.from_numpy(sees.sum(1) + self.skipped - 1)[None].to(model.device),
            attention_mask=None if mask is None else mask.to(model.device),
            cache=prefix.cache(),
            logits_to_keep=torch.tensor(read, device=model.device),
        ).logits[0]
        table, row_of = logits.float().log_softmax(-1), {node: row for row, node in enumerate(read)}
        return [
            [float(table[[row_of[node] for node in nodes], tokens].sum()) for nodes, tokens in own]
            for own in self._wanted
        ]


def sharing_limit(model: Any) -> int:
    """The longest sequence for which a tree and a kept prefix give what separate passes do."""
    config = model.config.get_text_config()
    rope = str(getattr(config, "rope_parameters", ""))
    if "dynamic" in rope or "longrope" in rope:
        # A position's angle then depends on the length of the whole.
        return 0
    start = list(range(5, 45))
    probe = [Question([*start, n, n + 1], [[7, 8, 9], [7, 3], [4]]) for n in (11, 21)]
    try:
        found, expected = (
            together(SharedPrefix(model), probe),
            [separately(model, q) for q in probe],
        )
    # Recurrent layers, ALiBi and the like refuse such a mask or cache, each in its own way.
    except (AttributeError, TypeError, ValueError, RuntimeError, LookupError, AssertionError):
        return 0
    if not np.allclose(found, expected, rtol=0, atol=TOLERANCES.get(model.dtype, 0.5)):
        return 0
    windows = (
        getattr(config, name, None)
        for name in ("sliding_window", "attention_chunk_size", "window_size")
    )
    return min(filter(None, windows), default=2**31)
