"""Writing the block under a directive, and recognising one that was edited.

A block's `text` field is a checksum of its body. The lines of its markers are never replaced:
only the fields change, so that anything else on those lines is kept.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from symstat.documents.directives import Block, Directive, format_comment
from symstat.documents.files import DocumentText
from symstat.errors import OutputError
from symstat.storage.files import LINE_END
from symstat.storage.writing import compute_checksum

_BEGIN_FIELDS = re.compile(
    r"((?:%|<!---?)\s*symstat-begin)(?:[ \t]+(?:label|inputs|text)=(?:(?!-->)\S)+)*", re.IGNORECASE
)
_LABEL_DEFINITION = re.compile(r"(?:\blabel[= ]|\\label\{eq:|\{#eq-)([\w.:-]+)")


@dataclass(frozen=True)
class NewBlock:
    """What is to be written under `directive`."""

    directive: Directive
    label: str
    inputs_checksum: str  # a checksum of all that the body was made from
    body: Sequence[str]  # lines, without their ends


def compute_body_checksum(body: Sequence[str]) -> str:
    """Return a checksum of `body` that ignores indentation, trailing spaces and line ends."""
    return compute_checksum("\n".join(map(str.strip, body)).strip().encode())


def is_intact(block: Block | None) -> bool:
    """Return whether `block` exists and has the body that symstat wrote."""
    return block is not None and block.fields.get("text") == compute_body_checksum(block.body)


def is_edited(block: Block | None) -> bool:
    """Return whether `block` has text that symstat did not write."""
    return block is not None and any(map(str.strip, block.body)) and not is_intact(block)


def find_used_labels(text: str) -> set[str]:
    """Return the labels defined in `text`, which a new block must not reuse."""
    return set(_LABEL_DEFINITION.findall(text))


def split_body(body: str, directive: Directive, content: DocumentText) -> list[str]:
    """Return the lines of the rendered `body`, in characters that `content` can store."""
    assert content.decoded is not None
    if content.decoded.encoding == "cp1252":
        body = _restrict_to_single_bytes(body, directive, content)
    padding = [] if content.language == "latex" else [""]
    return [*padding, *body.splitlines(), *padding]


def _restrict_to_single_bytes(body: str, directive: Directive, content: DocumentText) -> str:
    """Make `body` fit notes in a single-byte encoding.

    Such notes are read as Windows-1252 but may be Latin-2 or MacRoman. ASCII is the same in all
    of them, and a character that comes from the directive is written back as the same byte.
    """
    if content.language != "latex":
        return "".join(c if c.isascii() or c in directive.text else f"&#{ord(c)};" for c in body)
    try:
        body.encode("cp1252")
    except UnicodeEncodeError as error:
        message = f"The notes' encoding has no {body[error.start]!r}."
        raise OutputError(message, hint="Save them as UTF-8.") from None
    return body


def insert_blocks(content: DocumentText, blocks: Sequence[NewBlock]) -> str:
    """Return the text of `content` with `blocks`, which are in the order of their directives."""
    lines = [content.get_line(number + 1) for number in range(len(content.line_starts))]
    for block in reversed(blocks):
        _insert_block(lines, block, content)
    return "".join(lines)


def _insert_block(lines: list[str], new: NewBlock, content: DocumentText) -> None:
    """Edit `lines` in place. New lines end as the directive's line does."""
    directive, old = new.directive, new.directive.block
    line_ends = (LINE_END.search(line) for line in reversed(lines[: directive.line]))
    line_end = next((match[0] for match in line_ends if match), "\n")
    fields = (
        f"label={new.label} inputs={new.inputs_checksum} text={compute_body_checksum(new.body)}"
    )
    indentation = directive.indentation
    body = [(indentation + line if line else indentation.rstrip()) + line_end for line in new.body]
    if old is not None:
        begin = _BEGIN_FIELDS.sub(rf"\1 {fields}", lines[old.begin_line - 1], count=1)
        lines[old.begin_line - 1 : old.end_line - 1] = [begin, *body]
        return
    begin = indentation + format_comment(f"symstat-begin {fields}", content) + line_end
    end = indentation + format_comment("symstat-end", content)
    is_terminated = LINE_END.search(lines[directive.line - 1]) is not None
    inserted = [begin, *body, end + line_end] if is_terminated else [line_end, begin, *body, end]
    lines[directive.line : directive.line] = inserted
