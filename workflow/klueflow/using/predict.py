"""Labels a file of new text with a fine-tuned model."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from tqdm import tqdm

from klueflow.base.files import AnyPath, Record
from klueflow.base.whole_files import refuse_overwriting, replacing_file
from klueflow.data.validation.reading import PLAIN, ReadOptions
from klueflow.data.validation.unlabelled import Part, Unlabelled
from klueflow.systems.encoder.finetuned import Predictor
from klueflow.using.finetuned import FineTuned
from klueflow.using.outputs import Labelled, Output, output_for


def predict_file(
    task: str,
    model: AnyPath,
    path: AnyPath,
    seed: int | None = None,
    options: ReadOptions = PLAIN,
    revision: str = "workspace",
    threads: int | None = None,
) -> list[Record]:
    """Lines in the predictions format, in the file's order. Cut input is marked `cut`."""
    found = FineTuned.find(task, model, seed, revision)
    with _labelled(found, Path(path), options, threads) as each:
        return [line for _, line in each]


def write_predictions(
    task: str,
    model: AnyPath,
    path: AnyPath,
    output: AnyPath,
    seed: int | None = None,
    options: ReadOptions = PLAIN,
    revision: str = "workspace",
    threads: int | None = None,
) -> Record:
    """In the format that the suffix of `output` says, whole or not at all."""
    refuse_overwriting(output := Path(output), path := Path(path))
    target, counts = output_for(output), {"n": 0, "n_cut": 0}
    found = FineTuned.find(task, model, seed, revision)

    def counted(each: Iterator[Labelled]) -> Iterator[Labelled]:
        for given, line in each:
            counts.update(n=counts["n"] + 1, n_cut=counts["n_cut"] + ("cut" in line))
            yield given, line

    with replacing_file(output) as file, _labelled(found, path, options, threads, target) as each:
        target.write(file, counted(each))
    return counts | ({"renamed": target.renamed} if target.renamed else {})


@contextmanager
def _labelled(
    model: FineTuned,
    path: Path,
    options: ReadOptions,
    threads: int | None,
    output: Output | None = None,
) -> Iterator[Iterator[Labelled]]:
    """The whole file is checked first, so that a bad last row does not waste hours."""
    from klueflow.pretrained.runtime import Runtime

    settings = model.about["settings"] | ({"threads": threads} if threads else {})
    predictor, sizes = Predictor(model, Runtime.start(settings)), []
    with TemporaryFile() as waiting:
        with _bar("reading") as bar:
            for part in Unlabelled(model.like, options).from_file(path):
                if output:
                    output.survey(part, predictor.cuts_any)
                pickle.dump(part, waiting)
                sizes.append(len(part.rows))
                bar.update(len(part.rows))
        waiting.seek(0)
        with _bar("predicting", sum(sizes)) as bar:
            yield _in_turn(predictor, (pickle.load(waiting) for _ in sizes), bar.update)


def _in_turn(
    predictor: Predictor, parts: Iterator[Part], advance: Callable[[int], object]
) -> Iterator[Labelled]:
    for part in parts:
        yield from zip(part.given, predictor.predict(part.rows, advance=advance), strict=True)


def _bar(title: str, total: int | None = None) -> tqdm:
    """Into a log it writes seldom. Reading shows only once it takes a while."""
    seconds = 0.2 if sys.stderr.isatty() else 15
    delay = 0 if total else 2
    return tqdm(desc=title, total=total, unit=" rows", mininterval=seconds, delay=delay)
