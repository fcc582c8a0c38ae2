"""Sources of data, and reading, validating and checking it."""
