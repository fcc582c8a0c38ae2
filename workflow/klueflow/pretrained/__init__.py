"""Pretrained models: their files, and the device that runs them."""
