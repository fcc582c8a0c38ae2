from pathlib import Path

from klueflow.files import file_sha256, read_document, write_manifest
from klueflow.sources.effective_tokenizer import write_effective_tokenizer


def run(settings: Path, out: Path, manifest: Path) -> None:
    source = read_document(settings)
    files = write_effective_tokenizer(source, out, "tokenizer")
    write_manifest(manifest, [source | {"files": files, "hash": file_sha256(out)}])
