"""The summary for people: its table, and what must be said beside it."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

from tabulate import tabulate

Row = dict[str, str]


def made_elsewhere(row: Row) -> bool:
    """Whether a seed was fine-tuned with other library versions than the installed ones."""
    used = [part for entry in row["environment"].split("; ") for part in entry.split(", ")[1:]]
    return any(version(name) != number for name, number in map(str.split, used))


SHOWN = (
    "task",
    "model",
    "eval_set",
    "metric",
    "mean",
    "ci_low",
    "ci_high",
    "sd",
    "seeds",
    "n",
    "dataset",
)
CAVEATS: tuple[tuple[Callable[[Row], bool], str], ...] = (
    (
        lambda row: row["dataset"].startswith("sample"),
        "These are not KLUE scores: they come from a small model-labelled sample. "
        "For real ones, run `make run PRESET=cpu`, or run again after `klueflow preset cpu`.",
    ),
    (
        lambda row: row["dataset"] == "subset",
        "Not full KLUE scores: max_train or max_eval took a part of the official data.",
    ),
    (
        lambda row: row["dataset"].startswith("custom"),
        "Not official scores: the training or evaluation data is not the official one, unchanged.",
    ),
    (lambda row: "+reviewed" in row["dataset"], "Rows were dropped or relabelled by decisions."),
    (lambda row: "+spacing" in row["dataset"], "This is dev with seeded spacing errors."),
    (lambda row: row["benchmark"] != "klue", "Not a KLUE task, and no part of a KLUE average."),
    (
        lambda row: row["dataset"] == "klue-v1.0",
        "The Hub holds KLUE v1.0, which differs from v1.1 in NER, MRC and DP.",
    ),
    (
        lambda row: row["seeds"] == "1",
        "One seed: seed variance is unmeasured, and not in the interval.",
    ),
    (lambda row: bool(row["collapsed_seeds"]), "A seed collapsed; collapsed_seeds names it."),
    (
        lambda row: bool(row["mean"]) and not row["ci_low"],
        "No interval: too few rows, or the task's analysis.py does not give this metric's value.",
    ),
    (lambda row: row["selection"] == "dev", "Optimistic: dev itself picked the checkpoint."),
    (lambda row: row["gold_pos"] == "yes", "The parser was given gold POS tags."),
    (lambda row: row["n_cut"] != "0", "Some inputs were cut to max_length; n_cut counts them."),
    (lambda row: not row["mean"], "A metric is undefined; its file in results/scores says why."),
    (
        lambda row: row["moved_tokens"] != "0",
        "The vocabulary is not the checkpoint's, so the score includes the damage to embeddings.",
    ),
    (
        lambda row: float(row["overlap_share"]) > 0,
        "Some rows overlap with train or a corpus: see overlap_share and mean_without_overlap.",
    ),
    (
        lambda row: row["pretraining_checked"] == "no",
        "The model's pretraining data was not checked for overlap: it is not under `corpora`.",
    ),
    (lambda row: "; " in row["environment"], "The mean is over seeds from different environments."),
    (made_elsewhere, "Fine-tuned with other library versions than are installed now."),
)


def two_places(cell: str) -> str:
    return f"{float(cell):.2f}" if cell else "-"


def caveats(rows: list[Row], as_stored: bool = False) -> list[str]:
    """`as_stored` leaves out what depends on the machine that shows them."""

    def runs(selected: list[Row]) -> list[str]:
        return list(
            dict.fromkeys(
                f"{row['task']}/{row['model']}"
                + ("" if row["eval_set"] == "dev" else f"/{row['eval_set']}")
                for row in selected
            )
        )

    notes = []
    for applies, note in CAVEATS:
        if as_stored and applies is made_elsewhere:
            continue
        if affected := runs([row for row in rows if applies(row)]):
            notes.append(note if affected == runs(rows) else f"{', '.join(affected)}: {note}")
    return notes


def render_summary(rows: list[Row], composite: Sequence[str] = ()) -> str:
    columns = dict(zip(SHOWN, SHOWN, strict=True))
    if any(float(row["overlap_share"]) for row in rows):
        columns |= {"overlap": "overlap_share", "without": "mean_without_overlap"}
    cells = [[row[column] or None for column in columns.values()] for row in rows]
    table = tabulate(cells, list(columns), floatfmt=".2f", missingval="-")
    return "\n".join([table, "", *composite, *([""] if composite else []), *caveats(rows)]).rstrip()
