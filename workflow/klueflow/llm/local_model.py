"""A chat model that `transformers` runs in this process."""

from dataclasses import asdict
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from klueflow.base.errors import InputError
from klueflow.base.files import Record, value_sha256
from klueflow.llm.decoding import Decoding
from klueflow.pretrained.in_place import ModelFiles
from klueflow.pretrained.runtime import Runtime


class LocalModel:
    """One note at a time, so that a reply never depends on its batch."""

    pinned, concurrency = "yes", 1

    def __init__(
        self, source: str, revision: str | None, decoding: Decoding, threads: int | None = None
    ) -> None:
        self.files, self.decoding = ModelFiles.find(source, revision, chat=True), decoding
        self.threads = threads or torch.get_num_threads()
        self.runtime = Runtime.start(
            {"threads": self.threads, "precision": "fp32", "micro_batch_tokens": 0}
        )
        self.identity = {"model": self.files.name, "threads": self.threads, **asdict(decoding)}
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                self.files.folder, trust_remote_code=False
            )
            if not self.tokenizer.chat_template:
                raise ValueError("its tokenizer has no chat template")
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self.files.folder,
                dtype="auto" if self.runtime.device.type == "cuda" else torch.float32,
                trust_remote_code=False,
                output_loading_info=True,
            )
            self.model, report = loaded
            if report["missing_keys"]:
                raise ValueError(f"it lacks weights for {min(report['missing_keys'])}")
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{source} does not load as a chat model: {error}") from None
        self.model.to(self.runtime.device).eval()

    def reply(self, prompt: str) -> Record:
        decoding, messages = self.decoding, [{"role": "user", "content": prompt}]
        inputs = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        ).to(self.runtime.device)
        length = inputs["input_ids"].shape[1]
        if length >= (context := getattr(self.model.config, "max_position_embeddings", 2**31)):
            raise InputError(f"the prompt has {length} tokens, and the model takes {context}")
        # From the prompt, so that a resumed run samples as an unbroken one does.
        torch.manual_seed(int(value_sha256([decoding.seed, prompt])[:15], 16))
        torch.set_num_threads(self.threads)
        sampling = {"temperature": decoding.temperature, "top_p": decoding.top_p, "top_k": 0}
        tokens = self.model.generate(
            **inputs,
            max_new_tokens=min(decoding.max_tokens, context - length),
            do_sample=decoding.temperature > 0,
            **(sampling if decoding.temperature else {}),
        )[0, length:].tolist()
        ends = self.model.generation_config.eos_token_id
        return {
            "output": self.tokenizer.decode(tokens, skip_special_tokens=True),
            "finish_reason": "stop"
            if tokens[-1] in (ends if isinstance(ends, list) else [ends])
            else "length",
        }
