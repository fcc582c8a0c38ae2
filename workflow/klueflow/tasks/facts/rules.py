"""When two spellings, or two directions, are the same fact."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.base.user_files import read_user_json
from klueflow.tasks.facts.triples import Triple

# 도 and 만 are left out, or 경기도 would be 경기, and 3만 would be 3.
ANYWHERE = ("의", "에", "에서", "에게", "에는", "에서는", "한테", "께", "께서", "부터", "까지")
AFTER_CONSONANT = ("이", "은", "을", "과", "으로", "이랑")
AFTER_VOWEL = ("가", "는", "를", "와", "로", "랑")
FINAL_L = 8


@lru_cache(maxsize=2**14)
def normalised(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


def stems(word: str) -> list[str]:
    """The word without each particle that it could end in."""
    return [
        stem
        for particle in (*ANYWHERE, *AFTER_CONSONANT, *AFTER_VOWEL)
        if (stem := word.removesuffix(particle)) not in ("", word) and _takes(stem[-1], particle)
    ]


def _takes(syllable: str, particle: str) -> bool:
    if particle in ANYWHERE or not "가" <= syllable <= "힣":
        return True
    final = (ord(syllable) - ord("가")) % 28
    return (particle in AFTER_CONSONANT) == bool(final) or (particle, final) == ("로", FINAL_L)


@dataclass(frozen=True)
class Rules:
    # Other names of an entity or a relation.
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    strip_particles: bool = False
    symmetric: Sequence[str] = ()
    inverse: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Contradictions are refused before any scoring.
        _ = self._reversed

    @cached_property
    def _main_names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for main, others in self.aliases.items():
            for name in (main, *others):
                if names.setdefault(normalised(name), normalised(main)) != normalised(main):
                    raise InputError(f"aliases: {name!r} stands for two different names")
        return names

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name, main in self._main_names.items():
            spellings.setdefault(main, []).append(name)
        return spellings

    @cached_property
    def _reversed(self) -> dict[str, str]:
        """The relation that holds with subject and object swapped."""
        found, _ = dict[str, str](), self._main_names
        for pair in [*((name, name) for name in self.symmetric), *self.inverse.items()]:
            for one, other in (pair, pair[::-1]):
                if found.setdefault(self._name(one), self._name(other)) != self._name(other):
                    raise InputError(f"the relation {one!r} has two different inverses")
        return found

    def _name(self, text: str) -> str:
        return self._main_names.get(normalised(text), normalised(text))

    def _readings(self, entity: str) -> set[str]:
        """Only a prediction loses its particle. Stripping the gold would make 고양이 into 고양."""
        word = normalised(entity)
        return {self._name(w) for w in (word, *(stems(word) if self.strip_particles else ()))}

    def gold_key(self, triple: Triple) -> tuple[str, ...]:
        return (*map(self._name, triple[:3]), *triple[3:])

    def predicted_keys(self, triple: Triple) -> set[tuple[str, ...]]:
        """The gold keys that this prediction can match."""
        pairs = [(s, o) for s in self._readings(triple[0]) for o in self._readings(triple[2])]
        relation = self._name(triple[1])
        keys: set[tuple[str, ...]] = {(s, relation, o) for s, o in pairs}
        if back := self._reversed.get(relation):
            keys |= {(o, back, s) for s, o in pairs}
        return {(*key, *triple[3:]) for key in keys}

    def is_grounded(self, triple: Triple, text: str) -> bool:
        def occurs(entity: str) -> bool:
            names = (
                n for main in self._readings(entity) for n in self._spellings.get(main, [main])
            )
            return any(name and name in normalised(text) for name in names)

        return occurs(triple[0]) and occurs(triple[2])

    def describe(self) -> str:
        parts = ["one-to-one within a note, after NFKC, case folding and dropping all spaces"]
        parts += [f"aliases of {len(self.aliases)} names"] if self.aliases else []
        parts += ["a prediction's last particle is optional"] if self.strip_particles else []
        parts += [f"{name} is symmetric" for name in self.symmetric]
        parts += [f"{one} is the inverse of {other}" for one, other in self.inverse.items()]
        return "; ".join(parts)


EXACT = Rules()


def read_aliases(path: Path, encoding: str = "utf-8") -> dict[str, list[str]]:
    content = read_user_json(path, encoding)
    shape = 'expected {"name": ["another name", ...], ...}'
    if not isinstance(content, dict):
        raise InputError(f"{path}: {shape}")
    for name, others in content.items():
        if not isinstance(others, list) or not all(isinstance(o, str) for o in others):
            raise InputError(f"{path}: at {name!r}, {shape}")
    return content
