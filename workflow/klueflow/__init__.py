"""Reproducible Korean language-understanding scores."""

import sys
from typing import TYPE_CHECKING

from klueflow.base.released import ReleasedNames

if TYPE_CHECKING:
    from klueflow.base.files import AnyPath
    from klueflow.using.loaded import LoadedModel

# First, since an upgrade can leave an old package's folder behind, with only its bytecode.
sys.meta_path.insert(0, ReleasedNames())


def load(folder: "AnyPath") -> "LoadedModel":
    """A folder from `klueflow export`, ready to `predict`."""
    from klueflow.using.loaded import LoadedModel

    return LoadedModel(folder)
