"""What changed inside a cause, and what that did to the examples. It fetches what it needs."""

from klueflow.engine.objects import ObjectStore
from klueflow.files import Record
from klueflow.generated import GENERATED_TASKS
from klueflow.lineage import generated_inside
from klueflow.lineage.causes import differing
from klueflow.lineage.contents import Contents
from klueflow.lineage.snapshot import Run, Snapshot
from klueflow.validation.contract import DataContract, load_contract


def answer_of(contract: DataContract, row: Record) -> object:
    """The answer without its places in the text."""
    if "tags" in contract.targets:
        return list(contract.classes_of(row))
    return [row.get(name) for name in contract.targets if name != "answer_starts"]


def row_changes(task: str, before: list[Record], after: list[Record]) -> dict[str, list[str]]:
    """Ids. A row is retyped if its text changed, and relabelled if its answer did."""
    contract = load_contract(task)
    old, new = ({row["id"]: row for row in rows} for rows in (before, after))
    changes: dict[str, list[str]] = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "retyped": [],
        "relabelled": [],
    }
    for name in (name for name in new if name in old and new[name] != old[name]):
        changed = set(differing(old[name], new[name])) - {"previous_state"}
        retyped = bool(changed & set(contract.inputs))
        relabelled = bool(changed & set(contract.targets))
        if retyped and relabelled:
            # Tags and offsets move with the text. That alone is no new answer.
            relabelled = answer_of(contract, old[name]) != answer_of(contract, new[name])
        changes["retyped"] += [name] * retyped
        changes["relabelled"] += [name] * relabelled
    return changes


class Inside:
    def __init__(self, before: Snapshot, after: Snapshot, store: ObjectStore) -> None:
        self.sides = (Contents(before, store), Contents(after, store))
        self._vocabulary_changes: dict[tuple[int, int], Record] = {}

    def data(self, pair: Run, split: str) -> Record:
        if pair.task in GENERATED_TASKS:
            return generated_inside.row_changes(*(side.system(pair, split) for side in self.sides))
        return row_changes(pair.task, *(side.rows(pair.task, split) for side in self.sides))

    def tokenizer(self, pair: Run, split: str) -> Record:
        (old, old_options), (new, new_options) = (side.tokenizer(pair) for side in self.sides)
        if (key := (id(old), id(new))) not in self._vocabulary_changes:
            self._vocabulary_changes[key] = _vocabulary_changes(old, new)
        tokens = self._vocabulary_changes[key]
        trained = old_options["train"] or new_options["train"]
        if trained and any(side.is_private(pair, "train") for side in self.sides):
            tokens = {name: len(v) if isinstance(v, list) else v for name, v in tokens.items()}
        changed = differing(old_options, new_options)
        # A step that only one side has is named once, without its options.
        shared = old_options.keys() & new_options.keys()
        listed = (
            key
            for key in changed
            if key in shared or key.split(".")[0] not in changed or "." not in key
        )
        options = {key: [old_options.get(key), new_options.get(key)] for key in listed}
        return {**tokens, "options": options, **self._retokenized(pair, split, old, new)}

    def _retokenized(self, pair: Run, split: str, *vocabularies: dict[int, str]) -> Record:
        """Among the examples that nothing else could have changed."""
        before, after = (side.features(pair, split) for side in self.sides)
        names = before.keys() & after.keys()
        rows = [
            side.snapshot.set_manifest(pair, "validate", split).get("hash") for side in self.sides
        ]
        if rows[0] != rows[1]:
            names -= set(self.data(pair, split)["retyped"])
        if differing(
            *(side.snapshot.settings(pair, "align_eval") | {"max_eval": 0} for side in self.sides)
        ):
            names = {
                n
                for n in names
                if not any(f[n]["cut"] or f[n]["input_ids"][1:] for f in (before, after))
            }

        def tokens(feature: Record, vocabulary: dict[int, str]) -> list[str]:
            return [vocabulary[index] for window in feature["input_ids"] for index in window]

        changed = sum(
            tokens(before[n], vocabularies[0]) != tokens(after[n], vocabularies[1]) for n in names
        )
        share = round(100 * changed / len(names), 4) if names else None
        return {"set": split, "examples_compared": len(names), "tokenized_differently": share}

    def effect(self, pair: Run, split: str) -> list[Record]:
        """For each seed of both revisions, the examples of both whose credit changed."""
        if pair.task in GENERATED_TASKS:
            return self._generated_effect(pair, split)
        before, after = (side.snapshot.seeds for side in self.sides)
        effects = []
        for seed in (seed for seed in before if seed in after):
            old, new = (side.credit(pair._replace(seed=seed), split) for side in self.sides)
            flipped = [name for name in new if name in old and old[name] != new[name]]
            lost, won = [n for n in flipped if old[n]], [n for n in flipped if new[n]]
            effects.append({"seed": seed, "right_to_wrong": lost, "wrong_to_right": won})
        return effects

    def _generated_effect(self, pair: Run, split: str) -> list[Record]:
        old, new = (
            {
                run.seed: generated_inside.credits(side.system(pair, split), place)
                for place, run in enumerate(side.snapshot.runs(pair))
            }
            for side in self.sides
        )
        common = (seed for seed in old if seed in new)
        return [{"seed": s} | generated_inside.effect(old[s], new[s], pair.task) for s in common]


def _vocabulary_changes(old: dict[int, str], new: dict[int, str]) -> Record:
    old_ids, new_ids = ({token: index for index, token in side.items()} for side in (old, new))
    return {
        "tokens_added": sorted(new_ids.keys() - old_ids.keys()),
        "tokens_removed": sorted(old_ids.keys() - new_ids.keys()),
        "tokens_renumbered": sum(
            new_ids.get(token, index) != index for token, index in old_ids.items()
        ),
    }
