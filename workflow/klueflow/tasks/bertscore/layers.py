"""Which layer agrees best with people's similarity scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import pearsonr, spearmanr

from klueflow.answers.score_files import read_gold
from klueflow.base.errors import InputError
from klueflow.base.files import AnyPath, Record
from klueflow.data.validation.reading import PLAIN, ReadOptions
from klueflow.tasks.bertscore.options import DEFAULTS, Options, signature_text
from klueflow.tasks.bertscore.pairs import Pair


def search_layers(
    path: AnyPath, options: Options = DEFAULTS, reading: ReadOptions = PLAIN
) -> Record:
    """On KLUE-STS or KorSTS, with sentence1 as the reference. Correlations are times 100."""
    path = Path(path)
    # KorSTS repeats its ids, and none is needed here.
    without_ids = replace(reading, columns={"id": None, **reading.columns})
    rows, _ = read_gold("sts", path, without_ids)
    human = [row["label"] for row in rows]
    if len(rows) < 3 or len(set(human)) < 2:
        raise InputError(f"{path}: a correlation needs three pairs, with scores that differ")
    from klueflow.tasks.bertscore.encoder import TokenEncoder
    from klueflow.tasks.bertscore.matching import Idf, match_pairs

    encoder = TokenEncoder(options)
    idf = Idf(encoder.tokenize(row["sentence1"]) for row in rows) if options.idf else None
    pairs = (Pair([row["sentence1"]], row["sentence2"]) for row in rows)
    matches = list(match_pairs(encoder, pairs, None, idf))
    layers = [
        {"layer": layer, **_correlations(f1, human)}
        for layer, f1 in enumerate(np.array([match.scores[0].tolist() for match in matches]).T)
    ]
    defined = [row for row in layers if row["pearson"] is not None]
    return {
        "signature": signature_text(
            model=encoder.files.name, idf=idf.name if idf else "no", max_length=encoder.max_length
        ),
        "n": len(rows),
        "n_cut": sum("cut" in match.flags for match in matches),
        "n_unknown": sum("unknown" in match.flags for match in matches),
        "layers": layers,
        "best_layer": max(defined, key=lambda row: row["pearson"])["layer"] if defined else None,
    }


def _correlations(f1: np.ndarray, human: list[float]) -> Record:
    return {
        name: 100 * float(measure(f1, human).statistic) if np.ptp(f1) > 1e-5 else None
        for name, measure in (("pearson", pearsonr), ("spearman", spearmanr))
    }
