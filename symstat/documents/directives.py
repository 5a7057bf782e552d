"""The directives in a user's notes, and the blocks under them.

    % symstat: mle "X_i ~ Poisson(lambda)"
    % symstat-begin label=mle-poisson inputs=9f2c... text=41d7...
    ...
    % symstat-end

Later releases must read these lines, so a new field may be added, and none may be changed.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from symstat.documents.files import DocumentText, ScannedFile
from symstat.documents.regions import Region
from symstat.errors import SettingsError

_ASCII_PUNCTUATION = str.maketrans("“”‘’\xa0", "\"\"'' ")
_MARKER = re.compile(
    r"\s*symstat(?:[ \t]*:|-(?P<kind>begin|end)\b)(?P<rest>.*)", re.IGNORECASE | re.DOTALL
)
_MARKDOWN_PREFIX = re.compile(r"(?:[\s>]|[-*+:](?=\s)|\(?\w{1,4}[.)](?=\s))*")
_FIELD = re.compile(r"(\w+)=(\S+)")


@dataclass(frozen=True)
class Marker:
    """A directive, or the comment that begins or ends a block."""

    kind: str  # "directive", "begin" or "end"
    line: int  # 1-based
    prefix: str  # the text before the comment on its line
    rest: str  # the text of the comment after the keyword


@dataclass(frozen=True)
class Block:
    """The lines strictly between `begin_line` and `end_line`, which hold its markers."""

    begin_line: int
    end_line: int
    fields: Mapping[str, str]
    body: Sequence[str]


@dataclass(frozen=True)
class Directive:
    line: int
    text: str
    indentation: str  # what puts a line in the same list item or quotation
    block: Block | None

    def split_arguments(self) -> list[str]:
        """Split the text as a shell would, but keep backslashes and expand nothing."""
        lexer = shlex.shlex(self.text.translate(_ASCII_PUNCTUATION), posix=True)
        lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
        try:
            return list(lexer)
        except ValueError:
            raise SettingsError("A quotation mark is not closed.") from None


def _compile_intent_pattern(task_names: Iterable[str]) -> re.Pattern[str]:
    """Match a comment that is meant as a directive, valid or not. `%%` disables it."""
    names = "|".join(name.replace("-", "[-_]") for name in task_names)
    opener = r"(?:(?<!%)(?<!% )%|<!---?)\s*symstat"
    return re.compile(rf"{opener}(?:\s*:\s*(?:{names})\b|\s+(?:{names})\s+[\"'“])", re.IGNORECASE)


def find_directives(file: ScannedFile, task_names: Iterable[str]) -> list[Directive]:
    """Return the directives of `file`. Raise `SettingsError` for one that cannot be filled."""
    intent_pattern = _compile_intent_pattern(task_names)
    _reject_hidden_directives(file, intent_pattern)
    markers = list(_find_markers(file, intent_pattern))
    directives = []
    for index, marker in enumerate(markers):
        if marker.kind == "directive":
            following = markers[index + 1 : index + 3]
            block = _find_block(file.content, marker, following)
            indentation = _get_indentation(file.content, following[0] if block else marker)
            directives.append(Directive(marker.line, marker.rest.strip(), indentation, block))
    return directives


def find_orphan_blocks(file: ScannedFile, directives: Sequence[Directive]) -> list[Block]:
    """Return the blocks of `file` that belong to none of its `directives`."""
    owned_lines = {directive.block.begin_line for directive in directives if directive.block}
    return [
        _create_block(file.content, begin, end, begin.prefix.count(">"))
        for begin, end in pairwise(_find_markers(file, None))
        if (begin.kind, end.kind) == ("begin", "end") and begin.line not in owned_lines
    ]


def format_comment(text: str, content: DocumentText) -> str:
    """Return `text` as a comment in the language of `content`."""
    return f"% {text}" if content.language == "latex" else f"<!-- {text} -->"


def _get_indentation(content: DocumentText, marker: Marker) -> str:
    """Return the prefix that keeps a line in the list item or quotation of `marker`."""
    containers = None if content.language == "latex" else _MARKDOWN_PREFIX.match(marker.prefix)
    return re.sub(r"[^>\t]", " ", containers[0]) if containers else ""


def _find_markers(file: ScannedFile, intent_pattern: re.Pattern[str] | None) -> Iterator[Marker]:
    content = file.content
    opener = "%" if content.language == "latex" else "<!--"
    for region in file.regions:
        if region.kind != "comment":
            continue
        match = _MARKER.match(region.value)
        line = content.get_line_number(region.start)
        if match and content.text.startswith(opener, region.start):
            prefix = content.text[content.line_starts[line - 1] : region.start]
            if match["kind"]:
                yield Marker(match["kind"].lower(), line, prefix, match["rest"])
                continue
            if _is_alone_on_line(content, region, prefix):
                yield Marker("directive", line, prefix, match["rest"])
                continue
        if intent_pattern and intent_pattern.match(content.text, region.start):
            raise _create_form_error(content, region.start)


def _is_alone_on_line(content: DocumentText, comment: Region, prefix: str) -> bool:
    if content.language == "latex":
        return not prefix.strip()
    line = content.get_line(content.get_line_number(comment.start))
    is_whole_line = line.strip() == (prefix + content.text[comment.start : comment.end]).strip()
    return is_whole_line and _MARKDOWN_PREFIX.fullmatch(prefix) is not None


def _reject_hidden_directives(file: ScannedFile, intent_pattern: re.Pattern[str]) -> None:
    """Raise `SettingsError` for a directive that a mistake hides from the scanner.

    That is one in a code block that is never closed, in another Markdown comment, or in a comment
    that is never closed or belongs to the other language.
    """
    content = file.content
    for match in intent_pattern.finditer(content.text):
        offset = match.start()
        regions = (r for r in file.regions if r.start <= offset < r.end and r.kind != "inactive")
        region, line = next(regions, None), content.get_line_number(offset)
        if content.text[content.line_starts[line - 1] : offset].strip(" \t>"):
            continue
        if region is None:
            raise _create_form_error(content, offset)
        opener_line = content.get_line_number(region.start)
        if region.kind == "unclosed" or (region.kind == "comment" and opener_line < line):
            construct = "code block" if region.kind == "unclosed" else "comment"
            raise SettingsError(
                f"{content.name}:{line}: This directive is inside the {construct} that opens on "
                f"line {opener_line} and is not closed before it.",
                hint=f"Close the {construct}, or remove the directive.",
            )


def _create_form_error(content: DocumentText, offset: int) -> SettingsError:
    example = format_comment('symstat: mle "X_i ~ Poisson(r)"', content)
    return SettingsError(
        f"{content.name}:{content.get_line_number(offset)}: A directive is one whole comment, "
        "on its own line.",
        hint=f"Write it in the form {example}",
    )


def _find_block(
    content: DocumentText, directive: Marker, following: Sequence[Marker]
) -> Block | None:
    """Return the block of `directive`, given the next two markers after it."""
    quote_depth = directive.prefix.count(">")
    kinds = [marker.kind for marker in following]
    if kinds[:1] == ["end"]:
        hint = "Delete this marker, and the block above it unless that is your own text."
        message = f"{content.name}:{following[0].line}: This block has no symstat-begin line."
        raise SettingsError(message, hint=hint)
    # A block further down has lost its own directive, and belongs to the user.
    if kinds[:1] != ["begin"]:
        return None
    if "".join(_get_lines_between(content, directive, following[0], quote_depth)).strip():
        return None
    if kinds[1:] != ["end"] or following[0].line == following[1].line:
        hint = f"Put the line '{format_comment('symstat-end', content)}' where it ends."
        message = f"{content.name}:{following[0].line}: This block has no end."
        raise SettingsError(message, hint=hint)
    return _create_block(content, following[0], following[1], quote_depth)


def _create_block(content: DocumentText, begin: Marker, end: Marker, quote_depth: int) -> Block:
    """Return the block between the markers `begin` and `end`."""
    fields = dict(reversed(_FIELD.findall(begin.rest)))  # the first of each name holds
    return Block(begin.line, end.line, fields, _get_lines_between(content, begin, end, quote_depth))


def _get_lines_between(
    content: DocumentText, first: Marker, second: Marker, quote_depth: int
) -> list[str]:
    """Return the lines between two markers, without up to `quote_depth` quotation prefixes."""
    lines = map(content.get_line, range(first.line + 1, second.line))
    return [re.sub(rf"\A(?:[ \t]*>){{0,{quote_depth}}}", "", line) for line in lines]
