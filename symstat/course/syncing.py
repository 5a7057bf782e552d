"""Refreshing the derivations in a user's notes. SymPy is imported only for a stale block."""

import re
import warnings
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple, Self

from symstat.course.directive_options import DirectiveOptions, parse_options
from symstat.course.notes import (
    NewBlock,
    compute_body_checksum,
    find_used_labels,
    insert_blocks,
    is_edited,
    is_intact,
    split_body,
)
from symstat.documents.directives import Block, Directive, find_directives, find_orphan_blocks
from symstat.documents.files import DocumentText, ScannedFile, scan_file
from symstat.documents.reader import DocumentFiles, read_document_files
from symstat.errors import OutputError, ParseError, SettingsError, prefix_errors
from symstat.service.workers import run_with_timeout
from symstat.storage.files import read_bytes
from symstat.storage.project import find_marked_directory, is_inside_project
from symstat.storage.settings import Style
from symstat.storage.writing import write_files
from symstat.tasks.registry import TASK_NAMES

type State = Literal["current", "written", "stale", "edited", "skipped", "orphaned"]
_SUFFIXES = (".tex", ".md", ".markdown", ".rmd", ".qmd")
_MAX_SEPARATION = 4  # lines from a directive to an edited block that may still be its own
_LABEL_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]*")
_FAMILY_PATTERN = re.compile(r"(?:~|sim)[\W_]*(?:math\w+|operatorname|text)?\W*([A-Za-z]+)")


class _OutcomeFields(NamedTuple):
    line: int  # of the directive or the include, as the notes were found
    label: str  # empty for an include that was skipped
    state: State


class Outcome(_OutcomeFields):
    """The result for one directive. It unpacks as (line, label, state), and also has `file`."""

    file: str

    def set_file(self, file: str) -> Self:
        self.file = file
        return self


@dataclass(frozen=True)
class SyncResult:
    outcomes: list[Outcome]
    problems: list[str]  # the includes that were not followed, and the orphan blocks


def sync(path: str | PathLike[str], *, check: bool = False, force: bool = False) -> list[Outcome]:
    """Fill or refresh the block under each directive in a `.tex`, `.md` or `.qmd` file, and in
    the files that it includes.

    With `check` nothing is written. Only `force` replaces a block that was edited by hand. If any
    directive fails, every file stays as it was. An include that is not followed gives a warning,
    as does an unedited block without a directive; with `check`, each also gives an outcome.
    """
    result = sync_document(Path(path), check=check, force=force)
    for problem in result.problems:
        warnings.warn(problem, stacklevel=2)
    return result.outcomes


def sync_document(
    path: Path, *, check: bool, force: bool, timeout: float | None = None
) -> SyncResult:
    """Do the work of `sync` within `timeout` seconds, and return its warnings as data."""
    call = partial(_plan_document, path, check, force)
    result, changes = run_with_timeout(call, timeout, f"Syncing {path}")
    if not check:
        _write_changes(changes)
    return result


def _plan_document(
    path: Path, check: bool, force: bool
) -> tuple[SyncResult, dict[Path, tuple[bytes, bytes]]]:
    """Return the outcomes, and the (old, new) content of each file to change. Write nothing."""
    if path.suffix.lower() not in _SUFFIXES:
        raise ParseError(f"{path} is not a .tex, .md or .qmd file.")
    document = read_document_files(path)
    problems = [problem for problem in document.problems if problem.kind != "unclosed"]
    skipped = [p for p in problems if p.kind != "circular" and not p.is_in_preamble]
    if outside := next((problem for problem in skipped if problem.kind == "outside"), None):
        raise SettingsError(str(outside))
    planner, changes = _Planner(document, check, force), dict[Path, tuple[bytes, bytes]]()
    for file in document.files:
        content = file.content
        assert content.path is not None and content.decoded is not None
        if blocks := planner.plan_file(file):
            text = insert_blocks(content, blocks)
            _require_readable_blocks(content, text, blocks, document.verbatim_environments)
            encode = content.decoded.encode_text
            changes[content.path] = encode(content.text), encode(text)
    outcomes = [Outcome(problem.line, "", "skipped").set_file(problem.file) for problem in skipped]
    outcomes = planner.outcomes + (outcomes + planner.orphans if check else [])
    orphan_warnings = [
        f"{orphan.file}:{orphan.line}: The block {orphan.label} has no directive, so it is not "
        "refreshed. Delete it, or delete its two marker lines to keep its text."
        for orphan in planner.orphans
    ]
    return SyncResult(outcomes, [*map(str, problems), *orphan_warnings]), changes


class _Planner:
    """Decides each directive's label, state and new block, across the files of one document."""

    def __init__(self, document: DocumentFiles, check: bool, force: bool) -> None:
        self.project_directory, self.check, self.force = document.project_directory, check, force
        files = (*document.files, *document.main_document_files)
        self.used_labels = {label for f in files for label in find_used_labels(f.content.text)}
        self.outcomes: list[Outcome] = []
        self.orphans: list[Outcome] = []  # the unedited blocks that have no directive

    def plan_file(self, file: ScannedFile) -> list[NewBlock]:
        """Record an outcome for each directive of `file`, and return the blocks to write."""
        content, blocks = file.content, list[NewBlock]()
        directives = find_directives(file, TASK_NAMES)
        for orphan in find_orphan_blocks(file, directives):
            _reject_separated_block(content, orphan, directives)
            if is_intact(orphan):
                outcome = Outcome(orphan.begin_line, orphan.fields.get("label", ""), "orphaned")
                self.orphans.append(outcome.set_file(content.name))
        if not directives:
            return []
        assert content.path is not None
        if content.path.suffix.lower() == ".ipynb":
            raise SettingsError(f"{content.name}: A directive in a notebook cannot be filled.")
        directory = content.path.parent
        style, project_directory = (
            Style.from_directory(directory),
            self._get_project_directory(directory),
        )
        for directive in directives:
            with prefix_errors(f"{content.name}:{directive.line}"):
                arguments = directive.split_arguments()
                options = parse_options(arguments, style, directory, project_directory)
                label = self._choose_label(directive, options)
                state, block = self._plan_block(directive, options, label, content)
            self.outcomes.append(Outcome(directive.line, label, state).set_file(content.name))
            blocks += filter(None, [block])
        return blocks

    def _get_project_directory(self, directory: Path) -> Path:
        """Return the document's project directory, or a nested one that contains `directory`."""
        marked = find_marked_directory(directory)
        is_nested = marked is not None and is_inside_project(marked, self.project_directory)
        return marked if marked and is_nested else self.project_directory

    def _plan_block(
        self, directive: Directive, options: DirectiveOptions, label: str, content: DocumentText
    ) -> tuple[State, NewBlock | None]:
        old, inputs = directive.block, options.compute_inputs_checksum(label)
        if not self.force and is_edited(old):
            return "edited", None
        if not self.force and old and is_intact(old) and old.fields.get("inputs") == inputs:
            return "current", None
        body = split_body(options.render_body(_get_format(content), label), directive, content)
        block = NewBlock(directive, label, inputs, body)
        if old and compute_body_checksum(body) == compute_body_checksum(old.body):
            return "current", block
        return "stale" if self.check else "written", block

    def _choose_label(self, directive: Directive, options: DirectiveOptions) -> str:
        """Return `--label`, else the block's label, so that no reference breaks, else a new one."""
        earlier = {outcome.label: outcome for outcome in self.outcomes}
        if options.label is not None:
            if not _LABEL_PATTERN.fullmatch(options.label):
                raise SettingsError("A label has only letters, digits and - _ . :")
            if first := earlier.get(options.label):
                hint = f"It is also the label of {first.file}:{first.line}."
                raise SettingsError(f"The label {options.label} is used twice.", hint=hint)
            return options.label
        stored = directive.block.fields.get("label", "") if directive.block else ""
        if _LABEL_PATTERN.fullmatch(stored) and stored not in earlier:
            return stored
        family = _FAMILY_PATTERN.search(options.request.model)
        stem = options.request.task.name + (f"-{family[1].lower()}" if family else "")
        candidates = (f"{stem}{number}" if number > 1 else stem for number in count(1))
        return next(c for c in candidates if c not in self.used_labels and c not in earlier)


def _reject_separated_block(
    content: DocumentText, orphan: Block, directives: Sequence[Directive]
) -> None:
    """Raise `SettingsError` if `orphan` may belong to the preceding directive, which has no block.

    An edited block more than a few lines below it is one that the user detached to keep it.
    """
    directive = next((d for d in reversed(directives) if d.line < orphan.begin_line), None)
    if directive is None or directive.block is not None:
        return
    if is_intact(orphan) or orphan.begin_line - directive.line <= _MAX_SEPARATION:
        raise SettingsError(
            f"{content.name}:{directive.line}: Text separates this directive from the block on "
            f"line {orphan.begin_line}, which has no directive of its own.",
            hint="Move the directive to just above that block. If the block belongs to no "
            "directive, delete its two marker lines.",
        )


def _get_format(content: DocumentText) -> str:
    """Return the name of the fragment format for the language of `content`."""
    if content.language == "latex":
        return "fragment"
    return "quarto-fragment" if content.name.lower().endswith(".qmd") else "markdown-fragment"


def _require_readable_blocks(
    content: DocumentText, text: str, blocks: Sequence[NewBlock], verbatim_environments: Set[str]
) -> None:
    """Raise `SettingsError` unless the next `sync` would find each of `blocks` intact in `text`."""
    file = scan_file(replace(content, cells=(text,)), verbatim_environments)
    try:
        stored = [directive.block for directive in find_directives(file, TASK_NAMES)]
    except SettingsError:
        stored = []
    labels = {block.fields.get("label") for block in stored if block and is_intact(block)}
    if lost := next((block for block in blocks if block.label not in labels), None):
        raise SettingsError(
            f"{content.name}:{lost.directive.line}: A block written here would be read as code.",
            hint="Indent the directive as far as the text around it, and no further.",
        )


def _write_changes(changes: Mapping[Path, tuple[bytes, bytes]]) -> None:
    """Write the new content of each file, given (old, new), unless any has changed on the disk."""
    originals = {path: old for path, (old, new) in changes.items() if old != new}
    for path, old in originals.items():
        if read_bytes(path) != old:
            raise OutputError(f"{path} was saved while symstat worked.", hint="Run sync again.")
    write_files({path: changes[path][1] for path in originals}, originals)
