"""What differs between two mappings, and values short enough to show."""

import json
from collections.abc import Mapping
from textwrap import shorten
from typing import Any

VALUE_CHARACTERS = 200


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), VALUE_CHARACTERS, placeholder=" …")


def differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def moves(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    keys = differing(before, after)
    return [f"{key}: {shown(before.get(key))} → {shown(after.get(key))}" for key in keys]
