"""A fine-tuned model put to use: on new text, or outside its workspace."""
