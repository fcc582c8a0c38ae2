"""Column names and labels as people type them: in any letter case, with stray spaces."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from klueflow.base.hangul import compose_hangul

NOT_A_LETTER = re.compile(r"[\W_]+")


def trimmed(name: object) -> str:
    return " ".join(compose_hangul(str(name)).split())


def folded(name: object) -> str:
    return trimmed(name).casefold()


def letters(text: str) -> str:
    """Texts that are equal in these are duplicates."""
    return NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold())


WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
# From the strictest to the loosest.
FORMS: tuple[Callable[[object], str], ...] = (str, trimmed, folded)


def match_columns(
    header: Iterable[Any], names: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    """For each field, the positions in the header of the first of its names that occurs."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(folded(name), []).append(position)
    found = {
        f: [positions[n] for n in map(folded, own) if n in positions] for f, own in names.items()
    }
    return {field: places[0] for field, places in found.items() if places}


class LabelSpelling:
    """Gives each label its listed spelling. The closest one wins, so IT and it can be two labels.

    What matches no label, or two equally well, is left for checks to name.
    """

    def __init__(
        self,
        labels: Iterable[str],
        other_names: Mapping[str, str] | None = None,
        rewrite: Callable[[str], str] = str,
    ) -> None:
        """`rewrite` gives a second chance to a value that matches nothing."""
        listed = {label: label for label in labels}
        spell = _closest_of(listed)
        meanings = listed | {name: spell(label) for name, label in (other_names or {}).items()}
        self._closest, self._rewrite, self._labels = _closest_of(meanings), rewrite, {*listed}
        self._seen: dict[str | tuple[int], Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            try:
                return list(map(self._seen.__getitem__, value))
            except (KeyError, TypeError):
                return [self(item) for item in value]
        if type(value) is float and value.is_integer():
            # A column of whole numbers with a gap in it is saved so.
            value = int(value)
        if type(value) not in (str, int):
            return value
        key = value if type(value) is str else (value,)
        if key not in self._seen:
            self._seen[key] = self._spelled(value)
        return self._seen[key]

    def _spelled(self, value: str | int) -> Any:
        if (found := self._closest(value)) in self._labels or found != value:
            return found
        whole = WHOLE_NUMBER.fullmatch(text := str(value).strip())
        other = whole[1] if whole else self._rewrite(text)
        return value if other == text else self._closest(other)


def _closest_of(meanings: Mapping[str, str]) -> Callable[[Any], Any]:
    labels_by_form: dict[tuple[object, str], set[str]] = {}
    for name, label in meanings.items():
        for form in FORMS:
            labels_by_form.setdefault((form, form(name)), set()).add(label)

    def closest(value: Any) -> Any:
        fits = filter(None, (labels_by_form.get((form, form(value))) for form in FORMS))
        label, *others = next(fits, {value})
        return value if others else label

    return closest
