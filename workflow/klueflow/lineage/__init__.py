"""What each kind of system builds on to explain its scores to the audit."""
