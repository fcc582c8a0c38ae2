"""The small files of a workspace at one time: on disk, in a commit, or in a logged run."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pygit2

from klueflow.engine.hashes import files_under
from klueflow.errors import InputError


class FileTree(ABC):
    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def files(self, folder: str) -> list[str]:
        """The paths inside a folder, from that folder."""


class DiskTree(FileTree):
    def read(self, path: str) -> bytes | None:
        return Path(path).read_bytes() if Path(path).is_file() else None

    def files(self, folder: str) -> list[str]:
        return sorted(files_under(Path(folder)))


class CommitTree(FileTree):
    def __init__(self, repository: pygit2.Repository, commit: pygit2.Commit) -> None:
        self._tree = commit.tree
        # The workspace may be a folder inside the git repository.
        self._prefix = Path.cwd().resolve().relative_to(Path(repository.workdir).resolve())

    def _entry(self, path: str) -> Any:
        try:
            return self._tree[(self._prefix / path).as_posix()]
        except KeyError:
            return None

    def read(self, path: str) -> bytes | None:
        return entry.data if isinstance(entry := self._entry(path), pygit2.Blob) else None

    def files(self, folder: str) -> list[str]:
        def walk(tree: pygit2.Tree, above: str) -> Iterator[str]:
            for entry in tree:
                name = f"{above}{entry.name}"
                yield from walk(entry, f"{name}/") if isinstance(entry, pygit2.Tree) else [name]

        entry = self._entry(folder)
        return sorted(walk(entry, "")) if isinstance(entry, pygit2.Tree) else []


class ArchiveTree(FileTree):
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _archive(self) -> ZipFile:
        return ZipFile(self._path)

    @cached_property
    def _names(self) -> set[str]:
        return set(self._archive.namelist())

    def read(self, path: str) -> bytes | None:
        return self._archive.read(path) if path in self._names else None

    def files(self, folder: str) -> list[str]:
        start = f"{folder}/"
        return sorted(name.removeprefix(start) for name in self._names if name.startswith(start))


def open_git() -> pygit2.Repository:
    if not Path("dvc.yaml").exists() or not (found := pygit2.discover_repository(".")):
        raise InputError("run this in the top folder of a klueflow workspace, under git")
    return pygit2.Repository(found)


def head_commit(repository: pygit2.Repository) -> pygit2.Commit | None:
    return None if repository.head_is_unborn else repository.head.peel(pygit2.Commit)
