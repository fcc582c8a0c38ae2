"""It has no stage of its own. The shared `answers` reads its files."""

from klueflow.record.runs import Keys

STAGES: dict[str, Keys] = {}
