"""An evaluation of generated text in the pipeline: its stages, and where its results lie."""

from dataclasses import dataclass

from klueflow.files import Record

BERTSCORE, FACTS = GENERATED_TASKS = ("bertscore", "facts")
MAIN_METRICS = {BERTSCORE: "kobertscore_f1", FACTS: "f1"}
METRIC_ORDER = {
    BERTSCORE: ("kobertscore_f1", "kobertscore_precision", "kobertscore_recall"),
    FACTS: (
        *("f1", "precision", "recall", "parse_rate"),
        *("abstention_rate", "invented_triples", "ungrounded_triples"),
    ),
}
FAMILIES = ("notes", "bertscore", "extract", "re_facts", "bertscore_score", "facts_score")
# The name of the one set that a bertscore entry has.
PAIRS = "pairs"
PAIR_GIVEN_NOTE = "Pair-given: each note names its entity pair, so this is not open extraction."
PIN_NOTES = {
    "no": "Not pinned: a server's bare model name does not say which weights answered.",
    "declared": "The model's digest is as declared; the server was not checked against it.",
}


@dataclass(frozen=True)
class Generated:
    task: str
    model: str
    eval_set: str
    # The stage that gives the answers: bertscore, extract or re_facts.
    maker: str
    # Only a fine-tuned model has any.
    seeds: list[int]

    @classmethod
    def all_in(cls, plan: Record) -> list["Generated"]:
        return [cls(**entry) for entry in plan.get("generated", ())]

    @property
    def scorer(self) -> str:
        return f"{self.task}_score"

    @property
    def families(self) -> list[str]:
        return [*(["notes"] if self.task == FACTS else []), self.maker, self.scorer]

    def _key(self, family: str) -> str:
        return self.eval_set if family in ("notes", "facts_score") else self.model

    def stage(self, family: str) -> str:
        return f"{family}@{self._key(family)}"

    def settings(self, family: str) -> str:
        return f"results/settings/{family}/{self._key(family)}.json"

    def manifest(self, family: str) -> str:
        # Snakemake wants the same wildcards in every output of a rule.
        corpus = f"{self.eval_set}/" if family in ("extract", "re_facts") else ""
        return f"results/manifests/{family}/{corpus}{self._key(family)}.json"

    @property
    def group(self) -> str:
        """What is scored together: one file of rewrites, or every system of one corpus."""
        return f"{self.task}/{self._key(self.scorer)}"

    def judged(self, kind: str) -> str:
        return f"results/{kind}/{self.group}"

    @property
    def statistics(self) -> str:
        return f"{self.judged('metrics/statistics')}.json"

    @property
    def notes(self) -> str:
        return f"results/notes/{self.eval_set}"

    @property
    def answers(self) -> str:
        if self.task == BERTSCORE:
            return f"results/bertscore/{self.model}"
        return f"results/replies/{self.eval_set}/{self.maker}/{self.model}"

    @property
    def runs(self) -> list[int | None]:
        return [*self.seeds] or [None]

    def answer_file(self, seed: int | None) -> str:
        return "records.jsonl" if seed is None else f"{seed}.jsonl"

    def score_folder(self, seed: int | None) -> str:
        """Inside the scoring stage's folder of scores."""
        parts = (self.model if self.task == FACTS else None, seed)
        return "".join(f"/{part}" for part in parts if part is not None)

    def scores(self, seed: int | None) -> str:
        return self.judged("scores") + self.score_folder(seed)
