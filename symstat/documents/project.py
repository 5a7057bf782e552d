"""The project of a document: its directory, and the main LaTeX file that includes it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from symstat.documents.expansion import expand_file
from symstat.documents.files import DocumentText, ScannedFile
from symstat.documents.loading import FileLoader
from symstat.errors import SymstatError
from symstat.storage.files import read_bytes
from symstat.storage.project import find_marked_directory

_DOCUMENT_CLASS = re.compile(
    r"(?<![^\r\n])[^%\r\n]*?\\documentclass\s*(?:\[[^\]]*\])?\s*\{(?!subfiles\}|standalone\})"
)
_INCLUDE_WORD = re.compile(rb"\\(?:sub)?(?:[iI]nput|include|file|import)")


@dataclass(frozen=True)
class MainDocument:
    """A LaTeX file with a `\\documentclass`, and what reading it found."""

    path: Path
    files: tuple[ScannedFile, ...]
    verbatim_environments: frozenset[str]


@dataclass(frozen=True)
class _KnownProject:
    directory: Path
    main_directory: Path


@dataclass(frozen=True)
class DocumentProject:
    """The project of the file `path`, whose text is `content`."""

    path: Path
    content: DocumentText

    @cached_property
    def directory(self) -> Path:
        """The nearest marked directory, else that of the main file, else that of the file."""
        return self._marked_directory or Path(os.path.realpath(self.main_directory))

    @property
    def main_directory(self) -> Path:
        """The directory from which the paths of includes start."""
        return (self.main_document.path if self.main_document else self.path).parent

    @cached_property
    def main_document(self) -> MainDocument | None:
        """The nearest main file that includes `path`, directly or not."""
        if self.content.language != "latex" or _DOCUMENT_CLASS.search(self.content.text):
            return None
        for candidate in self._list_candidates():
            with suppress(SymstatError):
                if main_document := self._read_candidate(candidate):
                    return main_document
        return None

    @cached_property
    def _marked_directory(self) -> Path | None:
        return find_marked_directory(self.path.parent)

    def _list_candidates(self) -> Iterator[Path]:
        """Yield the `.tex` files of each ancestor directory, up to the marked one."""
        start = Path(os.path.realpath(self.path.parent))
        for directory in (start, *start.parents):
            paths = sorted(filter(os.path.isfile, directory.glob("*.tex")))
            is_relative = not self.path.is_absolute()
            yield from (Path(os.path.relpath(path)) if is_relative else path for path in paths)
            if directory == self._marked_directory:
                return

    def _read_candidate(self, path: Path) -> MainDocument | None:
        ascii_bytes = read_bytes(path).replace(b"\0", b"")  # UTF-16 has a NUL after each letter
        if rb"\documentclass" not in ascii_bytes or not _INCLUDE_WORD.search(ascii_bytes):
            return None
        content = DocumentText.from_path(path)
        if not _DOCUMENT_CLASS.search(content.text):
            return None
        directory = self._marked_directory or Path(os.path.realpath(path.parent))
        loader = FileLoader(_KnownProject(directory, path.parent))
        files = expand_file(content, loader, builds_source=False).files
        if os.path.realpath(self.path) not in files:
            return None
        return MainDocument(path, tuple(files.values()), frozenset(loader.verbatim_environments))
