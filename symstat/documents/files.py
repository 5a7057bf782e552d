"""One file of a document: its text, its language and its regions."""

import json
import re
from bisect import bisect_right
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from symstat.documents.latex import scan_latex
from symstat.documents.regions import Language, Region, mask_regions
from symstat.errors import ParseError
from symstat.storage.files import LINE_END, DecodedText, decode_with_encoding, read_bytes
lazy from symstat.documents.markdown import scan_markdown

LANGUAGES: dict[str, Language] = {
    ".tex": "latex",
    ".ltx": "latex",
    ".sty": "latex",
    ".cls": "latex",
    ".md": "markdown",
    ".markdown": "markdown",
    ".qmd": "markdown",
    ".rmd": "markdown",
    ".ipynb": "markdown",
}
_CELL_SEPARATOR = "\n\n"
_LATEX_PATTERN = re.compile(r"\\(?:documentclass|(?:sub)*section|item|newcommand|input)\b")
_MARKDOWN_PATTERN = re.compile(r"(?<![^\r\n])(?:[ >]*(?:```|~~~)|#{1,6} )|\A---|<!--")


@dataclass(frozen=True)
class DocumentText:
    """The text of a file, or of standard input, before it is scanned."""

    name: str
    cells: tuple[str, ...]  # a notebook's Markdown cells; any other file is one cell
    language: Language
    path: Path | None = None
    decoded: DecodedText | None = None

    @classmethod
    def from_string(cls, name: str, text: str) -> DocumentText:
        """Wrap text that has no file, and guess its language."""
        text = text.removeprefix("\ufeff")
        return cls(name, (text,), _guess_language(text))

    @classmethod
    def from_path(cls, path: Path, default_language: Language | None = None) -> DocumentText:
        """Read `path`. With an unknown suffix, its language is `default_language` or a guess."""
        decoded, suffix = decode_with_encoding(read_bytes(path), str(path)), path.suffix.lower()
        cells = _get_markdown_cells(decoded.text, path) if suffix == ".ipynb" else (decoded.text,)
        language = LANGUAGES.get(suffix) or default_language or _guess_language(decoded.text)
        return cls(str(path), cells, language, path, decoded)

    @cached_property
    def text(self) -> str:
        return _CELL_SEPARATOR.join(self.cells)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def get_line_number(self, offset: int) -> int:
        """Return the 1-based number of the line that contains `offset`."""
        return bisect_right(self.line_starts, offset)

    def get_line(self, number: int) -> str:
        """Return the line with the 1-based `number`, including its line end."""
        end = self.line_starts[number] if number < len(self.line_starts) else None
        return self.text[self.line_starts[number - 1] : end]


@dataclass(frozen=True)
class ScannedFile:
    """A text with its regions, in the order of their starts."""

    content: DocumentText
    regions: tuple[Region, ...]
    cell_spans: tuple[tuple[int, int], ...]

    @cached_property
    def masked_text(self) -> str:
        return mask_regions(self.content.text, self.regions)


def scan_file(content: DocumentText, verbatim_environments: Set[str]) -> ScannedFile:
    """Find the regions of each cell of `content`, independently of the other cells."""
    regions, spans, offset = list[Region](), list[tuple[int, int]](), 0
    for cell in content.cells:
        own = (
            scan_latex(cell, verbatim_environments)
            if content.language == "latex"
            else scan_markdown(cell, content.language, verbatim_environments)
        )
        regions += (replace(r, start=r.start + offset, end=r.end + offset) for r in own)
        end = offset + len(cell) + len(_CELL_SEPARATOR)
        spans.append((offset, min(end, len(content.text))))
        offset = end
    regions.sort(key=lambda region: region.start)
    return ScannedFile(content, tuple(regions), tuple(spans))


def _guess_language(text: str) -> Language:
    return (
        "latex" if _LATEX_PATTERN.search(text) and not _MARKDOWN_PATTERN.search(text) else "mixed"
    )


def _get_markdown_cells(notebook: str, path: Path) -> tuple[str, ...]:
    try:
        cells = [cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "markdown"]
        return tuple("".join(cell["source"]).rstrip("\n") for cell in cells)
    except ValueError, LookupError, TypeError, RecursionError:
        raise ParseError(f"{path} is not a Jupyter notebook.") from None
