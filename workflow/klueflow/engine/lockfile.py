"""dvc.lock, written from receipts alone."""

from pathlib import Path

from dvc.repo import Repo
from dvc.utils.serialize import load_yaml

from klueflow.engine.pipeline import Pipeline
from klueflow.engine.receipts import proof, secure, write_yaml_atomically
from klueflow.files import Record

LOCK_FILE = Path("dvc.lock")


def read_lock() -> dict[str, Record]:
    stages: dict[str, Record] = load_yaml(LOCK_FILE).get("stages", {}) if LOCK_FILE.exists() else {}
    return stages


def secure_locked_results(repo: Repo) -> None:
    """Run before outputs are replaced, so that going back to them recomputes nothing."""
    for entry in read_lock().values():
        secure(repo, entry)


def record(repo: Repo) -> set[str]:
    """One atomic write. Returns the stages without proof, which keep their old entries."""
    with repo.lock:
        pipeline, old = Pipeline(repo), read_lock()
        proofs = {name: proof(pipeline, s, old.get(name)) for name, s in pipeline.stages.items()}
        new = {name: entry for name, found in proofs.items() if (entry := found or old.get(name))}
        if new != old:
            write_yaml_atomically(LOCK_FILE, {"schema": "2.0", "stages": new}, repo.tmp_dir)
    return {name for name, found in proofs.items() if found is None}
