"""Show a task and model's scores over time, with the cause of each move."""

from argparse import ArgumentParser, Namespace

from klueflow.base.errors import name_some
from klueflow.cli.reply import Reply
from klueflow.cli.text import move, number, plain


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("model", metavar="MODEL")


def run(options: Namespace) -> Reply:
    from klueflow.audit.history import history

    found, lines = history(options.task, options.model), []
    for point in found["points"]:
        also = f" (same scores: {name_some(point['also'], 4)})" if point["also"] else ""
        lines.append(f"{point['date'][:16].replace('T', ' ')}  {point['name']}{also}")
        below = [f"! {mark}" for mark in point["marks"]]
        for score in point["scores"]:
            value = (
                move(score["before"], score["value"], score["metric"])
                if "before" in score
                else number(score["value"], metric=score["metric"])
            )
            lines.append(f"  {score['eval_set']} {score['metric']}: {value}")
            below += [f"{c['kind']}: {plain(c['detail'])}" for c in score.get("causes", ())]
            below += score.get("notes", ())
        lines += [f"    {line}" for line in dict.fromkeys(below)]
    lines += [f"! workspace: {mark}" for mark in found["workspace"]]
    return Reply("\n".join(lines), found)
