"""The settings of the stages that `bertscore` switches on."""

from collections.abc import Iterator

from klueflow.base.files import Record
from klueflow.pretrained.files import TOKENIZER_FILES, WEIGHT_FILES
from klueflow.record import paths
from klueflow.settings.input_files import InputFiles
from klueflow.settings.schema import Params
from klueflow.settings.section import name_problems
from klueflow.settings.sources import pin_own, pin_pretrained, under_key
from klueflow.tasks.bertscore.bands import check_bands
from klueflow.tasks.bertscore.options import PAIRS, Options
from klueflow.tasks.bertscore.schema import Rewrites


def problems(params: Params) -> Iterator[str]:
    yield from name_problems("bertscore", params.bertscore)
    for name, rewrites in params.bertscore.items():
        if rewrites.private and rewrites.by:
            yield f"bertscore.{name}.by: would put values of a private file into git"


def entries(params: Params) -> list[Record]:
    """Its part of the plan."""
    shared = {"task": "bertscore", "eval_set": PAIRS, "maker": "bertscore", "seeds": []}
    return [shared | {"model": name} for name in params.bertscore]


def derive(params: Params, inputs: InputFiles) -> dict[str, Record]:
    files = {}
    for place, (name, rewrites) in enumerate(params.bertscore.items()):
        files[paths.settings("bertscore", name)] = _bertscore(f"bertscore.{name}", rewrites, inputs)
        scoring = {"name": name, "compared_with": list(params.bertscore)[:place]}
        scoring |= rewrites.model_dump(include={"bands", "by"})
        files[paths.settings("bertscore_score", name)] = scoring
    return files


def _bertscore(key: str, given: Rewrites, inputs: InputFiles) -> Record:
    with under_key(key):
        Options(baseline=given.baseline)
        check_bands(given.bands)
    model = pin_pretrained(
        f"{key}.checkpoint", given.checkpoint, WEIGHT_FILES, TOKENIZER_FILES, files=inputs
    )
    return given.model_dump(exclude={"source", "bands", "by"}) | {
        "own": {"source": pin_own(f"{key}.source", given.source, given.private, inputs)},
        "checkpoint": model,
    }
