"""Turns a tokenizer's files into the one tokenizer.json that every later stage loads."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer

from klueflow.base.errors import InputError
from klueflow.base.files import Record, write_text
from klueflow.base.user_files import read_user_json, read_user_text
from klueflow.pretrained.files import TOKENIZER_FILES, fetch
from klueflow.pretrained.tokenizer_options import with_options


def write_effective_tokenizer(
    source: Record, target: Path, what: str, options: Record | None = None
) -> dict[str, str]:
    """Returns the hashes of the files that it was made from."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = fetch(source, TOKENIZER_FILES, folder, what)
        try:
            tokenizer = _as_saved(folder) if "tokenizer.json" in files else _converted(folder)
        # `tokenizers` raises plain Exception for a malformed file.
        except Exception as error:
            cause = str(error).replace(f"{scratch}/", "")
            raise InputError(f"the tokenizer in {source['source']} is unusable: {cause}") from None
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if getattr(tokenizer.model, "dropout", None):
            # BPE dropout is unseeded, so no run could be repeated.
            tokenizer.model.dropout = None
        write_text(target, (with_options(tokenizer, options) if options else tokenizer).to_str())
        return files


def _as_saved(folder: Path) -> Tokenizer:
    """Not through AutoTokenizer, which would discard an edited normalizer."""
    tokenizer = Tokenizer.from_str(read_user_text(folder / "tokenizer.json"))
    if (folder / "vocab.txt").exists():
        listed = read_user_text(folder / "vocab.txt").rstrip("\n").split("\n")
        in_text = {token: index for index, token in enumerate(listed)}
        missing = in_text.items() - tokenizer.get_vocab().items()
        extra = tokenizer.get_vocab(with_added_tokens=False).items() - in_text.items()
        if differing := missing | extra:
            index, token = min((index, token) for token, index in differing)
            raise InputError(
                f"vocab.txt and tokenizer.json disagree, first at id {index} ({token!r}). "
                "Delete the one that is out of date."
            )
    options = folder / "tokenizer_config.json"
    if options.exists() and isinstance(tokenizer.normalizer, BertNormalizer):
        lowers = tokenizer.normalizer.lowercase
        if read_user_json(options).get("do_lower_case", lowers) != lowers:
            print(
                "warning: do_lower_case in tokenizer_config.json has no effect; "
                f"tokenizer.json decides, and says lowercase: {lowers}",
                file=sys.stderr,
            )
    return tokenizer


def _converted(folder: Path) -> Tokenizer:
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not isinstance(backend := getattr(loaded, "backend_tokenizer", None), Tokenizer):
        raise InputError("it gives no character offsets")
    return backend
