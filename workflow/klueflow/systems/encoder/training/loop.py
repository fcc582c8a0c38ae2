"""Fine-tuning: AdamW, linear warm-up and decay, gradient clipping."""

import math
import random
from collections.abc import Callable, Iterator
from itertools import islice

import torch
from torch.amp import GradScaler

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record
from klueflow.pretrained.runtime import Runtime
from klueflow.systems.encoder.training.model import TaskModel, progress_bar
from klueflow.systems.encoder.training.resume import History, ResumePoint

LOWEST_LOSS_SCALE = 2**-8


class DivergedError(KlueflowError):
    """The loss or its gradient is no longer a finite number."""


def rate_factor(step: int, total_steps: int, warmup: float) -> float:
    """The share of the peak rate at a step, from 0. No step is wasted on a rate of 0."""
    rising = math.ceil(warmup * total_steps)
    return (step + 1) / rising if step < rising else (total_steps - step) / (total_steps - rising)


def random_batches(features: list[Record], settings: Record, seed: int) -> Iterator[list[Record]]:
    shuffler, size = random.Random(seed), settings["batch_size"]
    for _ in range(settings["epochs"]):
        shuffled = shuffler.sample(features, len(features))
        yield from (shuffled[start : start + size] for start in range(0, len(shuffled), size))


def build_optimizer(model: TaskModel, settings: Record) -> torch.optim.AdamW:
    """Biases and normalisation weights are not decayed."""
    parts = ((model.encoder, "learning_rate"), (model.head, "head_learning_rate"))
    groups = [
        {
            "params": [p for p in part.parameters() if (p.ndim > 1) == decayed],
            "peak_rate": settings[rate] or settings["learning_rate"],
            "weight_decay": settings["weight_decay"] if decayed else 0.0,
        }
        for part, rate in parts
        for decayed in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def accumulate_gradients(
    model: TaskModel, batch: list[Record], runtime: Runtime, scaler: GradScaler | None = None
) -> float:
    units = sum(map(model.head.units, batch))
    total = torch.zeros((), device=runtime.device)
    for group in model.encoder.micro_batches(batch, runtime.micro_batch_tokens):
        with runtime.autocast():
            loss = model.head.loss(model.encoder([batch[i] for i in group])) / units
        (scaler.scale(loss) if scaler else loss).backward()
        total += loss.detach()
    return float(total)


def clipped_gradients(
    model: TaskModel,
    batch: list[Record],
    max_norm: float,
    runtime: Runtime,
    optimizer: torch.optim.Optimizer,
    scaler: GradScaler,
) -> float | None:
    """Gives the loss, or None if it diverged. A batch that overflows fp16 is tried again, lower."""
    while True:
        loss, scale = accumulate_gradients(model, batch, runtime, scaler), scaler.get_scale()
        scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        scaler.update()
        if math.isfinite(loss + float(norm)):
            return loss
        if not (math.isfinite(loss) and LOWEST_LOSS_SCALE <= scaler.get_scale() < scale):
            return None
        optimizer.zero_grad()


def train(
    model: TaskModel,
    features: list[Record],
    settings: Record,
    seed: int,
    runtime: Runtime,
    judge: Callable[[TaskModel], float | None] | None = None,
    title: str = "",
    resume: ResumePoint | None = None,
) -> History:
    """Leaves the model with its last weights, or with those that the judge scores highest."""
    epoch_steps = math.ceil(len(features) / settings["batch_size"])
    total_steps = epoch_steps * settings["epochs"]
    check_count = settings["checks_per_epoch"] * settings["epochs"]
    check_steps = {math.ceil(total_steps * (i + 1) / check_count) for i in range(check_count)}
    optimizer = build_optimizer(model, settings)
    history = (resume and resume.restore(model, optimizer)) or History(kept_step=total_steps)
    done, scaler = len(history.losses), runtime.loss_scaler()
    if history.loss_scale:
        scaler.load_state_dict(history.loss_scale)
    batches = islice(enumerate(random_batches(features, settings, seed), 1), done, None)

    with progress_bar(title, total_steps, "step", done) as bar, runtime.naming_the_setting():
        for step, batch in batches:
            if history.checks_without_gain >= (patience := settings.get("patience") or math.inf):
                print(f"{title}: stopped after step {step - 1}, as {patience} checks had no gain")
                if not history.best_weights:
                    history.kept_step = step - 1
                break
            model.train()
            limit = settings["max_grad_norm"]
            if (loss := clipped_gradients(model, batch, limit, runtime, optimizer, scaler)) is None:
                fix = "Lower learning_rate" + ", or set `precision: fp32`" * scaler.is_enabled()
                raise DivergedError(f"training diverged at step {step}. {fix}.")
            factor = rate_factor(step - 1, total_steps, settings["warmup"])
            for group in optimizer.param_groups:
                group["lr"] = group["peak_rate"] * factor
            optimizer.step()
            optimizer.zero_grad()
            decay = settings["learning_rate"] * factor * settings["weight_decay"]
            model.encoder.words.shrink_untouched(1 - decay)

            history.losses.append(loss)
            history.loss_scale = scaler.state_dict()
            if judge and step in check_steps:
                score = history.checks[step] = judge(model)
                scores = history.checks.values()
                if score is not None and score == max(s for s in scores if s is not None):
                    history.kept_step = step
                    history.best_weights = {
                        k: v.to("cpu", copy=True) for k, v in model.state_dict().items()
                    }
            if resume:
                resume.save_if_due(model, optimizer, history)
            bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
            bar.update()
    if history.best_weights:
        model.load_state_dict(history.best_weights)
    return history
