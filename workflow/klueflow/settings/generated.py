"""The settings of the stages that `bertscore` and `facts` switch on."""

from dataclasses import asdict
from pathlib import Path

from klueflow.bertscore.bands import check_bands
from klueflow.bertscore.options import Options
from klueflow.errors import InputError
from klueflow.facts.klue_re import RELATIONS
from klueflow.facts.policies import policies_with
from klueflow.facts.prompts import Decoding, check_prompt
from klueflow.facts.server import Connection, check_url
from klueflow.files import Record
from klueflow.generated import BERTSCORE, FACTS, PAIRS, Generated
from klueflow.settings.generated_schema import Extractor, Notes, Rewrites
from klueflow.settings.input_files import ON_DISK, InputFiles
from klueflow.settings.schema import DataSource, Params
from klueflow.settings.sources import check_privacy, pin_data, pin_pretrained, under_key
from klueflow.sources.local import SAMPLE_ROOT
from klueflow.sources.pretrained import CHAT_FILES, TOKENIZER_FILES, WEIGHT_FILES


def generated_entries(params: Params) -> list[Generated]:
    facts, seeds = params.facts, sorted(params.seeds)
    entries = [Generated(BERTSCORE, name, PAIRS, "bertscore", []) for name in params.bertscore]
    entries += [Generated(FACTS, n, s.notes, "extract", []) for n, s in facts.systems.items()]
    entries += [Generated(FACTS, n, m.notes, "re_facts", seeds) for n, m in facts.re_models.items()]
    return entries


def generated_settings(params: Params, inputs: InputFiles = ON_DISK) -> dict[str, Record]:
    facts, entries = params.facts, generated_entries(params)
    files: dict[str, Record] = {}
    for place, (name, rewrites) in enumerate(params.bertscore.items()):
        files[f"bertscore/{name}"] = _bertscore(f"bertscore.{name}", rewrites, inputs)
        files[f"bertscore_score/{name}"] = rewrites.model_dump(include={"bands", "by"}) | {
            "name": name,
            "compared_with": list(params.bertscore)[:place],
        }
    with under_key("facts.policies"):
        policies = {name: asdict(policy) for name, policy in policies_with(facts.policies).items()}
    for name, notes in facts.notes.items():
        own = [asdict(entry) for entry in entries if (entry.task, entry.eval_set) == (FACTS, name)]
        files[f"notes/{name}"] = _notes(f"facts.notes.{name}", notes, inputs)
        files[f"facts_score/{name}"] = {"generated": own, "policies": policies}
    for name, system in facts.systems.items():
        notes = facts.notes[system.notes]
        extract, connection = _extractor(f"facts.systems.{name}", system, notes, inputs)
        # No stage depends on the second, so a longer timeout asks nothing again.
        files |= {f"extract/{name}": extract, f"connection/{name}": connection}
    return files | {f"re_facts/{name}": {"seeds": sorted(params.seeds)} for name in facts.re_models}


def _pin(key: str, source: str, private: bool, inputs: InputFiles) -> Record:
    with under_key(key):
        path = Path(source)
        if SAMPLE_ROOT not in path.parents or ".." in path.parts:
            check_privacy(path := inputs.local(source, "file"), private, inputs)
        elif not inputs.is_file(path):
            raise InputError(f"{path} is not a file")
    return {"path": path.as_posix(), "sha256": inputs.sha256(path)}


def _bertscore(key: str, given: Rewrites, inputs: InputFiles) -> Record:
    with under_key(key):
        Options(baseline=given.baseline)
        check_bands(given.bands)
    model = pin_pretrained(
        f"{key}.checkpoint", given.checkpoint, WEIGHT_FILES, TOKENIZER_FILES, files=inputs
    )
    return given.model_dump(exclude={"source", "bands", "by"}) | {
        "own": {"source": _pin(f"{key}.source", given.source, given.private, inputs)},
        "checkpoint": model,
    }


def _notes(key: str, given: Notes, inputs: InputFiles) -> Record:
    files = {"source": given.source, "aliases": given.aliases}
    own = {
        name: _pin(f"{key}.{name}", path, given.private, inputs)
        for name, path in files.items()
        if path
    }
    source = DataSource(source=given.klue_re or "", private=given.private)
    klue_re = pin_data(key, source, "re", ["dev"], "klue_re", inputs) if given.klue_re else None
    return given.model_dump(exclude=set(files)) | {"own": own, "klue_re": klue_re}


def _extractor(
    key: str, given: Extractor, notes: Notes, inputs: InputFiles
) -> tuple[Record, Record]:
    if given.predictions:
        own = {"source": _pin(f"{key}.predictions", given.predictions, notes.private, inputs)}
        return {"own": own, "encoding": given.encoding}, {}
    # Never from the gold, or correcting one triple could ask the model everything again.
    relations = given.relations or (RELATIONS if notes.klue_re else [])
    asking = {"prompt": given.prompt, "relations": relations} | given.decoding.model_dump()
    with under_key(key):
        if "{relations}" in given.prompt and not relations:
            raise InputError("the prompt has {relations}, so list them under relations")
        check_prompt(given.prompt)
        Decoding(**given.decoding.model_dump())
        if given.server:
            connection = given.server.model_dump()
            server = {name: connection.pop(name) for name in ("url", "model", "digest")}
            check_url(server["url"])
            return asking | {"server": server}, asdict(Connection(**connection))
    assert given.checkpoint
    parts = (WEIGHT_FILES, TOKENIZER_FILES, *([choice] for choice in CHAT_FILES))
    checkpoint = pin_pretrained(f"{key}.checkpoint", given.checkpoint, *parts, files=inputs)
    return asking | {"checkpoint": checkpoint, "threads": given.threads}, {}
