"""What the audit sees of a standalone task's system."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from klueflow.base.files import Record
from klueflow.lineage.contents import Contents, Lineage, Look, empty_chain
from klueflow.lineage.standalone_walk import S

if TYPE_CHECKING:
    from klueflow.statistics.systems import System

# Keys of the settings that other parts of the chain show.
SHOWN_ELSEWHERE = {"own", "checkpoint", "server", "klue_re", "generated", "name", "compared_with"}


class StandaloneLineage(Lineage[S]):
    # What to call the file that its answers come from, if not by its set.
    file_name: ClassVar[str] = ""
    # Besides its text, the part of a row that can change: the word for that, and how to find it.
    other_change: ClassVar[tuple[str, Callable[["System", Record], Any]]]

    def chain(self) -> Record:
        own = self.evaluation
        chain = (
            self.contents.lineage(own.builds_on.pair).chain() if own.builds_on else empty_chain()
        )
        made = {key: value for key, value in own.made.items() if key != "settings"}
        if source := made.pop("source", None):
            chain["data"][self.file_name or own.default_set] = source
        chain |= {part: made.pop(part) for part in ("tokenizer", "checkpoint") if part in made}
        for given in map(own.settings, own.families):
            chain["settings"] |= {k: v for k, v in given.items() if k not in SHOWN_ELSEWHERE}
        chain["code"] |= self.code()
        return chain | {"answers": {"sha256": made.pop("answers", {}), **made}}

    def inside(self, before: Contents, cause: Record, split: str) -> dict[str, Look]:
        if cause["kind"] != "data" or cause["set"] == self.file_name:
            return {}
        if "task" in cause:
            return self.contents.lineage(self.pair._replace(task=cause["task"])).inside(
                before, cause, split
            )
        return {"rows": lambda: self._row_changes(before, split)}

    def _row_changes(self, before: Contents, split: str) -> dict[str, list[str]]:
        word, other = self.other_change
        old, new = (
            {
                row["id"]: {"retyped": system.analysis.texts(row), word: other(system, row)}
                for row in system.rows
            }
            for system in (side.system(self.pair, split) for side in (before, self.contents))
        )
        common = [name for name in new if name in old]
        return {
            "added": [name for name in new if name not in old],
            "removed": [name for name in old if name not in new],
            **{k: [n for n in common if old[n][k] != new[n][k]] for k in ("retyped", word)},
        }

    def searched(self, training: bool) -> list[str]:
        return [] if training else [self.evaluation.default_set]

    def rows(self, split: str) -> list[Record]:
        return self.contents.system(self.pair, split).rows

    def example(self, split: str, name: str) -> dict[str, Look]:
        def look(key: str) -> Any:
            row = next((row for row in self.rows(split) if row["id"] == name), None)
            return row and self.shown(self.contents.system(self.pair, split), row)[key]

        return {key: partial(look, key) for key in ("raw", "prediction", "credit")}

    @abstractmethod
    def shown(self, system: "System", row: Record) -> Record:
        """An example's `raw` input, its `prediction` and its `credit`."""

    def maker_of(self, shown: str, before: Lineage[Any] | None) -> str:
        own = self.evaluation
        return {"raw": own.families[0], "prediction": own.maker, "credit": own.scorer}[shown]
