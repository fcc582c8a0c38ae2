"""What is wrong across the keys of `bertscore` and `facts`."""

from collections.abc import Iterable, Iterator

from klueflow.settings.generated_schema import Extractor
from klueflow.settings.schema import Params
from klueflow.settings.section import SET_NAME

ASKING = {"prompt", "relations", "decoding"}
KEYS_OF = {"predictions": {"encoding"}, "checkpoint": {*ASKING, "threads"}, "server": ASKING}


def generated_problems(params: Params) -> Iterator[str]:
    facts = params.facts
    named: dict[str, Iterable[str]] = {
        "bertscore": params.bertscore,
        "facts.notes": facts.notes,
        "facts.systems": facts.systems,
    }
    for key, names in named.items():
        for name in (name for name in names if not SET_NAME.fullmatch(name)):
            yield f"{key}.{name}: a name is a-z, then any of a-z, 0-9, '_' and '-'"
    for name, rewrites in params.bertscore.items():
        if rewrites.private and rewrites.by:
            yield f"bertscore.{name}.by: would put values of a private file into git"
    users = {f"facts.systems.{name}": own.notes for name, own in facts.systems.items()}
    users |= {f"facts.re_models.{name}": own.notes for name, own in facts.re_models.items()}
    for key in (key for key, notes in users.items() if notes not in facts.notes):
        yield f"{key}.notes: {users[key]!r} is not under facts.notes"
    for name, notes in facts.notes.items():
        if (notes.source is None) == (notes.klue_re is None):
            yield f"facts.notes.{name}: give one of source and klue_re"
        if name not in users.values():
            yield f"facts.notes.{name}: no system has these notes"
    for name, system in facts.systems.items():
        yield from (f"facts.systems.{name}{problem}" for problem in _extractor_problems(system))
    for name in facts.re_models:
        if "re" not in params.tasks or name not in params.models:
            yield f"facts.re_models.{name}: needs re under tasks, and {name} under models"
        if name in facts.systems:
            yield f"facts.re_models.{name}: one of facts.systems has this name too"


def _extractor_problems(system: Extractor) -> Iterator[str]:
    if len(kinds := [kind for kind in KEYS_OF if getattr(system, kind) is not None]) != 1:
        yield f": give one of {', '.join(KEYS_OF)}"
        return
    for key in sorted(system.model_fields_set - {"notes", *KEYS_OF, *KEYS_OF[kinds[0]]}):
        yield f".{key}: has no effect with {kinds[0]}"
