"""Scores and ranks extractors. Gold and predictions are files, or lists of their objects."""

from collections.abc import Mapping

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.statistics.directions import value_range
from klueflow.statistics.systems import MIN_UNITS, estimate
from klueflow.tasks.facts.lines import Source
from klueflow.tasks.facts.metrics import total_counts
from klueflow.tasks.facts.notes import is_pair_given, read_notes
from klueflow.tasks.facts.policies import POLICIES, Policy
from klueflow.tasks.facts.predictions import read_answers
from klueflow.tasks.facts.ranking import rank
from klueflow.tasks.facts.rules import EXACT, Rules
from klueflow.tasks.facts.system import FactSystem, fact_system


def score_facts(
    gold: Source, predictions: Source, rules: Rules = EXACT, encoding: str = "utf-8"
) -> Record:
    """Rates run from 0 to 100. One with nothing to count is None, and a note says why."""
    notes = read_notes(gold, encoding)
    system = _system(notes, predictions, rules, encoding)
    found = estimate([system])[0] if len(set(system.units)) >= MIN_UNITS else {}
    intervals = {name: own.interval(*value_range(name)) for name, own in found.items()}
    return _scored(system) | {"intervals": intervals} | _corpus(notes, rules)


def rank_facts(
    gold: Source,
    predictions: Mapping[str, Source],
    rules: Rules = EXACT,
    policies: Mapping[str, Policy] = POLICIES,
    encoding: str = "utf-8",
) -> Record:
    if not predictions:
        raise InputError("there is no system to rank")
    notes = read_notes(gold, encoding)
    systems = {name: _system(notes, own, rules, encoding) for name, own in predictions.items()}
    return {
        "systems": [{"system": name} | _scored(system) for name, system in systems.items()],
        "rankings": rank(systems, policies),
        **_corpus(notes, rules),
    }


def _system(notes: list[Record], predictions: Source, rules: Rules, encoding: str) -> FactSystem:
    answers = read_answers(predictions, [note["id"] for note in notes], encoding)
    return fact_system(notes, [answers], rules)


def _corpus(notes: list[Record], rules: Rules) -> Record:
    return {"n": len(notes), "pair_given": is_pair_given(notes), "matching": rules.describe()}


def _scored(system: FactSystem) -> Record:
    counts = total_counts(system.tallies[0])
    return {"metrics": system.points()[0], "counts": counts, "notes": system.notes()}
