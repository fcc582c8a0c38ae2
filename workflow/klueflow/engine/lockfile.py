"""dvc.lock, written from receipts alone."""

from contextlib import suppress
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.schema import COMPILED_LOCK_FILE_STAGE_SCHEMA
from dvc.utils.serialize import load_yaml
from voluptuous import Invalid

from klueflow.engine.pipeline import Pipeline
from klueflow.engine.receipts import proof, secure, write_yaml_atomically
from klueflow.errors import InputError
from klueflow.files import Record

LOCK_FILE = Path("dvc.lock")


def read_lock() -> dict[str, Record]:
    """DVC rewrites the file in place, so a kill can cut it. The receipts then hold the same."""
    if not LOCK_FILE.exists():
        return {}
    content = LOCK_FILE.read_bytes()
    if b"\n<<<<<<<" in content:
        raise InputError(
            f"{LOCK_FILE} has a merge conflict. Take either side, for example with "
            f"`git checkout --ours {LOCK_FILE}`, and run again."
        )
    with suppress(DvcException, Invalid, AttributeError):
        stages: dict[str, Record] = load_yaml(LOCK_FILE).get("stages", {})
        last = COMPILED_LOCK_FILE_STAGE_SCHEMA(next(reversed(stages.values()), None))
        if content.endswith(b"\n") and all("size" in out for out in last.get("outs") or [{}]):
            return stages
    return {}


def secure_locked_results(repo: Repo) -> None:
    """Run before outputs are replaced, so that going back to them recomputes nothing."""
    for entry in read_lock().values():
        secure(repo, entry)


def record(repo: Repo) -> set[str]:
    """One atomic write. Returns the stages without proof, which keep their old entries."""
    with lock_repo(repo):
        pipeline, old = Pipeline(repo), read_lock()
        proofs = {name: proof(pipeline, s, old.get(name)) for name, s in pipeline.stages.items()}
        new = {name: entry for name, found in proofs.items() if (entry := found or old.get(name))}
        if new != old:
            write_yaml_atomically(LOCK_FILE, {"schema": "2.0", "stages": new}, repo.tmp_dir)
    return {name for name, found in proofs.items() if found is None}
