"""Asking a language model, in this process or on a server."""
