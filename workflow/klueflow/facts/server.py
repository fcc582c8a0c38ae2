"""A model behind an OpenAI-compatible chat endpoint."""

import os
import time
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from klueflow.errors import InputError, KlueflowError
from klueflow.facts.prompts import Decoding
from klueflow.facts.triples import whole_text
from klueflow.files import Record

LONGEST_WAIT = 60
SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class Connection:
    """None of this changes a reply, so none is hashed."""

    concurrency: int = 4
    timeout: float = 120.0
    retries: int = 4
    # No key is sent unless its variable is named, so that none reaches the wrong server.
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.concurrency <= 256 and 0 < self.timeout < 1e6 and self.retries >= 0):
            raise InputError(
                "concurrency must be 1 to 256, timeout above 0, and retries at least 0"
            )
        if (name := self.api_key_env) and not (name.isidentifier() and name.isupper()):
            raise InputError("api_key_env is the NAME of an environment variable, and not the key")


def check_url(url: str) -> None:
    """The messages leave the address out, since it may hold a key."""
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise InputError("the server's address must look like http://localhost:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("the server's address is stored, so it takes no password, ? or #")


class _PassingError(KlueflowError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.wait = int(retry_after) if retry_after.isdecimal() else 0


class ServedModel:
    def __init__(
        self, url: str, model: str, digest: str | None, decoding: Decoding, connection: Connection
    ) -> None:
        check_url(url)
        self.url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.request = {"model": model, **asdict(decoding)}
        self.identity = {"url": self.url, "digest": digest, **self.request}
        self.pinned = "declared" if digest else "no"
        self.connection, self.concurrency = connection, connection.concurrency
        name = connection.api_key_env
        self._key = os.environ.get(name, "").strip() if name else ""
        if name and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise InputError(f"the environment variable {name} holds no API key")

    def reply(self, prompt: str) -> Record:
        from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

        def wait(state: Any) -> float:
            backoff = 0.5 * 2 ** min(state.attempt_number - 1, 10)
            return float(min(max(backoff, state.outcome.exception().wait), LONGEST_WAIT))

        tries = self.connection.retries + 1
        retrying = Retrying(
            stop=stop_after_attempt(tries),
            wait=wait,
            retry=retry_if_exception_type(_PassingError),
            reraise=True,
        )
        try:
            return retrying(self._post, prompt)
        except _PassingError as error:
            raise KlueflowError(f"{error} (try {tries} of {tries})") from None

    def _post(self, prompt: str) -> Record:
        import requests

        start = time.perf_counter()
        try:
            response = requests.post(
                self.url,
                json=self.request | {"messages": [{"role": "user", "content": prompt}]},
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=self.connection.timeout,
                allow_redirects=False,
            )
        except requests.Timeout:
            raise _PassingError(
                f"{self.url} was silent for {self.connection.timeout:g} s"
            ) from None
        except requests.RequestException as error:
            raise _PassingError(f"no reply from {self.url} ({type(error).__name__})") from None
        body = self._without_key(response.content.decode(errors="replace"))
        problem = f"{self.url} answered {response.status_code}: {body[:SHOWN_CHARACTERS]!r}"
        if response.status_code in (408, 429) or response.status_code >= 500:
            raise _PassingError(problem, response.headers.get("Retry-After", ""))
        if response.status_code != 200:
            raise KlueflowError(problem)
        try:
            return self._read(response.json()) | {"seconds": time.perf_counter() - start}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _PassingError(f"{problem}, which is not a chat completion") from None

    def _read(self, completion: Record) -> Record:
        message = (choice := completion["choices"][0])["message"]
        given = {
            "finish_reason": choice.get("finish_reason"),
            "reasoning": message.get("reasoning_content") or message.get("reasoning"),
            "served_model": completion.get("model"),
        }
        texts = {"output": message.get("content") or ""} | {k: v for k, v in given.items() if v}
        return {key: self._without_key(whole_text(text)) for key, text in texts.items()}

    def _without_key(self, text: str) -> str:
        # Local servers take a placeholder such as "x" or "EMPTY", which replies may well hold.
        return text.replace(self._key, "[API key]") if len(self._key) >= 8 else text
