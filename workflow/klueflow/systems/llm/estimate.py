"""For `status`: how many tokens a run would send and may get back, before any stage has run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record
from klueflow.base.tables import read_table
from klueflow.base.task_spec import load_spec
from klueflow.data.local import SAMPLE_ROOT
from klueflow.data.validation.one_file import OneFile
from klueflow.data.validation.reading import ReadOptions, read_rows
from klueflow.record import paths
from klueflow.record.runs import Run
from klueflow.systems.llm.prompts import PromptWriter
from klueflow.systems.llm.requests import request_of

# One Hangul syllable, which is about a token for a model that was trained on Korean.
BYTES_PER_TOKEN = 3
# For a benchmark that is not downloaded yet, and has no sample.
USUAL_PROMPT_BYTES = 700
ROWS_TRIED = 200


def estimate(pair: Run, settings: Callable[[str], Record]) -> Record:
    """At most, since what was asked before is not sent again."""
    given, asking, checks = settings("prompts"), settings("ask"), settings("validate_eval")
    task, requests, size = given.get("like", pair.task), 0, 0.0
    for name in [*checks["sets"], *checks["spacing"]]:
        origin = name if name in checks["sets"] else "dev"
        rows, count = _rows(pair, task, origin, settings("download_eval"), checks)
        is_labelled = checks["sets"][origin]["reading"].get("labelled", True)
        count = min(count, (is_labelled and given["max_eval"]) or count)
        count *= len(given["seeds"]) * (1 + given["shuffle_options"])
        requests, size = (
            requests + count,
            size + count * _bytes(task, given, checks["labels"], rows),
        )
    limit = asking.get("body", {}).get("max_completion_tokens") or asking["decoding"].get(
        "max_tokens", 0
    )
    return {
        "requests": requests,
        "prompt_tokens": round(size / BYTES_PER_TOKEN),
        "reply_tokens": requests * limit,
    }


def _rows(
    pair: Run, task: str, name: str, source: Record, checks: Record
) -> tuple[list[Record], int]:
    """Rows that are like the set's, and how many it has."""
    given, official = checks["sets"][name], load_spec(task).splits["dev"]
    options = ReadOptions(**given["reading"], labels=checks["labels"])
    files = [Path(source["own"][name]["path"])] if name in source["own"] else []
    if not files and "folder" in source:
        files = [
            Path(source["folder"], own.path)
            for own in official.files
            if own.path in source["files"]
        ]
    with suppress(KlueflowError, OSError, TypeError):
        if rows := [row for path in files for row in read_rows(task, path, options)]:
            rows = OneFile(task, rows, given["split"]).side(name) if "split" in given else rows
            return rows, len(rows)
    if (table := Path(paths.validated(pair.task, name), f"{name}.parquet")).exists():
        return (rows := read_table(table)), official.rows or len(rows)
    sample = SAMPLE_ROOT / official.path
    return read_rows(task, sample) if sample.is_file() else [], official.rows or 0


def _bytes(task: str, given: Record, labels: list[str], rows: list[Record]) -> float:
    """Of one prompt. A shot is taken to be as long as a question."""
    with suppress(KlueflowError, LookupError, TypeError, ValueError):
        writer = PromptWriter(task, given | {"shots": 0}, labels, [], [])
        lines = [writer.line(row, 0) for row in rows[:: -(-len(rows) // ROWS_TRIED) or 1]]
        whole = fmean(request_of(writer.contexts[x["context"]], x, False).size for x in lines)
        return float(whole + given["shots"] * fmean(len(x["question"].encode()) for x in lines))
    return float(USUAL_PROMPT_BYTES * (1 + given["shots"]))
