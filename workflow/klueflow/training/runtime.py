"""The device, threads and precision that a job runs with."""

import os
from dataclasses import dataclass
from importlib.metadata import version

import torch

from klueflow.files import Record

RECORDED_LIBRARIES = ("torch", "transformers", "tokenizers", "numpy")


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    micro_batch_tokens: int

    @classmethod
    def start(cls, settings: Record) -> "Runtime":
        torch.set_num_threads(settings["threads"])
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if device.type == "cuda":
            # cuBLAS repeats its results only with a fixed workspace.
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True, warn_only=True)
        return cls(device, settings["precision"], settings["micro_batch_tokens"])

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def describe(self) -> Record:
        return {
            "device": torch.cuda.get_device_name() if self.device.type == "cuda" else "cpu",
            "libraries": {name: version(name) for name in RECORDED_LIBRARIES},
        }
