"""Fact extraction: what a system finds, and what it invents where there is nothing."""
