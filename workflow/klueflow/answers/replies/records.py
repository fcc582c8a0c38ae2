"""From a stored reply to a prediction, whether it is text or the options' likelihoods."""

from typing import Any

from klueflow.answers.form import AnswerForm
from klueflow.answers.replies.reply import NoAnswerError, Reply
from klueflow.base.files import Record


def read_reply(form: AnswerForm, row: Record, record: Record, normalise: bool) -> Record:
    """A line, less its id. `order` gives the row's options as they were shown, by their places."""
    found: Record = {}
    if isinstance(first := record.get("as_given"), dict):
        as_given = first | {"prediction": first.get("reply")}
        found["as_given"] = read_reply(form, row, as_given, normalise)["prediction"]
    order, keys = record.get("order"), form.labels.values
    shown = row | {"choices": [row["choices"][place] for place in order]} if order else row
    try:
        if record.get("log_likelihoods") and record.get("options"):
            found |= _most_likely(form, record, normalise)
        else:
            found |= form.from_reply(
                shown, Reply.of(record["prediction"], record.get("finish_reason"))
            )
    except NoAnswerError as error:
        return found | {"prediction": None, "unanswered": str(error)}
    if order:
        found |= {
            k: keys[order[keys.index(found[k])]] for k in ("prediction", "normalised") if k in found
        }
        if values := found.get("log_likelihoods"):
            found["log_likelihoods"] = [values[order.index(place)] for place in range(len(order))]
    return found


def _most_likely(form: AnswerForm, record: Record, normalise: bool) -> dict[str, Any]:
    """`options` has each one's key, and the length of its text in characters."""
    (keys, lengths), plain = zip(*record["options"], strict=True), record["log_likelihoods"]
    by_length = [value / length for value, length in zip(plain, lengths, strict=True)]
    normalised = form.from_likelihoods(keys, by_length)
    chosen = normalised if normalise else form.from_likelihoods(keys, plain)
    return chosen | {"log_likelihoods": plain, "normalised": normalised["prediction"]}
