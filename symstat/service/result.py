"""The public result of a task: a derivation, with methods that export and render it."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from sympy import Expr

from symstat.algebra.export import build_public_symbols, export_expression
from symstat.checker.diagnostics import Diagnostic
from symstat.derivation.results import Derivation, Quantity
from symstat.render.diagnostics import to_verdict_record
from symstat.render.documents import Document, Part, render_bytes
from symstat.render.messages import get_catalogue
from symstat.render.serialization import serialize_derivation
from symstat.storage.arguments import parse_path_argument, require_type
from symstat.storage.formats import (
    confine_generated_paths,
    list_output_files,
    require_format,
    resolve_format,
)
from symstat.storage.settings import Style
from symstat.storage.writing import write_documents


class FamilyResult(NamedTuple):
    """A distribution: its family, and its parameters in their positional order."""

    family: str
    parameters: tuple[Expr, ...]


class Result:
    """A verified derivation, which can be read as SymPy, as data, or as a document."""

    def __init__(self, derivation: Derivation, answer: Diagnostic | None = None) -> None:
        self._derivation = derivation
        self.answer = None if answer is None else to_verdict_record(answer)
        self.task, self.status = derivation.task, derivation.status

    @property
    def derivation(self) -> Derivation:
        """The underlying derivation, for a document that combines several."""
        return self._derivation

    @cached_property
    def symbols(self) -> dict[str, Expr]:
        """The SymPy symbols of `results`, by name."""
        return build_public_symbols(self._derivation.scope)

    @cached_property
    def results(self) -> dict[str, Expr | FamilyResult]:
        """Each result as a SymPy expression, symbolic whether or not data were given."""
        return {
            key: export_expression(result.expr, self.symbols)
            if isinstance(result, Quantity)
            else FamilyResult(
                result.family,
                tuple(export_expression(p.expr, self.symbols) for p in result.parameters),
            )
            for key, result in self._derivation.results.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return serialize_derivation(self._derivation) | (
            {"answer": self.answer} if self.answer else {}
        )

    def latex(self, **settings: Any) -> str:
        """Return a LaTeX fragment for `\\input`."""
        return self.document("fragment", **settings).decode()

    def document(self, format: str, title: str | None = None, **settings: Any) -> bytes:
        """Return the content of a file in `format`. `settings` override `symstat.toml`."""
        return self.render_document(
            require_format(format), Style.from_directory(Path()).apply_settings(settings), title
        )

    def save(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        title: str | None = None,
        force: bool = False,
        **settings: Any,
    ) -> list[Path]:
        """Write a handout, in the format that the file's extension names unless one is given.

        Returns its path, and that of its key if it has one. Only `force` replaces a file that
        symstat did not write, or that was edited since.
        """
        output = parse_path_argument("path", path)
        require_type("force", force, int | None, "True or False")
        style = Style.from_directory(Path()).apply_settings(settings)
        format = resolve_format(output, format)
        output_files = list_output_files(output, style, format)
        confine_generated_paths(dict(output_files), output)
        documents = {
            file: self.render_document(format, file_style, title)
            for file, file_style in output_files
        }
        write_documents(documents, format, force)
        return list(documents)

    def render_document(self, format: str, style: Style, title: str | None = None) -> bytes:
        require_type("title", title, str | None, "a string")
        if format == "json":
            content = ({"title": title} if title else {}) | self.to_dict()
            return (json.dumps(content, indent=2) + "\n").encode()
        return render_bytes(Document([Part(self._derivation, style, title)], style), format)

    def __repr__(self) -> str:
        return self.document("text").decode()

    def _repr_markdown_(self) -> str:
        title = "".join(map(str, get_catalogue().format_text(self._derivation.title)))
        return self.render_document(
            "markdown-fragment", Style.from_directory(Path()), title
        ).decode()
