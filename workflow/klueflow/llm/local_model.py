"""A language model that `transformers` runs in this process."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from klueflow.base.errors import InputError
from klueflow.base.files import Record, file_sha256, value_sha256
from klueflow.llm import likelihood
from klueflow.llm.decoding import Decoding
from klueflow.llm.generation import generate
from klueflow.llm.likelihood import Question
from klueflow.llm.prefix import SharedPrefix
from klueflow.llm.request import BLANK_LINE, TOO_LONG, Request
from klueflow.pretrained.in_place import ModelFiles
from klueflow.pretrained.onednn import use_onednn
from klueflow.pretrained.runtime import DTYPES, Runtime

# The code that makes its replies.
CODE = ("local_model.py", "likelihood.py", "generation.py", "prefix.py")
# Beyond this, a log-likelihood depends on what else was in its batch.
DECIMALS = 4


class LocalModel:
    pinned, concurrency = "yes", 1

    def __init__(
        self,
        source: str,
        revision: str | None,
        decoding: Decoding,
        threads: int | None = None,
        precision: str | None = None,
        batch_size: int = 16,
        max_context: int | None = None,
    ) -> None:
        """Without `precision`: fp32 on the CPU, and on a GPU what the weights are stored in."""
        self.files, self.decoding = ModelFiles.find(source, revision, chat=True), decoding
        self.threads, self.batch_size = threads or torch.get_num_threads(), batch_size
        self.runtime = Runtime.start(
            {"threads": self.threads, "precision": precision or "fp32", "micro_batch_tokens": 0}
        )
        if (precision, self.runtime.precision) == ("auto", "fp16"):
            # Many language models were trained in bf16, and overflow in fp16.
            self.runtime = replace(self.runtime, precision="fp32")
        self.identity = {"model": self.files.name, "threads": self.threads, **asdict(decoding)}
        dtype: Any = DTYPES[self.runtime.precision]
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                self.files.folder, trust_remote_code=False
            )
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self.files.folder,
                dtype="auto" if self.runtime.device.type != "cpu" and not precision else dtype,
                trust_remote_code=False,
                output_loading_info=True,
            )
            self.model, report = loaded
            if report["missing_keys"]:
                raise ValueError(f"it lacks weights for {min(report['missing_keys'])}")
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{source} does not load as a language model: {error}") from None
        self.model.to(self.runtime.device).eval()
        if self.model.dtype == torch.float32:
            use_onednn(self.model)
        own = getattr(self.model.config.get_text_config(), "max_position_embeddings", 2**31)
        self.context: int = min(own, max_context or own)
        self._prefix = SharedPrefix(self.model)

    @property
    def lasting_identity(self) -> Record:
        """For replies that are kept from run to run, and so over upgrades and on other devices."""
        code = [file_sha256(Path(__file__).with_name(name)) for name in CODE]
        own = {key: value for key, value in self.identity.items() if key != "threads"}
        return (
            own
            | self.runtime.describe()
            | {"code": code, "dtype": str(self.model.dtype), "context": self.context}
        )

    @cached_property
    def _sharing_limit(self) -> int:
        return likelihood.sharing_limit(self.model)

    def reply(self, prompt: str | Request) -> Record:
        """By itself, so that it depends on no batch."""
        (reply,) = self.answer([Request.of(prompt)])
        if reply["finish_reason"] == TOO_LONG:
            length = reply["usage"]["prompt_tokens"]
            raise InputError(f"the prompt has {length} tokens, and the model takes {self.context}")
        return {key: reply[key] for key in ("output", "finish_reason")}

    @torch.inference_mode()
    def answer(self, requests: list[Request]) -> list[Record]:
        """They are of one method, and either all conversations or all plain text."""
        torch.set_num_threads(self.threads)
        try:
            return (self._likelihoods if requests[0].candidates else self._generated)(requests)
        except torch.OutOfMemoryError:
            raise InputError(f"{self.runtime.device} ran out of memory. Lower batch_size") from None

    def _text(self, request: Request) -> str:
        if request.text is not None:
            return request.text
        if not self.tokenizer.chat_template:
            raise InputError(f"{self.files.source} has no chat template. Set `chat: false`")
        try:
            how = {"add_generation_prompt": True, "tokenize": False}
            return str(self.tokenizer.apply_chat_template(request.messages, **how))
        except TemplateError as error:
            raise InputError(f"the model's chat template refuses the prompt: {error}") from None

    def _tokens(self, request: Request, texts: list[str]) -> list[list[int]]:
        """A chat template writes its own special tokens."""
        return list(self.tokenizer(texts, add_special_tokens=request.text is not None)["input_ids"])

    def _question(self, request: Request) -> Question:
        """A candidate's tokens are those that it has after the prompt. Spaces between go to it."""
        text = self._text(request)
        start = text if request.messages else text.rstrip()
        prompt, *wholes = self._tokens(
            request, [start, *(text + own for own in request.candidates)]
        )
        # A candidate can vanish into the prompt's last token.
        rest = (
            whole[len(prompt) :] or self.tokenizer(own, add_special_tokens=False)["input_ids"]
            for whole, own in zip(wholes, request.candidates, strict=True)
        )
        return Question(prompt, list(rest))

    def _likelihoods(self, requests: list[Request]) -> list[Record]:
        questions = list(map(self._question, requests))
        fitting = [n for n, own in enumerate(questions) if own.longest <= self.context + 1]
        shared = [n for n in fitting if questions[n].longest <= self._sharing_limit]
        scores = likelihood.together(self._prefix, [questions[n] for n in shared]) if shared else []
        found = dict(zip(shared, scores, strict=True))
        found |= {
            n: likelihood.separately(self.model, questions[n]) for n in fitting if n not in found
        }
        return [
            {"usage": _usage(own.longest, 0)}
            | (
                {"log_likelihoods": [round(v, DECIMALS) for v in found[n]]}
                if n in found
                else {"finish_reason": TOO_LONG}
            )
            for n, own in enumerate(questions)
        ]

    def _generated(self, requests: list[Request]) -> list[Record]:
        prompts = [self._tokens(own, [self._text(own)])[0] for own in requests]
        limit, found = self.decoding.max_tokens, dict[int, tuple[str, str, int]]()
        fitting = [n for n, own in enumerate(prompts) if len(own) < self.context]
        is_batched = len(fitting) > 1 and not self.decoding.temperature
        room = min(self.context, self._sharing_limit) if is_batched else 0
        shared = [n for n in fitting if len(prompts[n]) + limit <= room]
        for batch in filter(None, [shared, *([n] for n in fitting if n not in shared)]):
            first, own = requests[batch[0]], [prompts[n] for n in batch]
            # From the prompt, so that a resumed run samples as an unbroken one does.
            seed = self.decoding.seed if first.seed is None else first.seed
            last = first.messages[-1]["content"] if first.messages else first.text
            torch.manual_seed(int(value_sha256([seed, last])[:15], 16))
            replies = generate(
                self.model,
                self.tokenizer,
                own,
                self.decoding,
                min(limit, self.context - len(own[0])),
                self._prefix if batch is shared else None,
                None if first.messages else BLANK_LINE,
            )
            found |= dict(zip(batch, replies, strict=True))
        return [
            {"output": text, "finish_reason": why, "usage": _usage(len(own), count)}
            for n, own in enumerate(prompts)
            for text, why, count in [found.get(n, ("", TOO_LONG, 0))]
        ]


def _usage(prompt: int, reply: int) -> Record:
    return {"prompt_tokens": prompt, "completion_tokens": reply}
