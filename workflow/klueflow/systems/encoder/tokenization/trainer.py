"""A WordPiece or BPE vocabulary, trained so that equal text gives equal bytes."""

from collections.abc import Iterable

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from klueflow.base.files import Record
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer
from klueflow.systems.encoder.vocabularies import unknown_id

PREFIX = "##"
# ASCII has tokens even if the training text lacks it: RE marks its entities with it.
ALWAYS_KNOWN = "".join(map(chr, range(33, 127)))


def train_tokenizer(base: Tokenizer, splitter: OffsetTokenizer, texts: Iterable[str]) -> Tokenizer:
    """The normalizer, the special tokens and their places around the text are those of `base`."""
    options = splitter.options["train"]
    distinct = sorted(set(texts))
    corpus = [splitter.morphemes.spaced(t)[0] for t in distinct] if splitter.morphemes else distinct
    unknown = str(base.id_to_token(index)) if (index := unknown_id(base)) is not None else "[UNK]"
    around = [str(base.id_to_token(t)) for t, _ in splitter.templates[2] if t is not None]
    specials = list(dict.fromkeys([*around, unknown]))

    build = _word_piece if options["algorithm"] == "wordpiece" else _byte_pairs
    tokenizer = build(base, corpus, options, specials, unknown)
    tokenizer.add_special_tokens(specials)
    tokenizer.add_tokens(splitter.options["added_tokens"])

    def template(segments: int) -> list[str]:
        names = iter(["$A", "$B"])
        parts = splitter.templates[segments]
        return [f"{next(names) if t is None else base.id_to_token(t)}:{kind}" for t, kind in parts]

    tokenizer.post_processor = processors.TemplateProcessing(
        single=template(1),
        pair=template(2),
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in specials],
    )
    return tokenizer


def _untrained(
    model: models.Model, base: Tokenizer, words: pre_tokenizers.PreTokenizer
) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = base.normalizer, words
    return tokenizer


def _trainer_options(options: Record, first_tokens: list[str]) -> Record:
    return {
        "vocab_size": options["vocab_size"],
        "min_frequency": options["min_frequency"],
        "special_tokens": first_tokens,
        "initial_alphabet": list(ALWAYS_KNOWN),
        "show_progress": False,
    }


def _word_piece(
    base: Tokenizer, corpus: list[str], options: Record, specials: list[str], unknown: str
) -> Tokenizer:
    words = pre_tokenizers.BertPreTokenizer()
    learner = _untrained(models.WordPiece(unk_token=unknown), base, words)
    normalized = map(base.normalizer.normalize_str, corpus) if base.normalizer else corpus
    characters = {c for text in normalized for c in text if not c.isspace()} | set(ALWAYS_KNOWN)
    # The trainer numbers these in hash order and breaks ties by number, unless they exist already.
    inner = [PREFIX + character for character in sorted(characters)]
    learner.train_from_iterator(
        corpus, trainers.WordPieceTrainer(**_trainer_options(options, specials + inner))
    )
    tokenizer = _untrained(learner.model, base, words)
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _byte_pairs(
    base: Tokenizer, corpus: list[str], options: Record, specials: list[str], unknown: str
) -> Tokenizer:
    steps = [
        pre_tokenizers.WhitespaceSplit(),
        pre_tokenizers.Metaspace(),
        pre_tokenizers.Punctuation(),
    ]
    tokenizer = _untrained(models.BPE(unk_token=unknown), base, pre_tokenizers.Sequence(steps))
    tokenizer.train_from_iterator(
        corpus, trainers.BpeTrainer(**_trainer_options(options, specials))
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer
