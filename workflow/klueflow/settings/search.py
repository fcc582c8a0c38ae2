"""A task's `search`: the values to try for some of its settings."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod

from klueflow.base.files import Record, value_sha256

SEARCH_KEYS = ("search", "max_trials")
MAX_GRID, MAX_TRIALS = 100_000, 500
# Why a setting, or one of its values, cannot be searched.
REFUSED = {
    "max_eval": "shapes only the evaluation, which a search never sees",
    "holdout_share": "would score the trials on different rows",
}
ON_DEV = "a search never sees dev, so it cannot try `dev`"


def search_problems(
    layer: Record, key: str, setting_problems: Callable[[Record, str], Iterable[str]]
) -> Iterator[str]:
    """`setting_problems` checks one layer of ordinary settings, under a key."""
    search = layer.get("search") or {}
    if not isinstance(search, dict):
        yield f"{key}.search: expected settings with lists of values, such as {{epochs: [2, 4]}}"
        return
    for where, limit in ((key, layer), (f"{key}.search", search)):
        if (most := limit.get("max_trials")) is not None and (type(most) is not int or most < 1):
            yield f"{where}.max_trials: expected a whole number above 0, found {most!r}"
    for name, values in _grid(search).items():
        if name in REFUSED:
            yield f"{key}.search.{name}: {REFUSED[name]}"
        elif not (isinstance(values, list) and values):
            yield f"{key}.search.{name}: expected a list of values to try, found {values!r}"
        elif (name, True) == ("select", "dev" in values):
            yield f"{key}.search.select: {ON_DEV}"
        elif any(value in values[:place] for place, value in enumerate(values)):
            yield f"{key}.search.{name}: a value is listed twice"
        else:
            for value in values:
                yield from setting_problems({name: value}, f"{key}.search")


def _grid(search: Record) -> Record:
    return {name: values for name, values in search.items() if name != "max_trials"}


def merged_search(layers: Iterable[Record | None]) -> tuple[Record, int | None]:
    """The grid and `max_trials`. A later layer replaces the search, or fixes one of its keys."""
    grid: Record = {}
    most = None
    for layer in filter(None, layers):
        if "search" in layer:
            grid, most = _grid(layer["search"] or {}), (layer["search"] or {}).get("max_trials")
        else:
            grid = {name: values for name, values in grid.items() if name not in layer}
        most = layer.get("max_trials", most)
    return grid, most


def size_problem(grid: Record, most: int | None) -> str | None:
    if (size := prod(map(len, grid.values()))) > MAX_GRID:
        return f"has {size:,} combinations, and the limit is {MAX_GRID:,}"
    if min(size, most or size) > MAX_TRIALS:
        return f"has {size:,} combinations. Set max_trials to at most {MAX_TRIALS}."
    return None


def trial_values(grid: Record, most: int | None, seed: int) -> list[Record]:
    """In the listed order. Each is drawn by its own hash, so a new value leaves the draw alone."""
    names = sorted(grid)
    every = [dict(zip(names, own, strict=True)) for own in product(*map(grid.__getitem__, names))]
    drawn = sorted(range(len(every)), key=lambda place: value_sha256([seed, every[place]]))
    return [every[place] for place in sorted(drawn[:most])]
