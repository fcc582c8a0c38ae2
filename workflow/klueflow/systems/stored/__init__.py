"""Answers that were made elsewhere: `models.NAME.predictions`."""
