"""A revision's large results, by their recorded hashes: from the disk, the cache or the remote."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from klueflow.base.errors import KlueflowError
from klueflow.base.files import md5
from klueflow.data.pointers import import_of
from klueflow.record.dvc.objects import ObjectStore
from klueflow.record.hashes import file_md5, files_under, folder_md5, parse_listing
from klueflow.record.snapshot import Snapshot


class UnavailableError(KlueflowError):
    """An artifact is neither here nor on the remote."""


class Artifacts:
    def __init__(self, snapshot: Snapshot, store: ObjectStore) -> None:
        self.snapshot, self.store = snapshot, store
        self._listings: dict[str, dict[str, str]] = {}
        self._files: dict[str, Path] = {}

    def listing(self, output: str) -> dict[str, str]:
        """The hash of each file of an output, by its path in the workspace."""
        if (recorded := self.snapshot.outputs.get(output)) is None:
            raise UnavailableError(f"{self.snapshot.name} has no record of {output}")
        if not recorded.endswith(".dir"):
            return {output: recorded}
        if output not in self._listings:
            if stored := self.store.get(recorded):
                inside = parse_listing(stored.read_bytes())
            else:
                inside = {name: file_md5(Path(output, name)) for name in files_under(Path(output))}
                if folder_md5(inside) != recorded:
                    raise self._unavailable(output)
            self._listings[output] = {f"{output}/{name}": found for name, found in inside.items()}
        return self._listings[output]

    def file(self, output: str, name: str | None = None) -> Path:
        """A file with the recorded content. Its name may be a hash."""
        path = f"{output}/{name}" if name else output
        if path not in self._files:
            if (recorded := self.listing(output).get(path)) is None:
                raise UnavailableError(f"{self.snapshot.name} has no {path}")
            on_disk = Path(path).is_file() and file_md5(Path(path)) == recorded
            if not (found := Path(path) if on_disk else self.store.get(recorded)):
                raise self._unavailable(output)
            self._files[path] = found
        return self._files[path]

    def copy(self, output: str, root: Path) -> None:
        """Puts the output, as it was recorded, at its usual place under another root."""
        (root / output).parent.mkdir(parents=True, exist_ok=True)
        # Git holds manifests, so no remote does.
        content = self.snapshot.tree.read(output)
        if content is not None and md5(content) == self.snapshot.outputs.get(output):
            (root / output).write_bytes(content)
            return
        for path in self.listing(output):
            source = self.file(output, path.removeprefix(output).removeprefix("/"))
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / path)

    def imported_listing(self, name: str) -> dict[str, str]:
        """The hash of each file of an import, by the revision's .dvc file."""
        if not (recorded := self.snapshot.imports[name].md5).endswith(".dir"):
            return {name: recorded}
        if name not in self._listings:
            if not (stored := self.store.get(recorded)):
                raise self._unavailable(name)
            inside = parse_listing(stored.read_bytes())
            self._listings[name] = {f"{name}/{path}": found for path, found in inside.items()}
        return self._listings[name]

    def imported(self, path: str) -> bytes | None:
        """A file that `klueflow import` brought in, if the cache has it."""
        with suppress(UnavailableError):
            name = import_of(Path(path), self.snapshot.imports)
            recorded = self.imported_listing(name).get(path) if name else None
            if stored := recorded and self.store.get(recorded):
                return stored.read_bytes()
        return None

    def _unavailable(self, output: str) -> UnavailableError:
        scope = "" if self.snapshot.kind == "workspace" else " --all-commits"
        remote = f" ({self.store.remote_problem})" if self.store.remote_problem else ""
        return UnavailableError(
            f"{output} of {self.snapshot.name} is not here{remote}. "
            f"With a remote that has it, run: dvc pull{scope} {shlex.quote(output)}"
        )
