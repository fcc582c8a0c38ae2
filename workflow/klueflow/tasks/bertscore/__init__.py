"""BERTScore (Zhang et al., 2020) for rewritten Korean text."""
