"""Walking a document in reading order: following its includes and expanding its macros."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from symstat.documents.declarations import bind_parameters, parse_declaration
from symstat.documents.files import DocumentText, ScannedFile
from symstat.documents.includes import (
    INCLUDE_COMMAND,
    PACKAGE_COMMAND,
    Include,
    SearchPath,
    parse_include,
    parse_package_names,
)
from symstat.documents.loading import FileLoader, IncludeError, Problem, ProblemKind
from symstat.documents.macros import (
    Macro,
    TracedText,
    parse_arguments,
    parse_definition,
    substitute_arguments,
)
from symstat.documents.source import Source
from symstat.errors import ParseError, Span

MAX_CHARACTERS = 2_000_000  # of a document, and of what its macros expand to
MAX_EXPANSIONS = 10_000  # of one use of a macro, with those in its arguments
MAX_MACRO_DEPTH = 40
MAX_INCLUDE_DEPTH = 10
MAX_INCLUDES = 1000
MAX_SCANNED_CHARACTERS = (
    5_000_000  # characters read on the way, since a macro may drop its arguments
)

_COMMAND = re.compile(r"\\[A-Za-z]+|\\.", re.DOTALL)
_COMMAND_IN_PATH = re.compile(r"(\\[A-Za-z]+) *")


@dataclass(frozen=True)
class _Frame:
    """The file and the macro nesting in which text is being expanded."""

    file: ScannedFile
    real_paths: tuple[str, ...]  # of this file and of those that include it
    search_path: SearchPath | None  # None stands for that of the top-level file
    preamble: range  # the origins before `\begin{document}`
    macro_depth: int = 0


class Expander:
    """Collects the files, the problems and the expanded `source` of one document.

    Without `builds_source`, it only finds the files: it visits each once, and expands only the
    macros that contain an include.
    """

    def __init__(self, loader: FileLoader, builds_source: bool) -> None:
        self.loader, self.builds_source = loader, builds_source
        self.source = Source()
        self.cell_starts: list[int] = []  # offsets in `source.text`
        self.files: dict[str, ScannedFile] = {}  # by real path, in reading order
        self.problems: list[Problem] = []
        self._pieces: list[str] = []
        self.macros: dict[str, Macro] = {}
        self._including_macros: set[str] = set()
        self._package_names: set[str] = set()
        self._remaining_expansions = self._scanned_count = self._include_count = 0

    def scan_file(self, content: DocumentText) -> ScannedFile:
        if self.builds_source:
            _require_supported_length(len(content.text))
        return self.loader.scan_file(content)

    def expand_document(self, file: ScannedFile) -> None:
        self._expand_file(file, None, None, is_in_preamble=False)
        self.source.text = "".join(self._pieces)

    def _expand_file(
        self,
        file: ScannedFile,
        parent: _Frame | None,
        search_path: SearchPath | None,
        is_in_preamble: bool,
    ) -> None:
        origins, real_path = self.source.register_file(file.content), _get_real_path(file.content)
        self.files.setdefault(real_path, file)
        preamble_end = max(0, file.masked_text.find(r"\begin{document}"))
        frame = _Frame(
            file,
            (*(parent.real_paths if parent else ()), real_path),
            search_path,
            origins if is_in_preamble else origins[:preamble_end],
        )
        traced = TracedText(file.masked_text, origins)
        for start, end in file.cell_spans:
            if parent is None:
                self.cell_starts.append(len(self.source.origins))
            self._expand_cell(traced, start, end, frame)

    def _expand_cell(self, traced: TracedText, start: int, end: int, frame: _Frame) -> None:
        position = start
        for region in frame.file.regions:
            if region.kind not in ("include", "unclosed") or not start <= region.start < end:
                continue
            self._expand_text(traced.get_slice(position, region.start), frame)
            position, origin = region.start, traced.origins[region.start]
            if region.kind == "include":
                self._follow_include(Include(region.value, "markdown"), origin, frame)
            else:
                message = "This code block is never closed, so the text after it is not read."
                self._report_problem("unclosed", message, origin, frame)
        self._expand_text(traced.get_slice(position, end), frame)

    def _expand_text(self, traced: TracedText, frame: _Frame) -> None:
        position = search_start = 0
        while command := _COMMAND.search(traced.text, search_start):
            start, search_start = command.span()
            if definition := (
                parse_definition(traced.text, start)
                or parse_declaration(traced.text, start, self.macros)
            ):
                self._emit_text(traced, position, start)
                self._define_macro(definition[0])
                # A space keeps the two `$` around a definition from becoming `$$`.
                self._emit_text(TracedText.from_origin(" ", traced.origins[start]), 0, 1)
                position = search_start = definition[1]
            elif match := INCLUDE_COMMAND.match(traced.text, start):
                self._emit_text(traced, position, start)
                is_read = self._follow_include(parse_include(match), traced.origins[start], frame)
                # An unread include stays in the text, so that a formula with one is `unchecked`.
                position, search_start = match.end() if is_read else start, match.end()
            elif command[0] in (self.macros if self.builds_source else self._including_macros):
                self._emit_text(traced, position, start)
                macro = self.macros[command[0]]
                position = search_start = self._expand_macro(macro, traced, start, frame)
            elif match := PACKAGE_COMMAND.match(traced.text, start):
                self._scan_packages(match, frame)
        self._emit_text(traced, position, len(traced.text))

    def _emit_text(self, traced: TracedText, start: int, end: int) -> None:
        if self.builds_source:
            self._pieces.append(traced.text[start:end])
            self.source.origins += traced.origins[start:end]
            _require_supported_length(len(self.source.origins))

    def _define_macro(self, macro: Macro) -> None:
        if macro.is_fallback and macro.name in self.macros:
            return
        self.macros[macro.name] = macro
        commands = _COMMAND.findall(macro.body)
        if INCLUDE_COMMAND.search(macro.body) or self._including_macros.intersection(commands):
            self._including_macros.add(macro.name)

    def _expand_macro(self, macro: Macro, traced: TracedText, start: int, frame: _Frame) -> int:
        """Expand the use of `macro` at offset `start`, and return the end of that use."""
        origin = traced.origins[start]
        if macro.is_primitive:
            self._emit_text(
                TracedText.from_origin(f"{macro.body} ", origin), 0, len(macro.body) + 1
            )
            return start + len(macro.name)
        if macro.parameters:
            macro, arguments, end = bind_parameters(macro, traced, start)
        else:
            arguments, end = parse_arguments(macro, traced, start)
        pieces, origins = list[str](), list[int]()
        for piece in substitute_arguments(macro, arguments, origin):
            self._count_scanned_characters(len(piece.text) + 10, origin)
            pieces.append(piece.text)
            origins += piece.origins
        remaining = self._remaining_expansions - 1 if frame.macro_depth else MAX_EXPANSIONS
        self._remaining_expansions = remaining if frame.macro_depth < MAX_MACRO_DEPTH else 0
        if self._remaining_expansions > 0:
            nested = replace(frame, macro_depth=frame.macro_depth + 1)
            self._expand_text(TracedText("".join(pieces), origins), nested)
        else:  # an unknown command, so that the formula that contains it is `unchecked`
            marker = TracedText.from_origin(r"\endlessmacro ", origin)
            self._emit_text(marker, 0, len(marker.text))
        return end

    def _follow_include(self, include: Include, origin: int, frame: _Frame) -> bool:
        """Expand the file that `include` names, and return whether it could be read."""
        name, directory = map(self._expand_path, (include.name, include.directory))
        include = replace(include, name=name, directory=directory)
        if re.search("#[1-9]", directory + name):  # part of a definition, such as an environment's
            return False
        search_path = frame.search_path or self.loader.search_path
        if input_path := self.macros.get(r"\input@path"):
            directories = re.findall(r"\{([^{}]*)\}", self._expand_path(input_path.body))
            search_path = replace(search_path, input_path=tuple(directories))
        try:
            content = self.loader.load_include(include, frame.file.content.path, search_path)
        except IncludeError as error:
            if include.kind != "optional" or error.kind == "outside":
                self._report_problem(error.kind, str(error), origin, frame)
            return False
        if _get_real_path(content) in frame.real_paths:
            message = f"The include of {content.name} is circular, and is not followed again."
            self._report_problem("circular", message, origin, frame)
        elif self.builds_source or _get_real_path(content) not in self.files:
            assert content.path is not None
            self._count_include(content, origin, frame)
            search_path = search_path.enter_file(include, content.path)
            file = self.scan_file(content)
            self._expand_file(file, frame, search_path, origin in frame.preamble)
        return True

    def _expand_path(self, path: str) -> str:
        """Expand the macros without parameters in the argument of an include."""

        def expand_command(match: re.Match[str]) -> str:
            macro = self.macros.get(match[1])
            return macro.body if macro and not macro.arity else match[0]

        for _ in range(MAX_INCLUDE_DEPTH):
            path = _COMMAND_IN_PATH.sub(expand_command, path)[:1000]
        return path.strip()

    def _scan_packages(self, match: re.Match[str], frame: _Frame) -> None:
        """Scan the project's own packages, for the verbatim environments that they declare."""
        names = parse_package_names(match)
        while names:
            if (name := names.pop()) in self._package_names:
                continue
            self._package_names.add(name)
            if content := self.loader.load_package(name, frame.file.content.path):
                for nested in PACKAGE_COMMAND.finditer(self.loader.scan_file(content).masked_text):
                    names += parse_package_names(nested)

    def _count_include(self, content: DocumentText, origin: int, frame: _Frame) -> None:
        self._include_count += 1
        if len(frame.real_paths) > MAX_INCLUDE_DEPTH:
            message = f"This include is nested more than {MAX_INCLUDE_DEPTH} deep."
            raise self._create_error(message, origin)
        if self._include_count > MAX_INCLUDES:
            raise self._create_error(f"A document may \\input {MAX_INCLUDES} files.", origin)
        if self.builds_source:
            self._count_scanned_characters(len(content.text), origin)

    def _count_scanned_characters(self, character_count: int, origin: int) -> None:
        self._scanned_count += character_count
        if self._scanned_count > MAX_SCANNED_CHARACTERS:
            hint = "Does it call itself?"
            raise self._create_error("This expands to too much text.", origin, hint)

    def _create_error(self, message: str, origin: int, hint: str | None = None) -> ParseError:
        location = self.source.locate_origin(origin)
        span = Span(location.text, location.column - 1, location.column)
        return ParseError(f"{location.file}:{location.line}: {message}", span, hint)

    def _report_problem(self, kind: ProblemKind, message: str, origin: int, frame: _Frame) -> None:
        location = self.source.locate_origin(origin)
        is_in_preamble = origin in frame.preamble
        self.problems.append(Problem(kind, location.file, location.line, message, is_in_preamble))


def expand_file(content: DocumentText, loader: FileLoader, builds_source: bool) -> Expander:
    """Walk the document `content`, and return the expander that holds the results.

    A file is scanned before its includes are read, so the walk is repeated if it finds the
    declaration of a verbatim environment that it did not know at its start.
    """
    for _ in range(MAX_INCLUDE_DEPTH):
        environment_count = len(loader.verbatim_environments)
        expander = Expander(loader, builds_source)
        expander.expand_document(expander.scan_file(content))
        if len(loader.verbatim_environments) == environment_count:
            break
    return expander


def collect_macros(name: str, text: str) -> Mapping[str, Macro]:
    """Return the macros that `text`, which is LaTeX without comments, defines."""
    return _expand_string(name, text, {}).macros


def expand_macros(name: str, text: str, macros: Mapping[str, Macro]) -> str:
    """Return `text`, which is LaTeX without comments, with `macros` and its own expanded."""
    return _expand_string(name, text, macros).source.text


def _expand_string(name: str, text: str, macros: Mapping[str, Macro]) -> Expander:
    expander = Expander(FileLoader(), builds_source=True)
    expander.macros.update(macros)
    expander.expand_document(
        ScannedFile(DocumentText(name, (text,), "latex"), (), ((0, len(text)),))
    )
    return expander


def _get_real_path(content: DocumentText) -> str:
    return os.path.realpath(content.path) if content.path else content.name


def _require_supported_length(character_count: int) -> None:
    if character_count > MAX_CHARACTERS:
        message = f"The document has more than {MAX_CHARACTERS:,} characters."
        raise ParseError(message, hint="Check it in parts.")
