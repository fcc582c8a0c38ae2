"""Reproducible Korean language-understanding scores."""
