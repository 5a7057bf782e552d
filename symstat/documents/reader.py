"""Reading a document: its formulas for `check`, and its files for `sync`."""

from dataclasses import dataclass
from pathlib import Path

from symstat.documents.expansion import expand_file
from symstat.documents.files import DocumentText, ScannedFile
from symstat.documents.formulas import Mark, Segment, find_parts
from symstat.documents.loading import FileLoader, Problem
from symstat.documents.project import DocumentProject
from symstat.documents.source import Source


@dataclass(frozen=True)
class Document:
    """The expanded text of a document, with its formulas, headings and checker comments."""

    name: str
    source: Source
    parts: list[Segment | Mark]
    problems: tuple[Problem, ...]


@dataclass(frozen=True)
class DocumentFiles:
    """A file and those that it includes, each once, in reading order."""

    files: tuple[ScannedFile, ...]
    problems: tuple[Problem, ...]
    project_directory: Path
    verbatim_environments: frozenset[str]
    main_document_files: tuple[ScannedFile, ...]  # if the first file is part of a larger document


def create_loader(content: DocumentText) -> FileLoader:
    """Return a loader that is confined to the project of `content`."""
    return FileLoader(DocumentProject(content.path, content) if content.path else None)


def read_document(content: DocumentText, loader: FileLoader | None = None) -> Document:
    """Expand the macros and includes of `content`, and find its formulas."""
    expander = expand_file(content, loader or create_loader(content), builds_source=True)
    parts = find_parts(expander.source.text, content.language, expander.cell_starts)
    return Document(content.name, expander.source, parts, tuple(dict.fromkeys(expander.problems)))


def read_document_files(path: Path) -> DocumentFiles:
    """Read and scan `path` and the files that it includes."""
    content = DocumentText.from_path(path)
    project = DocumentProject(path, content)
    loader, main_document = FileLoader(project), project.main_document
    if main_document:
        loader.verbatim_environments |= main_document.verbatim_environments
    expander = expand_file(content, loader, builds_source=False)
    return DocumentFiles(
        tuple(expander.files.values()),
        tuple(expander.problems),
        project.directory,
        frozenset(loader.verbatim_environments),
        main_document.files if main_document else (),
    )
