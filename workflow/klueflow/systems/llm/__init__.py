"""A prompted language model, in this process or on a server: `models.NAME.llm`."""
