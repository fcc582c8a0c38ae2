"""What a revision holds, and where."""
