"""Column names and labels as people type them: in any letter case, with stray spaces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from klueflow.hangul import compose_hangul


def folded(name: object) -> str:
    return " ".join(compose_hangul(str(name)).split()).casefold()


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
    """Gives each label its listed spelling. What matches no label is left for checks to name."""

    def __init__(self, labels: Iterable[str], other_names: Mapping[str, str] | None = None) -> None:
        self._listed = {folded(label): label for label in labels}
        self._listed |= {
            folded(name): self._listed.get(folded(label), label)
            for name, label in (other_names or {}).items()
        }
        self._seen: dict[str | int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self(item) for item in value]
        if type(value) not in (str, int):
            return value
        if value not in self._seen:
            self._seen[value] = self._listed.get(folded(value), value)
        return self._seen[value]
