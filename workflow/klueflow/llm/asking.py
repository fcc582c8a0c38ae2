"""Asks a model every prompt. A journal keeps each reply, so that a stopped run carries on."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from statistics import median, quantiles
from threading import Event, Lock
from typing import Protocol

from tqdm import tqdm

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record, value_sha256
from klueflow.llm.request import TOO_LONG, Request


class Model(Protocol):
    # All that decides a reply, besides the prompt.
    identity: Record
    # "yes", "declared" or "no".
    pinned: str
    concurrency: int

    def reply(self, prompt: str | Request) -> Record:
        """With `output` and `finish_reason`, and `seconds` if it times itself."""


def request_key(identity: Record, prompt: str | Request) -> str:
    return value_sha256(
        [value_sha256(identity), prompt if isinstance(prompt, str) else prompt.content]
    )


def ask_all(
    model: Model,
    ids: Sequence[str],
    prompts: Sequence[str | Request],
    journal: Path,
    unit: str = "note",
) -> list[Record]:
    """The replies in order. What the journal has, under this model's identity, is not asked again.

    A model may have `answer`, which takes a batch of `Request`s, and a `batch_size`.
    """
    keys = [request_key(model.identity, prompt) for prompt in prompts]
    replies, writing, stopping = recalled(journal), Lock(), Event()
    waiting = {k: (i, p) for k, i, p in zip(keys, ids, prompts, strict=True) if k not in replies}

    def ask(batch: list[str]) -> int:
        if stopping.is_set():
            return 0
        (name, first), start = waiting[batch[0]], time.perf_counter()
        try:
            answer = getattr(model, "answer", None)
            given = [waiting[key][1] for key in batch]
            found = [model.reply(first)] if isinstance(first, str) or not answer else answer(given)
        except KlueflowError as error:
            stopping.set()
            raise type(error)(
                f"{unit} {name}: {error}. Replies so far are kept; run again to carry on."
            ) from None
        seconds = (time.perf_counter() - start) / len(batch)
        for key, reply in zip(batch, found, strict=True):
            reply["seconds"] = round(reply.get("seconds", seconds), 4)
            replies[key] = reply
        with writing:
            # A larger context may take what was too long.
            remember(
                journal,
                {k: replies[k] for k in batch if replies[k].get("finish_reason") != TOO_LONG},
            )
        return len(batch)

    with ThreadPoolExecutor(model.concurrency) as pool:
        try:
            batches = _batches(waiting, getattr(model, "batch_size", 1))
            line = "asked {n}/{total}, {elapsed} gone, {remaining} left\n"
            with tqdm(total=len(waiting), delay=15, mininterval=15, bar_format=line) as bar:
                for job in as_completed([pool.submit(ask, batch) for batch in batches]):
                    bar.update(job.result())
        finally:
            stopping.set()
    return [
        {"id": name, **replies[key], "pinned": model.pinned}
        for name, key in zip(ids, keys, strict=True)
    ]


def _batches(waiting: Mapping[str, tuple[str, str | Request]], size: int) -> Iterator[list[str]]:
    """Requests that start alike go together, and among those, ones of a like length."""
    groups = defaultdict(list)
    for key, (_, prompt) in waiting.items():
        if isinstance(prompt, str):
            yield [key]
        else:
            groups[prompt.group].append((prompt.size if size > 1 else 0, key))
    for listed in groups.values():
        keys = [key for _, key in sorted(listed, key=itemgetter(0))]
        yield from (keys[start : start + size] for start in range(0, len(keys), size))


def remember(journal: Path, replies: Mapping[str, Record]) -> None:
    """In one write, since other jobs may share the journal."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("ab", buffering=0) as stream:
        # The newline goes first, to end a line that a kill tore.
        stream.write("".join("\n" + json.dumps(pair) for pair in replies.items()).encode())


def recalled(journal: Path) -> dict[str, Record]:
    replies = {}
    for line in journal.read_bytes().splitlines() if journal.exists() else ():
        with suppress(ValueError):
            key, reply = json.loads(line)
            replies[key] = reply
    return replies


def latency(replies: Sequence[Record]) -> dict[str, float]:
    """Seconds for one reply."""
    seconds = [reply["seconds"] for reply in replies]
    high = quantiles(seconds, n=20, method="inclusive")[-1] if seconds[1:] else seconds[0]
    return {"median": round(median(seconds), 4), "p95": round(high, 4), "max": max(seconds)}
