"""The text of dvc.lock, read without DVC."""

from functools import lru_cache

import yaml

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.record.parsed import recalled

# Every scalar as text, which is quick, and keeps a hash such as 1234e56 from becoming a number.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@lru_cache(maxsize=4)
def parse_lock(content: bytes) -> dict[str, Record]:
    """DVC rewrites the file in place, so a kill can cut it. It then counts as empty."""
    if b"\n<<<<<<<" in content:
        raise InputError(
            "dvc.lock has a merge conflict. Take either side, for example with "
            "`git checkout --ours dvc.lock`, and run again."
        )
    try:
        whole = recalled("lock", [content], lambda: yaml.load(content, LOADER))
        stages: dict[str, Record] = whole["stages"]
        last = next(reversed(stages.values()))
        is_whole = content.endswith(b"\n") and all("size" in out for out in last["outs"])
    except (yaml.YAMLError, AttributeError, KeyError, StopIteration, TypeError):
        return {}
    return stages if is_whole else {}


def hashes_in(entry: Record | None, part: str) -> dict[str, str]:
    """Of the `deps` or the `outs` of a lock entry or a receipt, by path."""
    return {item["path"]: item.get("md5", "") for item in (entry or {}).get(part, ())}
