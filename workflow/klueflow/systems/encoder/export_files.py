"""What an export holds besides the files that `transformers` reads."""

ABOUT_FILE, HEAD_FILE = "klueflow.json", "head.safetensors"
# Beside a head that serves as a checkpoint's: the labels and other inventories that it stands for.
HEAD_VOCABULARY_FILE = "head_vocabulary.json"
EXPORT_FILES = ((ABOUT_FILE, HEAD_FILE),)
