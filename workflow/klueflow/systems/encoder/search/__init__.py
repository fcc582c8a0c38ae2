"""Trying settings on a held-out slice of train."""
