"""Fail if a result is worse than a baseline's, missing or stale. Prints Markdown."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from klueflow.base.files import Record
from klueflow.cli.reply import Reply
from klueflow.cli.text import interval, number, p_value, revision

HEADERS = ("Result", "Score", "Before", "After", "Change", "95% interval", "p", "Tolerance")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="REV", help="a commit, tag, experiment, date or run:N")


def run(options: Namespace) -> Reply:
    from klueflow.audit.gate import gate

    found = gate(options.baseline)
    return Reply("\n".join(render(found)), found, failed=not found["passed"])


def _run_name(check: Record) -> str:
    return f"{check['task']}/{check['model']}" if check["task"] else "the summary"


def render(found: Record) -> Iterator[str]:
    from tabulate import tabulate

    from klueflow.audit.gate import FAILING
    from klueflow.report.exports import markdown_text

    checks = sorted(found["checks"], key=lambda check: check["status"] not in FAILING)
    shown = [check for check in checks if check["status"] != "same"]
    outcome = "passed" if found["passed"] else "failed"
    yield f"## klueflow gate {outcome} against {markdown_text(revision(found['baseline']))}\n"
    rows, notes = [], []
    for check in shown:
        run_name, test = _run_name(check), check.get("test")
        name = " ".join([run_name, check["eval_set"], check.get("slice", ""), check["metric"]])
        name += f" (change on {test['n']} common rows)" if test and test["rows"] == "common" else ""
        metric = check["metric"]
        status = f"**{check['status']}**" if check["status"] in FAILING else check["status"]
        values = [
            "-" if check[key] is None else number(check[key], metric=metric)
            for key in ("before", "after")
        ]
        tested = (
            [
                number(test["difference"], True, metric),
                interval(test, metric),
                p_value(test["p_value"]),
            ]
            if test
            else ["-"] * 3
        )
        rows.append([status, markdown_text(name), *values, *tested, check.get("tolerance", "-")])
        notes += [f"{run_name}, cause {c['kind']}: {c['detail']}" for c in check.get("causes", ())]
        notes += [f"{run_name}: {check['reason']}"] if "reason" in check else []
    if rows:
        yield tabulate(rows, HEADERS, "github", disable_numparse=True) + "\n"
    yield from (f"- {markdown_text(note)}" for note in dict.fromkeys(notes))
    yield f"- Unchanged scores: {len(checks) - len(shown)}."
    if found["passed"]:
        yield "- The smallest loss that would have failed is about:"
        for check in (check for check in checks if "detectable_loss" in check):
            name = markdown_text(f"{_run_name(check)} {check['eval_set']} {check['metric']}")
            yield f"  - {name}: {number(check['detectable_loss'], metric=check['metric'])}"
    before, after = found["cost"]["before"], found["cost"]["after"]
    costs = (
        f"{before[key]:,} → {after[key]:,} {key} ({after[key] - before[key]:+,})" for key in before
    )
    yield f"- Training cost: {', '.join(costs)}."
    if not found["passed"]:
        yield from (
            "\nTo roll back (this discards uncommitted edits):\n",
            "```sh",
            *found["roll_back"],
            "```",
        )
