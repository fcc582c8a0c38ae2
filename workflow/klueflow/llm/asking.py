"""Asks a model every prompt. A journal keeps each reply, so that a stopped run carries on."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles
from threading import Event, Lock
from typing import Protocol

from tqdm import tqdm

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record, value_sha256


class Model(Protocol):
    # All that decides a reply, besides the prompt.
    identity: Record
    # "yes", "declared" or "no".
    pinned: str
    concurrency: int

    def reply(self, prompt: str) -> Record:
        """With `output` and `finish_reason`, and `seconds` if it times itself."""


def ask_all(
    model: Model, ids: Sequence[str], prompts: Sequence[str], journal: Path
) -> list[Record]:
    """The replies in order. The caller removes the journal once they are stored."""
    identity = value_sha256(model.identity)
    keys = [value_sha256([identity, prompt]) for prompt in prompts]
    replies, writing, stopping = _recalled(journal), Lock(), Event()
    waiting = {k: (i, p) for k, i, p in zip(keys, ids, prompts, strict=True) if k not in replies}

    def ask(key: str) -> None:
        if stopping.is_set():
            return
        (name, prompt), start = waiting[key], time.perf_counter()
        try:
            reply = model.reply(prompt)
        except KlueflowError as error:
            stopping.set()
            raise type(error)(
                f"note {name}: {error}. Replies so far are kept; run again to carry on."
            ) from None
        reply["seconds"] = round(reply.get("seconds", time.perf_counter() - start), 4)
        with writing, journal.open("a", encoding="ascii") as stream:
            # The newline goes first, to end a line that a kill tore.
            stream.write("\n" + json.dumps([key, reply]))
            replies[key] = reply

    journal.parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(model.concurrency) as pool:
        try:
            done = as_completed([pool.submit(ask, key) for key in waiting])
            for job in tqdm(done, "extract", len(waiting), unit=" notes", delay=15, mininterval=15):
                job.result()
        finally:
            stopping.set()
    return [
        {"id": name, **replies[key], "pinned": model.pinned}
        for name, key in zip(ids, keys, strict=True)
    ]


def _recalled(journal: Path) -> dict[str, Record]:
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
