"""What the audit sees of an extractor."""

from klueflow.base.files import Record, read_document, read_stored_lines
from klueflow.lineage.standalone_lineage import StandaloneLineage
from klueflow.record.task_evaluation import Place
from klueflow.statistics.systems import System
from klueflow.tasks.facts.causes import ANSWERS
from klueflow.tasks.facts.evaluation import FactsEvaluation
from klueflow.tasks.facts.naming import answer_file
from klueflow.tasks.facts.rules import Rules
from klueflow.tasks.facts.system import fact_system


class FactsLineage(StandaloneLineage[FactsEvaluation]):
    file_name = ANSWERS
    other_change = "relabelled", lambda system, row: system.analysis.drawn_gold(row)

    def chain(self) -> Record:
        own, chain = self.evaluation, super().chain()
        notes = own.manifest("notes")
        chain["data"][f"notes {own.default_set}"] = notes.pop("source", {}) | notes
        if aliases := own.settings("notes").get("own", {}).get("aliases"):
            chain["settings"]["aliases"] = aliases
        return chain

    def system(self, split: str) -> System:
        own, locate = self.evaluation, self.contents.locate
        answers = [locate(Place(own.answers, answer_file(run.seed))) for run in own.runs]
        rules = Rules(**read_document(locate(Place(own.notes, "about.json")))["rules"])
        notes = read_stored_lines(locate(Place(own.notes, "notes.jsonl")))
        return fact_system(notes, list(map(read_stored_lines, answers)), rules)

    def shown(self, system: System, row: Record) -> Record:
        lines = [seed[row["id"]] for seed in system.seeds]
        right = (system.analysis.is_right(row, line) for line in lines)
        return {
            "raw": {key: row[key] for key in ("text", "triples")},
            "prediction": [{k: own[k] for k in ("output", "triples") if k in own} for own in lines],
            "credit": ", ".join("right" if own else "wrong" for own in right),
        }


LINEAGE = FactsLineage
