"""Score, rank and run fact extractors."""

from klueflow.cli import facts_extract, facts_from_re, facts_rank, facts_score

COMMANDS = {
    "score": facts_score,
    "rank": facts_rank,
    "extract": facts_extract,
    "from-re": facts_from_re,
}
