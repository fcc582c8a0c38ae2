"""A classifier's files, and what they say of it before it is loaded."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from klueflow.base.errors import InputError
from klueflow.base.files import Record

EXPORT, MODULES = "klueflow.json", "modules.json"
# Beside the weights and the tokenizer, where it has them.
OTHER_FILES = (
    *("special_tokens_map.json", "added_tokens.json", "vocab.json", "merges.txt", "*.model"),
    *(EXPORT, "head.safetensors", "options.json"),
    *(MODULES, "sentence_bert_config.json", "config_sentence_transformers.json"),
    *(f"[0-9]_*/{name}" for name in ("config.json", "model.safetensors", "pytorch_model.bin")),
)
SEQUENCE, TOKEN, SPAN = "SequenceClassification", "TokenClassification", "QuestionAnswering"
EMBEDDING = "embedding"


def other_files(names: Iterable[str]) -> list[str]:
    def fits(name: str, pattern: str) -> bool:
        return fnmatchcase(name, pattern) and name.count("/") == pattern.count("/")

    return sorted(name for name in names if any(fits(name, own) for own in OTHER_FILES))


@dataclass(frozen=True)
class About:
    # SEQUENCE, TOKEN, SPAN, EMBEDDING or EXPORT. For any other model, the name of its class.
    head: str
    # From class 0 on.
    labels: list[str]
    # For an export, the task whose code it runs.
    task: str = ""

    @classmethod
    def of(cls, origin: str, names: Iterable[str], read: Callable[[str], bytes]) -> "About":
        if "config.json" not in (present := set(names)):
            raise InputError(f"{origin} has no config.json")
        try:
            if EXPORT in present:
                about = json.loads(read(EXPORT))
                like = about["settings"].get("like", about["task"])
                return cls(EXPORT, list(about["vocabulary"].get("labels", ())), like)
            return cls._of_config(json.loads(read("config.json")), MODULES in present)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{origin}: its configuration is unreadable: {error!r}") from None

    @classmethod
    def _of_config(cls, config: Record, has_modules: bool) -> "About":
        name = [*(config.get("architectures") or ()), "model of no named class"][0]
        head = next((own for own in (SEQUENCE, TOKEN, SPAN) if name.endswith(f"For{own}")), None)
        is_bare = has_modules or (name.endswith("Model") and "Head" not in name)
        # Two classes with no names are the default, which transformers does not write.
        labels = config.get("id2label") or {
            n: f"LABEL_{n}" for n in range(config.get("num_labels", 2))
        }
        listed = [str(labels[number]) for number in sorted(labels, key=int)]
        return cls(head or (EMBEDDING if is_bare else name), listed)
