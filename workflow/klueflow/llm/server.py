"""A model behind an OpenAI-compatible chat endpoint."""

import os
import threading
import time
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from klueflow.base.errors import InputError, KlueflowError
from klueflow.base.files import Record
from klueflow.base.hangul import whole_text
from klueflow.llm.decoding import Decoding

ENDPOINT = "/chat/completions"
SENT_HEADERS = {
    *("host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"),
    # The client reads this one back.
    "x-stainless-raw-response",
}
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


class ServedModel:
    def __init__(
        self, url: str, model: str, digest: str | None, decoding: Decoding, connection: Connection
    ) -> None:
        import openai

        check_url(url)
        base = url.rstrip("/").removesuffix(ENDPOINT)
        self.url, self.request = base + ENDPOINT, {"model": model, **asdict(decoding)}
        self.identity = {"url": self.url, "digest": digest, **self.request}
        self.pinned = "declared" if digest else "no"
        self.connection, self.concurrency = connection, connection.concurrency
        name = connection.api_key_env
        self._key = os.environ.get(name, "").strip() if name else ""
        if name and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise InputError(f"the environment variable {name} holds no API key")
        self._client = openai.OpenAI(
            base_url=base,
            # It insists on a key. `_prepare` decides what is sent.
            api_key="none",
            timeout=connection.timeout,
            max_retries=connection.retries,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [self._prepare], "response": [self._require_completion]},
            ),
        )
        self._latest_try = threading.local()

    def _prepare(self, request: Any) -> None:
        """The client makes headers of OPENAI_* variables, which are meant for another server."""
        for name in {*request.headers} - SENT_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        self._latest_try.began = time.perf_counter()

    def _require_completion(self, response: Any) -> None:
        """A proxy's error page can come with status 200. The client retries this error."""
        import httpx2

        if response.is_success:
            response.read()
            try:
                self._read(response.json())
            except (ValueError, LookupError, TypeError, AttributeError):
                problem = f"{self._quoted(response)}, which is not a chat completion"
                raise httpx2.DecodingError(problem) from None

    def reply(self, prompt: str) -> Record:
        import openai

        messages: Any = [{"role": "user", "content": prompt}]
        create = self._client.chat.completions.with_raw_response.create
        try:
            response = create(messages=messages, **self.request).http_response
        except openai.APITimeoutError:
            problem = f"{self.url} was silent for {self.connection.timeout:g} s"
        except openai.APIConnectionError as error:
            problem = f"no reply from {self.url}: {self._without_key(str(error.__cause__))}"
        except openai.APIStatusError as error:
            problem = self._quoted(error.response)
        else:
            seconds = time.perf_counter() - self._latest_try.began
            return self._read(response.json()) | {"seconds": seconds}
        raise KlueflowError(problem)

    def _quoted(self, response: Any) -> str:
        body = self._without_key(response.text)[:SHOWN_CHARACTERS]
        return f"{self.url} answered {response.status_code}: {body!r}"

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
