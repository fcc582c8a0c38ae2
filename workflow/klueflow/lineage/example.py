"""One example at two revisions, stage by stage."""

from collections.abc import Callable, Iterator
from typing import Any

from klueflow.engine.objects import ObjectStore
from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.generated import BERTSCORE, GENERATED_TASKS
from klueflow.lineage.artifacts import UnavailableError
from klueflow.lineage.contents import Contents
from klueflow.lineage.freshness import Freshness
from klueflow.lineage.generated_inside import example_view
from klueflow.lineage.revisions import WORKSPACE, resolve
from klueflow.lineage.snapshot import Run
from klueflow.lineage.why import Comparison
from klueflow.tasks.spec import load_spec

# What is shown, and the stage that makes it.
STAGES = {
    "raw": "download",
    "validated": "validate",
    "tokens": "align",
    "prediction": "predict",
    "credit": "score",
}
UNAVAILABLE = "not available"


def why_example(
    name: str,
    before: str,
    after: str = WORKSPACE,
    task: str | None = None,
    model: str | None = None,
    show_private: bool = False,
) -> Record:
    comparison, store = Comparison(resolve(before), resolve(after), task, model), ObjectStore()
    sides = [Contents(snapshot, store) for snapshot in (comparison.before, comparison.after)]
    freshness = [Freshness(side.snapshot) for side in sides]
    notes: list[str] = []
    found = []
    trained = [pair for pair in comparison.pairs if pair.task not in GENERATED_TASKS]
    places = [
        (pair, split, [_view(side, pair, split, name, notes) for side in sides])
        for pair, split in _places(name, trained, sides, notes)
    ]
    for pair, split, views in [*places, *_generated_places(name, comparison.pairs, sides, notes)]:
        entry = {"task": pair.task, "model": pair.model, "set": split}
        entry |= _first_difference(views, sides, pair)
        if not show_private and any(side.is_private(pair, split) for side in sides):
            views = [
                {k: v if k == "credit" else _withheld(v) for k, v in view.items()} for view in views
            ]
            notes.append(
                "The set is private, so its text is withheld. Add --show-private to see it."
            )
        found.append(entry | {"before": views[0], "after": views[1]})
        for side in (side for side in freshness if pair in side.snapshot.pairs):
            notes += [f"{side.snapshot.name}, {pair}: {mark}" for mark in side.marks(pair)]
    if not found:
        raise InputError(
            " ".join([f"no set of either revision has the id {name!r}.", *dict.fromkeys(notes)])
        )
    revisions = {"before": comparison.before.describe(), "after": comparison.after.describe()}
    return {"id": name, **revisions, "examples": found, "notes": list(dict.fromkeys(notes))}


def _places(
    name: str, pairs: list[Run], sides: list[Contents], notes: list[str]
) -> Iterator[tuple[Run, str]]:
    """Evaluation sets are searched first, since training sets are larger to fetch."""
    for family in ("validate_eval", "validate"):
        places: dict[tuple[Run, str], None] = {}
        for pair in pairs:
            for side in sides:
                for entry in side.snapshot.document(pair.manifest_path(family)) or ():
                    try:
                        if any(row["id"] == name for row in side.rows(pair.task, entry["split"])):
                            places[pair, entry["split"]] = None
                    except UnavailableError as error:
                        notes.append(f"Not searched: {error}")
        if places:
            yield from places
            return


def _generated_places(
    name: str, pairs: list[Run], sides: list[Contents], notes: list[str]
) -> Iterator[tuple[Run, str, list[Record]]]:
    for pair in (pair for pair in pairs if pair.task in GENERATED_TASKS):
        entries = [side.snapshot.generated.get(pair) for side in sides]
        try:
            views = [
                example_view(side.system(pair, entry.eval_set) if entry else None, name)
                for side, entry in zip(sides, entries, strict=True)
            ]
        except UnavailableError as error:
            notes.append(f"Not searched: {error}")
            continue
        if any(view["raw"] for view in views):
            yield pair, [entry.eval_set for entry in entries if entry][-1], views


def _view(side: Contents, pair: Run, split: str, name: str, notes: list[str]) -> Record:
    """None stands for what the revision does not have."""
    snapshot = side.snapshot
    if pair not in snapshot.pairs or not (
        checked := snapshot.set_manifest(pair, "validate", split)
    ):
        return dict.fromkeys(STAGES)

    def attempt(look: Callable[[], Any]) -> Any:
        try:
            return look()
        except (UnavailableError, InputError) as error:
            notes.append(f"Not shown: {error}")
            return UNAVAILABLE

    def tokens() -> list[list[str]] | None:
        feature, (vocabulary, _) = side.features(pair, split).get(name), side.tokenizer(pair)
        return [[vocabulary[i] for i in w] for w in feature["input_ids"]] if feature else None

    def by_seed(look: Callable[[Run], Any]) -> Record | None:
        values = (
            {str(run.seed): look(run) for run in snapshot.runs(pair)} if split != "train" else {}
        )
        return values if any(value is not None for value in values.values()) else None

    def credit(run: Run) -> str | None:
        right = side.credit(run, split, name).get(name) if checked["labelled"] else None
        return None if right is None else "right" if right else "wrong"

    return {
        "raw": attempt(lambda: _raw(side, pair, "dev" if "derived" in checked else split, name)),
        "validated": attempt(
            lambda: next((r for r in side.rows(pair.task, split) if r["id"] == name), None)
        ),
        "tokens": attempt(tokens),
        "prediction": attempt(
            lambda: by_seed(
                lambda run: side.predictions(run, split).get(name, {}).get("prediction")
            )
        ),
        "credit": attempt(lambda: by_seed(credit)),
    }


def _raw(side: Contents, pair: Run, split: str, name: str) -> Record | None:
    # A dialogue's turns share one record.
    own = name if load_spec(pair.task).sample_by == "id" else name.rpartition("-")[0]
    return side.raw_records(pair, split).get(own)


def _first_difference(views: list[Record], sides: list[Contents], pair: Run) -> Record:
    stages = STAGES
    for entry in filter(None, (side.snapshot.generated.get(pair) for side in sides)):
        stages = {"raw": entry.families[0], "prediction": entry.maker, "credit": entry.families[-1]}
        stages |= {"credit": entry.maker} if entry.task == BERTSCORE else {}
    for key, stage in stages.items():
        before, after = (view[key] for view in views)
        if UNAVAILABLE in (before, after):
            return {"first_difference": "unknown"}
        if before != after:
            weights = [
                [side.snapshot.outputs.get(run.path("models")) for run in side.snapshot.runs(pair)]
                for side in sides
            ]
            retrained = stage == "predict" and weights[0] != weights[1]
            return {"first_difference": "finetune" if retrained else stage}
    return {"first_difference": None}


def _withheld(value: Any) -> Any:
    return value if value in (None, UNAVAILABLE) else "private"
