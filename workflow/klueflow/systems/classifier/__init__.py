"""A model that is already trained, with its own head: `models.NAME.classifier`."""
