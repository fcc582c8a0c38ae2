"""The commands that read the record: why, trace, history, verify, compare, gate and status."""
