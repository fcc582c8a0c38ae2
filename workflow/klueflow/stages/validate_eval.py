from pathlib import Path

from klueflow.validation.splits import downloaded_splits, store_split


def run(task: str, raw: Path, downloaded: Path, raw_train: Path, out: Path) -> None:
    train = next(raw_train.glob("*_train.*"))
    for entry in downloaded_splits(downloaded).values():
        store_split(task, raw, entry, out, train)
