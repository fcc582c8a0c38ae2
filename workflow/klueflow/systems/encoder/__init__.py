"""An encoder that klueflow fine-tunes."""
