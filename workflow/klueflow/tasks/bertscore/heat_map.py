"""The token similarities behind one pair's score."""

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.tasks.bertscore.matching import similarities
from klueflow.tasks.bertscore.options import DEFAULTS, Options
from klueflow.tasks.bertscore.pairs import Pair
from klueflow.tasks.bertscore.scorer import BertScorer


def token_similarities(reference: str, candidate: str, options: Options = DEFAULTS) -> Record:
    """A row for each token of the candidate. [CLS] and [SEP] are in, since tokens match them."""
    pairs = [Pair([reference], candidate)]
    scorer = BertScorer(options, pairs)
    encoder = scorer.encoder
    sides = [encoder.tokenize(text) for text in (candidate, reference)]
    if not all(any(side.is_text) for side in sides):
        raise InputError("one of the two texts is empty")
    if any(side.unknown for side in sides):
        raise InputError(f"{encoder.files.source} reads one of the two texts only as [UNK]")
    rows, columns = ([encoder.tokenizer.id_to_token(i) for i in side.ids] for side in sides)
    table = similarities(*encoder.embed(sides, options.layer))[0].double().round(decimals=4)
    found = {"candidate": rows, "reference": columns, "similarities": table.tolist()}
    return found | next(scorer.score(pairs))
