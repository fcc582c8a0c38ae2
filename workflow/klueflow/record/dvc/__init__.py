"""DVC's cache, receipts and stages, read through its internals."""
