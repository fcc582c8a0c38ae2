"""The module paths and names of release 0.1.0, which users' programs and tasks still import."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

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
    "score_files": "answers.score_files",
    "scoring.score_files": "answers.score_files",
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
    "training.onednn": "pretrained.onednn",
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


# Functions and classes that left a module, by their present homes.
LEFT = {
    "facts.prompts": {"llm.decoding": "Decoding"},
    "page.figures": {
        "base.plots": "check_page_name write_page",
        "tasks.bertscore.figures": "histogram heat_map layer_curves",
        "tasks.facts.figures": "f1_against_invented",
    },
    "report.summary": {
        "record.evaluation": "environment_name",
        "record.task_evaluation": "split_name dataset_name",
    },
    "settings.generated_schema": {
        "tasks.bertscore.schema": "Rewrites",
        "tasks.facts.schema": "Notes Server DecodingKeys Extractor RelationModel Facts",
    },
    "settings.schema": {
        "systems.encoder.schema": "TrainedVocabulary TokenizerSource Checkpoint Model"
    },
    "settings.sources": {"systems.encoder.settings": "pin_checkpoint pin_tokenizer"},
    "statistics.sets": {"statistics.examples": "write_index"},
    "training.loading": {"pretrained.positions": "usable_positions"},
    "tasks.dp.analysis": {"tasks.dp.metrics": "finish"},
    "tasks.ner.analysis": {"tasks.ner.metrics": "finish"},
    "tasks.re.analysis": {"tasks.re.metrics": "PrecisionRecall"},
    "tasks.sts.analysis": {"tasks.sts.metrics": "finish"},
}
# Nothing else remains of these.
DISSOLVED = ("page.figures", "settings.generated_schema")
PREFIX = "klueflow."


def present_name(released: str) -> str | None:
    """None for a module that has not moved."""
    parts = released.split(".")
    for end in range(len(parts), 0, -1):
        if moved := MOVED.get(".".join(parts[:end])):
            return ".".join([moved, *parts[end:]])
    return None


def _with_those_that_left(module: ModuleType, released: str) -> ModuleType:
    def find(name: str) -> Any:
        for home, names in LEFT[released].items():
            if name in names.split():
                return getattr(import_module(PREFIX + home), name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    if released in LEFT:
        vars(module)["__getattr__"] = find
    return module


class _InPlace(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(_with_those_that_left(module, self.name.removeprefix(PREFIX)))


class ReleasedNames(MetaPathFinder, Loader):
    """An old path gives the very module that the new one does."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (name := fullname.removeprefix(PREFIX)) == fullname:
            return None
        if name in DISSOLVED or present_name(name):
            return ModuleSpec(fullname, self)
        if name in LEFT and (spec := PathFinder.find_spec(fullname, path)):
            spec.loader = _InPlace(fullname, str(spec.origin))
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.removeprefix(PREFIX)
        found = module if name in DISSOLVED else import_module(f"{PREFIX}{present_name(name)}")
        sys.modules[module.__name__] = _with_those_that_left(found, name)
