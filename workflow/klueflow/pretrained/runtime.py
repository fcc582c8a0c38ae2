"""The device, threads and precision that a job runs with."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version

import torch

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record

RECORDED_LIBRARIES = ("torch", "transformers", "tokenizers", "numpy")

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def reuse_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and every step then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    micro_batch_tokens: int

    @classmethod
    def start(cls, settings: Record) -> "Runtime":
        torch.set_num_threads(settings["threads"])
        reuse_freed_memory()
        # oneDNN keeps a kernel for each shape, and packed rows seldom repeat theirs.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "64")
        runtime = cls.as_guest(settings)
        if runtime.device.type == "cuda" and settings.get("deterministic", True):
            # cuBLAS repeats its results only with a fixed workspace.
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            # Not warn_only, under which fused attention keeps its unrepeatable backward pass.
            torch.use_deterministic_algorithms(True)
        return runtime

    @classmethod
    def as_guest(cls, settings: Record) -> "Runtime":
        """Inside a user's program, whose threads and allocator it leaves alone."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        precision, on_gpu = settings["precision"], device.type == "cuda"
        if precision == "auto":
            has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
            precision = "bf16" if has_bf16 else "fp32"
        return cls(device, precision, settings["micro_batch_tokens"])

    @contextmanager
    def naming_the_setting(self) -> Iterator[None]:
        """For the failures that a setting cures."""
        try:
            yield
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
                raise KlueflowError(
                    f"{self.device} ran out of memory. Lower micro_batch_tokens, now "
                    f"{self.micro_batch_tokens}: the batch stays the same. If one example is too "
                    "large, lower max_length, or in mrc set max_train_windows."
                ) from None
            if "deterministic implementation" in str(error):
                raise KlueflowError(
                    f"{str(error).partition(',')[0]}. Set `deterministic: false` to run anyway."
                ) from None
            raise

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def describe(self) -> Record:
        on_gpu = self.device.type == "cuda"
        return {
            "device": f"{torch.cuda.get_device_name()} ({self.precision})" if on_gpu else "cpu",
            "libraries": {name: version(name) for name in RECORDED_LIBRARIES},
        }
