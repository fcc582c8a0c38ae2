"""Scores and ranks every system of one corpus, from their stored answers."""

from pathlib import Path

from klueflow.facts.metrics import counts_beside, total_counts
from klueflow.facts.policies import Policy
from klueflow.facts.ranking import rank
from klueflow.facts.rules import Rules
from klueflow.facts.system import fact_system
from klueflow.files import read_document, read_stored_lines, write_document
from klueflow.generated import Generated
from klueflow.statistics.sets import analyse, write_index


def run(
    settings: Path, notes: Path, replies: Path, scores: Path, out: Path, examples: Path
) -> None:
    given, about = read_document(settings), read_document(notes / "about.json")
    rows, rules = read_stored_lines(notes / "notes.jsonl"), Rules(**about["rules"])
    entries, systems = Generated.all_in(given), {}
    for entry in entries:
        files = (replies / entry.maker / entry.model / entry.answer_file(s) for s in entry.runs)
        system = systems[entry.model] = fact_system(
            rows, list(map(read_stored_lines, files)), rules
        )
        for place, (seed, metrics) in enumerate(zip(entry.runs, system.points(), strict=True)):
            counts = counts_beside(total_counts(system.tallies[place]))
            beside = {
                "n": len(rows),
                "notes": system.notes(place),
                "counts": sorted(counts.items()),
            }
            path = Path(f"{scores}{entry.score_folder(seed)}", f"{entry.eval_set}.json")
            write_document(path, metrics | beside)
    trusted = {name: list(metrics) for name in systems}
    seeds = {entry.model: entry.seeds for entry in entries}
    found = analyse(entry.eval_set, systems, trusted, seeds, about["private"], examples, ["f1"])
    policies = {name: Policy(**own) for name, own in given["policies"].items()}
    write_document(out, found | {"rankings": rank(systems, policies)})
    write_index(examples)
