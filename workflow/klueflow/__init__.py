"""Reproducible Korean language-understanding scores."""

import sys

from klueflow.base.released import ReleasedNames

# First, since an upgrade can leave an old package's folder behind, with only its bytecode.
sys.meta_path.insert(0, ReleasedNames())
