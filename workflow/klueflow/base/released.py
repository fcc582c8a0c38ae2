"""The module paths of release 0.1.0, which users' programs and tasks still import."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# A package's modules went with it, unless they are listed too.
MOVED = {
    "bertscore": "tasks.bertscore",
    "compare": "audit.compare",
    "directions": "statistics.directions",
    "engine.hash_memo": "record.dvc.hash_memo",
    "engine.hashes": "record.hashes",
    "engine.objects": "record.dvc.objects",
    "engine.pipeline": "record.dvc.pipeline",
    "engine.receipts": "record.dvc.receipts",
    "errors": "base.errors",
    "facts": "tasks.facts",
    "facts.asking": "llm.asking",
    "facts.local_model": "llm.local_model",
    "facts.server": "llm.server",
    "files": "base.files",
    "hangul": "base.hangul",
    "lineage.artifacts": "record.artifacts",
    "lineage.attribute": "audit.attribute",
    "lineage.checks": "audit.checks",
    "lineage.crate": "audit.crate",
    "lineage.example": "audit.example",
    "lineage.freshness": "freshness.judgement",
    "lineage.gate": "audit.gate",
    "lineage.history": "audit.history",
    "lineage.inside": "lineage.row_changes",
    "lineage.paired": "audit.paired",
    "lineage.recompute": "audit.recompute",
    "lineage.rehash": "audit.rehash",
    "lineage.retrain": "audit.retrain",
    "lineage.revisions": "record.revisions",
    "lineage.run_log": "record.run_log",
    "lineage.sandbox": "audit.sandbox",
    "lineage.snapshot": "record.snapshot",
    "lineage.trace": "audit.trace",
    "lineage.trees": "record.trees",
    "lineage.verify": "audit.verify",
    "lineage.why": "audit.why",
    "names": "base.names",
    "page": "report.page",
    "quality": "data.quality",
    "score_files": "scoring.score_files",
    "sources": "data",
    "sources.effective_tokenizer": "pretrained.effective_tokenizer",
    "sources.hub": "pretrained.hub",
    "sources.in_place": "pretrained.in_place",
    "sources.klue": "data.klue",
    "sources.local": "data.local",
    "sources.own_code": "pretrained.own_code",
    "sources.pretrained": "pretrained.files",
    "sources.tokenizer_options": "pretrained.tokenizer_options",
    "spreadsheets": "data.spreadsheets",
    "stages.align": "systems.encoder.stages.align",
    "stages.align_eval": "systems.encoder.stages.align_eval",
    "stages.alignment_report": "systems.encoder.stages.alignment_report",
    "stages.bertscore": "tasks.bertscore.stages.bertscore",
    "stages.bertscore_score": "tasks.bertscore.stages.bertscore_score",
    "stages.checkpoint": "systems.encoder.stages.checkpoint",
    "stages.extract": "tasks.facts.stages.extract",
    "stages.facts_score": "tasks.facts.stages.facts_score",
    "stages.finetune": "systems.encoder.stages.finetune",
    "stages.notes": "tasks.facts.stages.notes",
    "stages.predict": "systems.encoder.stages.predict",
    "stages.re_facts": "tasks.facts.stages.re_facts",
    "stages.tokenizer": "systems.encoder.stages.tokenizer",
    "statistics.tally": "scoring.tally",
    "tables": "base.tables",
    "tasks.spec": "base.task_spec",
    "tokenization": "systems.encoder.tokenization",
    "tokenization.sampling": "data.sampling",
    "training": "systems.encoder.training",
    "training.runtime": "pretrained.runtime",
    "upgrade": "workspace.upgrade",
    "user_files": "base.user_files",
    "validation": "data.validation",
    "verdicts": "statistics.verdicts",
    "vocabularies": "systems.encoder.vocabularies",
    "whole_files": "base.whole_files",
}
# `from klueflow.sources import hub` looks for it under the package's present name.
MOVED |= {
    name: moved
    for (package, _, module), moved in ((old.rpartition("."), new) for old, new in MOVED.items())
    if package in MOVED and (name := f"{MOVED[package]}.{module}") != moved
}


def present_name(released: str) -> str | None:
    """None for a module that has not moved."""
    package, *parts = released.split(".")
    for end in range(len(parts), 0, -1) if package == "klueflow" else ():
        if moved := MOVED.get(".".join(parts[:end])):
            return ".".join([package, moved, *parts[end:]])
    return None


class ReleasedNames(MetaPathFinder, Loader):
    """An old path gives the very module that the new one does."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if present_name(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(str(present_name(module.__name__)))
