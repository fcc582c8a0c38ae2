"""Reads the answer in a language model's reply by general rules, and never guesses."""
