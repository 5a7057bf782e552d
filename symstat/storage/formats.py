"""The formats that a derivation can be written in, and the names of their files."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from symstat.errors import OutputError, suggest_spelling
from symstat.storage.project import find_project_directory, require_inside_project
from symstat.storage.settings import Style

# The first format with an extension is the default for that extension.
FORMATS = {
    "text": (".txt",),
    "tex": (".tex",),
    "fragment": (".tex",),
    "beamer": (".tex",),
    "markdown": (".md", ".qmd", ".markdown", ".rmd"),
    "html": (".html", ".htm"),
    "pdf": (".pdf",),
    "docx": (".docx",),
    "json": (".json",),
}
BINARY_FORMATS = ("pdf", "docx")
SLIDES_PDF = "beamer-pdf"  # what `beamer` becomes in a .pdf file
_COMPILED_FORMATS = {"tex": "pdf", "beamer": SLIDES_PDF}
# Extensions that promise a format which symstat does not write. Any other is the user's choice.
_FOREIGN_EXTENSIONS = (
    *(".doc", ".odt", ".rtf", ".ppt", ".pptx", ".odp", ".xls", ".xlsx", ".ods", ".csv", ".tsv"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".eps", ".ps", ".dvi", ".epub", ".zip", ".gz"),
    *(".xml", ".ipynb", ".typ", ".rst", ".toml", ".yaml", ".yml", ".py", ".r"),
)


def require_format(format: str) -> str:
    """Return `format`, or raise `OutputError` if it is not in `FORMATS`."""
    if not isinstance(format, str) or format not in FORMATS:
        hint = suggest_spelling(str(format), FORMATS) or f"Use {', '.join(FORMATS)}."
        raise OutputError(f"Unknown format '{format}'.", hint=hint)
    return format


def resolve_format(path: Path, format: str | None = None) -> str:
    """Return the format to write to `path`: `format`, or by default that of the extension.

    LaTeX documents are compiled for a .pdf file. Any other `format` that contradicts the extension
    raises `OutputError`; a .txt file may hold any textual format.
    """
    extension = path.suffix.lower()
    implied_formats = [name for name, extensions in FORMATS.items() if extension in extensions]
    if format in (None, ""):
        if implied_formats:
            return implied_formats[0]
        extensions = ", ".join(dict.fromkeys(extensions[0] for extensions in FORMATS.values()))
        hint = f"End the name in {extensions}, or name a format."
        raise OutputError(f"The name {path} does not say which format to write.", hint=hint)
    format = require_format(format)
    if extension == ".pdf" and format in _COMPILED_FORMATS:
        return _COMPILED_FORMATS[format]
    require_matching_extension(path, format)
    return format


def require_matching_extension(path: Path, format: str) -> None:
    """Raise `OutputError` if the extension of `path` promises a format other than `format`."""
    extension, expected_extensions = path.suffix.lower(), FORMATS.get(format, (f".{format}",))
    if extension in expected_extensions or (extension == ".txt" and format not in BINARY_FORMATS):
        return
    if extension in chain(_FOREIGN_EXTENSIONS, *FORMATS.values()):
        hint = f"End the name in {expected_extensions[0]}, or choose another format."
        raise OutputError(f"The format {format} does not match the extension of {path}.", hint=hint)


def append_tag(path: Path, tag: str) -> Path:
    """Return `path` with `tag` after its stem, as `sheet-key.pdf` for `sheet.pdf`."""
    return path.parent / f"{path.stem}-{tag}{path.suffix}"


def confine_generated_paths(paths: Iterable[Path], output: Path | None) -> None:
    """Raise `SettingsError` if a path that symstat generated is a link out of its project.

    `output` is the file or directory that the user named, which may be anywhere. The project is
    that of `output`, or by default that of the working directory.
    """
    for path in paths:
        if path != output:
            directory = Path() if output is None else path.parent
            require_inside_project(path, find_project_directory(directory))


def list_output_files(path: Path, style: Style, format: str) -> list[tuple[Path, Style]]:
    """Return the path and style of the document, and of its key if it has one."""
    has_key = style.has_key and format != "json"
    key_files = [(append_tag(path, "key"), replace(style, key=True))] if has_key else []
    return [(path, style), *key_files]
