"""The whole chain behind one task and model's rows of the summary, from git alone."""

import csv
import io

from klueflow.files import Record, value_sha256
from klueflow.generated import FACTS, Generated
from klueflow.lineage.causes import NOT_PARAMS
from klueflow.lineage.freshness import Freshness
from klueflow.lineage.reasons import in_brief
from klueflow.lineage.revisions import WORKSPACE, resolve
from klueflow.lineage.snapshot import CHAIN, Cell, Run, Snapshot
from klueflow.report.summary import decimal

SHOWN_ELSEWHERE = {"own", "checkpoint", "server", "klue_re", "generated", "name", "compared_with"}


def trace(task: str, model: str, revision: str = WORKSPACE) -> Record:
    return chain_of(resolve(revision), Run(task, model))


def chain_of(snapshot: Snapshot, pair: Run, freshness: Freshness | None = None) -> Record:
    snapshot.require_pair(pair)
    freshness = freshness or Freshness(snapshot)
    marks, rows, scores = freshness.marks(pair), _summary_rows(snapshot, pair), []
    if rows and not freshness.against_pair(pair) and (reasons := freshness.against_intervals(pair)):
        marks.append(f"stale intervals: {in_brief(reasons)}")
    for cell, mean in snapshot.scores(pair).items():
        row = rows.get(cell, {})
        scores.append(
            cell._asdict()
            | {"mean": mean, "n": int(row["n"]) if row else None, "dataset": row.get("dataset")}
        )
        scores[-1] |= {
            key: float(row[key]) if row.get(key) else None for key in ("ci_low", "ci_high")
        }
        if row and row["mean"] != decimal(mean):
            marks.append(
                f"stale: summary.tsv has {row['mean']} for {' '.join(cell)}, not this score"
            )
    entry, base = snapshot.generated.get(pair), snapshot.fine_tuned(pair)
    chain: Record = {
        "data": {},
        "tokenizer": {},
        "checkpoint": {},
        "settings": {},
        "code": {},
        "seeds": {},
    }
    chain |= _training(snapshot, base) if base else {}
    return {
        "task": pair.task,
        "model": pair.model,
        "revision": snapshot.describe(),
        "marks": marks,
        "scores": scores,
        **(_with_generated(snapshot, entry, chain) if entry else chain),
    }


def _training(snapshot: Snapshot, pair: Run) -> Record:
    settings = {
        key: value
        for family in ("align", "align_eval", "finetune", "predict")
        for key, value in snapshot.settings(pair, family).items()
        if key not in NOT_PARAMS
    }
    aligned = snapshot.manifest(pair, "align", "train")
    return {
        "data": _data(snapshot, pair),
        "tokenizer": snapshot.manifest(pair, "tokenizer") | {"hash": aligned.get("tokenizer_hash")},
        "checkpoint": snapshot.manifest(pair, "checkpoint"),
        "settings": dict(sorted(settings.items())),
        "code": {family: _code(snapshot, pair, family) for family in CHAIN},
        "seeds": {str(run.seed): _seed(snapshot, run) for run in snapshot.runs(pair)},
    }


def _with_generated(snapshot: Snapshot, entry: Generated, chain: Record) -> Record:
    made = snapshot.made_by(entry, entry.maker)
    made.pop("settings", None)
    if entry.task == FACTS:
        notes = snapshot.made_by(entry, "notes")
        chain["data"][f"notes {entry.eval_set}"] = notes.pop("source", {}) | notes
    if source := made.pop("source", None):
        chain["data"]["predictions" if entry.task == FACTS else entry.eval_set] = source
    chain |= {part: made.pop(part) for part in ("tokenizer", "checkpoint") if part in made}
    for family in entry.families:
        given = snapshot.document(entry.settings(family)) or {}
        chain["settings"] |= {k: v for k, v in given.items() if k not in SHOWN_ELSEWHERE}
        if aliases := given.get("own", {}).get("aliases"):
            chain["settings"]["aliases"] = aliases
        files = snapshot.code_of(entry.stage(family))
        chain["code"][family] = {"hash": value_sha256(files), "files": files}
    return chain | {"answers": {"sha256": made.pop("answers", {}), **made}}


def _summary_rows(snapshot: Snapshot, pair: Run) -> dict[Cell, Record]:
    text = (snapshot.tree.read("results/summary.tsv") or b"").decode(errors="replace")
    rows = csv.DictReader(io.StringIO(text), delimiter="\t")
    own = (row for row in rows if (row.get("task"), row.get("model")) == pair[:2])
    return {Cell(row["eval_set"], row["metric"]): row for row in own}


def _data(snapshot: Snapshot, pair: Run) -> Record:
    evaluated = snapshot.document(pair.manifest_path("validate_eval")) or ()
    sets: Record = {}
    for name in ("train", *(entry["split"] for entry in evaluated)):
        raw, checked = (snapshot.set_manifest(pair, f, name) for f in ("download", "validate"))
        sets[name] = {
            key: raw[key]
            for key in ("source", "origin", "revision", "licence", "sha256")
            if key in raw
        }
        sets[name] |= {
            key: checked[key]
            for key in ("dataset", "derived", "private", "decisions", "rows")
            if checked.get(key)
        }
        sets[name] |= {
            "rows_used": snapshot.set_manifest(pair, "align", name).get("examples"),
            "rows_sha256": checked.get("hash"),
        }
    return sets


def _code(snapshot: Snapshot, pair: Run, family: str) -> Record:
    run = snapshot.runs(pair)[0]
    files = snapshot.code_of(run.stage(family))
    files |= {
        path: snapshot.code.get(path, "")
        for path in snapshot.settings(run, family).get("borrowed_code", ())
    }
    return {"hash": value_sha256(files), "files": files}


def _seed(snapshot: Snapshot, run: Run) -> Record:
    trained = snapshot.manifest(run, "finetune")
    facts = {key: trained.get(key) for key in ("steps", "kept_step", "moved_tokens", "environment")}
    predicted = snapshot.document(run.manifest_path("predict")) or ()
    return {
        "weights": {"md5": snapshot.outputs.get(run.path("models")), **facts},
        "predictions": {
            e["split"]: {"sha256": e["sha256"], "environment": e["environment"]} for e in predicted
        },
        "scores": {" ".join(cell): value for cell, value in snapshot.seed_scores(run).items()},
    }
