"""Fetches pretrained weights, with the vocabulary that their embedding rows stand for."""

import pickle
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import read_document, value_sha256, write_manifest
from klueflow.sources.effective_tokenizer import write_effective_tokenizer
from klueflow.sources.local import fingerprint
from klueflow.sources.pretrained import WEIGHT_FILES, fetch


def run(settings: Path, out: Path, manifest: Path) -> None:
    source = read_document(settings)
    names = fetch(source, WEIGHT_FILES, out, "weights")
    if "config.json" not in names:
        raise InputError(f"{source['source']} has no config.json")
    files = fingerprint(out, names)
    if "pytorch_model.bin" in names:
        convert_to_safetensors(out / "pytorch_model.bin", source["source"])
    own_vocabulary = "tokenizer of its own, to tell which token each embedding stands for"
    write_effective_tokenizer(source, out / "tokenizer.json", own_vocabulary)
    write_manifest(manifest, [source | {"files": files, "hash": value_sha256(files)}])


def convert_to_safetensors(pickled: Path, origin: str) -> None:
    import torch
    from safetensors.torch import save_file

    try:
        weights = torch.load(pickled, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(
            f"{origin}: {pickled.name} is damaged or holds more than tensors"
        ) from None
    # Tied weights share memory, which safetensors refuses.
    separate = {name: value.clone().contiguous() for name, value in weights.items()}
    save_file(separate, pickled.with_name("model.safetensors"), metadata={"format": "pt"})
    pickled.unlink()
