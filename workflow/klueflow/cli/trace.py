"""Show the whole chain behind a task and model's scores."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from klueflow.base.files import Record
from klueflow.cli.reply import Reply
from klueflow.cli.text import number, revision, tree


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "--rev", default="workspace", help="a commit, tag, experiment, date or run:N"
    )
    parser.add_argument("--ro-crate", type=Path, metavar="PATH", help="also write a folder or .zip")


def run(options: Namespace) -> Reply:
    if options.ro_crate:
        from klueflow.audit.crate import export_crate

        chain = export_crate(options.task, options.model, options.ro_crate, options.rev)
        return Reply(f"{render(chain)}\nWrote the RO-Crate {options.ro_crate}.", chain)
    from klueflow.audit.trace import trace

    chain = trace(options.task, options.model, options.rev)
    return Reply(render(chain), chain)


def _compact(key: str, value: Any) -> Any:
    if key == "environment" and value:
        libraries = (f"{name} {version}" for name, version in value["libraries"].items())
        return ", ".join([value["device"], *libraries])
    if isinstance(value, dict):
        return {k: _compact(k, v) for k, v in value.items() if v not in (None, [], {})} or "none"
    return number(value) if isinstance(value, float) else value


def _score(score: Record) -> str:
    mean, low, high = (
        number(score[k], metric=score["metric"]) for k in ("mean", "ci_low", "ci_high")
    )
    interval = "" if score["ci_low"] is None else f", 95% {low} to {high}"
    return mean + interval + (f" (n {score['n']}, {score['dataset']})" if score["dataset"] else "")


def _search(search: Record) -> Record:
    how = "{metric} on {held_out} rows held out from train, with seed {seed}".format(**search)
    return {"by": how} | {
        json.dumps(trial["settings"]): f"{number(trial['score'])}, "
        + ("chosen" if trial["chosen"] else trial["verdict"])
        for trial in search["trials"]
    }


def render(chain: Record) -> str:
    scores = {f"{score['eval_set']} {score['metric']}": _score(score) for score in chain["scores"]}
    content = {
        "scores": scores or "none",
        **{
            key: _compact(key, chain[key])
            for key in ("data", "tokenizer", "checkpoint", "answers")
            if chain.get(key)
        },
        **({"search": _search(chain["search"])} if "search" in chain else {}),
        "settings": chain["settings"],
        "code": {
            stage: f"{c['hash'][:12]} ({len(c['files'])} files)"
            for stage, c in chain["code"].items()
        },
        **{f"seed {seed}": _compact(seed, facts) for seed, facts in chain["seeds"].items()},
    }
    title = f"{chain['task']}/{chain['model']} at {revision(chain['revision'])}"
    return "\n".join([title, *(f"! {mark}" for mark in chain["marks"]), *tree(content)])
