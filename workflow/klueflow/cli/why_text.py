"""The answers of `klueflow why`, for people."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import shorten

from klueflow.base.errors import name_some
from klueflow.base.files import Record
from klueflow.cli.text import counted, interval, move, number, plain, revision

VALUE_CHARACTERS = 80


def _title(found: Record) -> Iterator[str]:
    yield f"{revision(found['before'])} → {revision(found['after'])}"
    runs = defaultdict(list)
    for mark in found.get("marks", ()):
        runs[mark["revision"], mark["mark"]].append(f"{mark['task']}/{mark['model']}")
    for (name, mark), listed in runs.items():
        yield f"! {name}, {name_some(listed, 4)}: {mark}"


def _cell(row: Record) -> str:
    return f"{row['task']}/{row['model']} {row['eval_set']} {row['metric']}"


def _interval(change: Record) -> str:
    if not (test := change.get("interval")) or test["difference"] is None:
        return ""
    on_common = f"{number(test['difference'], True, change['metric'])} on {test['n']} common rows, "
    ends = f"95% {interval(test, change['metric'])}: {test['verdict']}"
    return f", {on_common if test['rows'] == 'common' else ''}{ends}"


def render_why(found: Record) -> str:
    lines = list(_title(found))
    # The metrics of one set mostly share one explanation.
    grouped = defaultdict(list)
    for change in found["changes"]:
        explained = tuple(explanation_lines(change))
        grouped[change["task"], change["model"], change["eval_set"], explained].append(change)
    for (*_, explained), changes in grouped.items():
        lines += [
            "",
            *(
                f"{_cell(c)}: {move(c['before'], c['after'], c['metric'])}{_interval(c)}"
                for c in changes
            ),
            *explained,
        ]
    if not grouped:
        lines += ["", "No score that both revisions have differs."]
    for key, side in (("added", "after"), ("removed", "before")):
        if found[key]:
            lines += ["", f"Only in {found[side]['name']}:"]
            lines += [
                f"  {_cell(row)}: {number(row['value'], metric=row['metric'])}"
                for row in found[key]
            ]
    if found["no_effect"]:
        lines += ["", "Changed, and moved no score:"]
    for cause in found["no_effect"]:
        where = f" (in {name_some(cause['runs'], 4)})" if cause["runs"] else ""
        lines.append(f"  {cause['kind']}: {plain(cause['detail'])}{where}")
    return "\n".join(lines)


def explanation_lines(change: Record) -> Iterator[str]:
    for cause in change["causes"]:
        yield f"  {cause['kind']}: {plain(cause['detail'])}"
        yield from (
            f"    {counted(kind, ids)}" for kind, ids in cause.get("rows", {}).items() if ids
        )
        yield from (f"    {plain(line)}" for line in cause.get("diff", ()))
        yield from (f"    {line}" for line in _tokenizer_lines(cause.get("inside", {})))
    if change["followed"]:
        yield f"  what followed: {', '.join(change['followed'])}"
    for effect in change.get("effect", ()):
        flips = {key.replace("_to_", " → "): ids for key, ids in effect.items() if key != "seed"}
        listed = [counted(what, ids) for what, ids in flips.items() if ids]
        seed = "" if effect["seed"] is None else f"seed {effect['seed']}, "
        for line in listed or ["no example of both revisions changed its credit"]:
            yield f"  {seed}{line}"
    yield from (f"  {note}" for note in change["notes"])


def _tokenizer_lines(inside: Record) -> Iterator[str]:
    for kind in ("added", "removed", "renumbered"):
        if tokens := inside.get(f"tokens_{kind}"):
            yield counted(f"tokens {kind}", tokens)
    for key, values in inside.get("options", {}).items():
        if key != "added_tokens":
            yield f"{key}: " + " → ".join(
                shorten(plain(value), VALUE_CHARACTERS, placeholder=" …") for value in values
            )
    if (share := inside.get("tokenized_differently")) is not None:
        examples = f"{inside['examples_compared']} {inside['set']} examples"
        yield f"{share:.1f}% of {examples} tokenize differently"


def render_example(found: Record) -> str:
    lines = list(_title(found))
    for example in found["examples"]:
        lines += [
            "",
            f"{plain(found['id'])} in {example['task']}/{example['model']} {example['set']}",
        ]
        for key, before in example["before"].items():
            old, new = (_stage_value(key, value) for value in (before, example["after"][key]))
            same = before == example["after"][key]
            lines += [f"  {key}: {old}"] if same else [f"  {key}:", f"    - {old}", f"    + {new}"]
        first = example["first_difference"]
        lines.append(f"  first difference: {first}" if first else "  no difference at any stage")
    return "\n".join([*lines, *(f"! {note}" for note in found["notes"])])


def _stage_value(key: str, value: object) -> str:
    if key == "tokens" and isinstance(value, list):
        return plain(" | ".join(" ".join(window) for window in value))
    if key in ("prompt", "reply", "prediction", "credit") and isinstance(value, dict):
        return "; ".join(f"seed {seed}: {plain(own)}" for seed, own in value.items())
    return "absent" if value is None else plain(value)


def _left_out(cost: Record) -> list[str]:
    return [f"{pair} cannot be split: {reason}." for pair, reason in cost["reasons"].items()]


def render_cost(cost: Record) -> str:
    if not cost["variants"]:
        nothing = "No score has several causes, so there is nothing to split."
        return "\n".join(_left_out(cost)) or nothing
    parts = {
        "finetunes": "{finetunes} fine-tunes, {steps:,} steps and about {tokens:,} tokens",
        "requests": "{requests:,} requests to a language model",
        "classifier_runs": "{classifier_runs} runs of a classifier",
    }
    spent = "; ".join(text.format(**cost) for key, text in parts.items() if cost[key])
    return "\n".join(
        [
            f"{len(cost['variants'])} variants: {name_some(cost['variants'])}.",
            f"Cost, unless cached: up to {spent}." if spent else "No model is trained or asked.",
            *_left_out(cost),
        ]
    )


def render_attribution(found: Record) -> str:
    lines = list(_title(found))
    for cell in found["attribution"]:
        lines += ["", f"{_cell(cell)}: {move(cell['before'], cell['after'])}"]
        for share in cell["shares"]:
            result = (
                f"not measured: {share['error']}"
                if share["error"]
                else number(share["share"], True)
            )
            lines.append(f"  {share['input']} alone: {result}")
        lines.append(f"  remainder: {number(cell['remainder'], True)}")
    return "\n".join([*lines, *_left_out(found["cost"])])
