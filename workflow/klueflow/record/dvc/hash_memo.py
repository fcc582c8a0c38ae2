"""Makes DVC hash users' files every time, so that no timestamp decides whether they changed."""

import os

from dvc.repo import Repo

from klueflow.data.local import LOCAL_ROOT

# Too large to hash for every `dvc status`. Snakemake hashes these on every run as well.
WEIGHTS = ("*.safetensors", "*.bin")


def always_rehash_local_files(repo: Repo) -> None:
    """DVC remembers a file's hash by its size, inode and timestamp, which an edit can keep.

    It has no setting against that, and `dvc repro` runs none of our code before it looks. So its
    memo for this workspace, an SQLite table, gets a trigger that leaves those files out.
    """
    sql = repo.state.hashes._sql_retry
    if sql("SELECT 1 FROM sqlite_master WHERE name = 'klueflow_local'").fetchall():
        return
    folder = os.path.join(repo.root_dir, LOCAL_ROOT, "").replace("'", "''")

    def is_local(key: str) -> str:
        others = "".join(f" AND {key} NOT GLOB '{pattern}'" for pattern in WEIGHTS)
        return f"instr({key}, '{folder}') = 1{others}"

    with repo.state.hashes.transact(retry=True):
        sql(f"DELETE FROM Cache WHERE {is_local('key')}")
        sql(
            "CREATE TRIGGER IF NOT EXISTS klueflow_local BEFORE INSERT ON Cache "
            f"WHEN {is_local('NEW.key')} BEGIN SELECT RAISE(IGNORE); END"
        )
