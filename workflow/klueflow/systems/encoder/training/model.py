"""An encoder with a task's head, and its stored weights."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from klueflow.base.files import FORMAT_VERSION, Record, check_format, give_usual_permissions
from klueflow.pretrained.onednn import laid_out
from klueflow.pretrained.runtime import DTYPES, Runtime
from klueflow.systems.encoder.training.batching import longest_window
from klueflow.systems.encoder.training.encoder import Encoder
from klueflow.systems.encoder.training.head import head_class

WEIGHTS_FILE = "weights.safetensors"
PREDICTION_CHUNK = 256
# For fewer, laying the weights out takes longer than it saves.
LAY_OUT_FROM_TOKENS = 20_000


def used_token_ids(features: Iterable[Record]) -> Tensor:
    used = {token for feature in features for window in feature["input_ids"] for token in window}
    return torch.tensor(sorted(used))


class TaskModel(nn.Module):
    def __init__(self, task: str, encoder: Encoder, vocabulary: Record) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head_class(task)(encoder.width, vocabulary)

    def save(self, folder: Path, store_as: str = "fp32") -> None:
        """Untouched embedding rows are left out: loading takes them from the checkpoint."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        for name, _ in self.named_parameters():
            # Vectors take no room to speak of, and hold the largest values.
            if weights[name].ndim > 1:
                weights[name] = weights[name].to(DTYPES[store_as])
        save_file(weights, folder / WEIGHTS_FILE, metadata={"klueflow.format": str(FORMAT_VERSION)})
        give_usual_permissions(folder / WEIGHTS_FILE)

    @classmethod
    def load(
        cls,
        task: str,
        folder: Path,
        checkpoint: Path,
        tokenizer: Path,
        vocabulary: Record,
        trust_code: bool = False,
    ) -> "TaskModel":
        with safe_open(folder / WEIGHTS_FILE, "pt") as stored:
            check_format(folder, int(stored.metadata()["klueflow.format"]))
            weights = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        token_ids = next(value for name, value in weights.items() if name.endswith(".token_ids"))
        model = cls(
            task, Encoder(checkpoint, tokenizer, token_ids, trust_code=trust_code), vocabulary
        )
        model.load_state_dict(weights)
        return model

    @torch.no_grad()
    def predict(
        self,
        features: list[Record],
        runtime: Runtime,
        title: str = "",
        advance: Callable[[int], object] | None = None,
    ) -> list[Record]:
        """The head's outputs, in the order of the features.

        A title turns on the progress bar. `advance` moves a caller's own bar instead.
        """
        if self.training:
            self.eval()
        order = sorted(range(len(features)), key=lambda i: longest_window(features[i]))
        outputs: dict[int, Record] = {}
        bar = progress_bar(title, len(features), "example")
        is_worth_it = runtime.device.type == "cpu" and runtime.precision == "fp32"
        is_worth_it &= sum(map(longest_window, features)) >= LAY_OUT_FROM_TOKENS
        weights = laid_out(self) if is_worth_it else nullcontext()
        with bar, weights, runtime.autocast(), runtime.naming_the_setting():
            for start in range(0, len(order), PREDICTION_CHUNK):
                chunk = order[start : start + PREDICTION_CHUNK]
                batch = [features[i] for i in chunk]
                for group in self.encoder.micro_batches(batch, runtime.micro_batch_tokens):
                    results = self.head.predict(self.encoder([batch[i] for i in group]))
                    outputs.update(zip((chunk[i] for i in group), results, strict=True))
                    (advance or bar.update)(len(group))
        return [outputs[i] for i in range(len(features))]


def progress_bar(title: str, total: int, unit: str, done: int = 0) -> tqdm:
    """One line per update, since parallel jobs share the terminal and write to logs."""
    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=unit,
        disable=not title,
        mininterval=15,
        maxinterval=60,
        smoothing=0.1,
        bar_format="{desc}: {n}/{total} {unit}s, {elapsed} gone, {remaining} left{postfix}\n",
    )
