"""Rehash every artifact, check the chain, and recompute the scores."""

from argparse import ArgumentParser, Namespace

from klueflow.base.errors import InputError
from klueflow.cli.reply import Reply
from klueflow.cli.text import plain

LISTED = 30


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--retrain", action="store_true", help="also repeat one fine-tune (default: the cheapest)"
    )
    parser.add_argument("--task", help="with --retrain: which one")
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int)


def run(options: Namespace) -> Reply:
    from klueflow.audit.verify import verify

    which = (options.task, options.model, options.seed)
    if which != (None, None, None) and not options.retrain:
        raise InputError("--task, --model and --seed choose the run for --retrain")
    found, lines = verify(options.retrain, *which), []
    for key in ("failed", "not_checked"):
        lines += [
            f"{c['status']}: {plain(c['subject'])} {plain(c['message'])}"
            for c in found[key][:LISTED]
        ]
        if len(found[key]) > LISTED:
            lines.append(f"and {len(found[key]) - LISTED} more, which --json lists")
    failed, not_checked = len(found["failed"]), len(found["not_checked"])
    counts = f"{found['passed']} passed, {failed} failed, {not_checked} not checked"
    verdict = {"passed": "Verified", "failed": "Verification failed", "not checked": "Not verified"}
    lines += [*found["notes"], f"{verdict[found['status']]}: {counts}."]
    return Reply("\n".join(lines), found, failed=found["status"] != "passed")
