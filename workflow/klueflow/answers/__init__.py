"""Reads a system's answers, as it saved them, into a checked line for each gold row."""
