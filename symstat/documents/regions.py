"""The regions of a file that are not running text: comments, code and the like."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# "mixed" is text of unknown type. It may have the constructs of both other languages.
type Language = Literal["latex", "markdown", "mixed"]
type RegionKind = Literal["comment", "literal", "unclosed", "inactive", "markup", "include"]

_CHECKER_COMMENT = re.compile(r"(?:%+|<!--)[ \t]*symstat[ \t]+(?:model|assume):")
_NOT_LINE_END = re.compile(r"[^\r\n]")


@dataclass(frozen=True, order=True)
class Region:
    """The characters `start:end` of a file.

    | kind     | meaning                                            | value                  |
    | comment  | `% ...` or `<!-- ... -->`                          | the text inside it     |
    | literal  | code, verbatim text or front matter                |                        |
    | unclosed | a literal region that has no closing delimiter     |                        |
    | inactive | source that is not typeset as text: `\\iffalse`     |                        |
    | markup   | a quotation's `>`, or a delimiter of a math fence  | its replacement, if any |
    | include  | a Markdown include                                 | the path as written    |

    Only an inactive region contains other regions.
    """

    start: int
    end: int
    kind: RegionKind
    value: str = ""


def mask_regions(text: str, regions: Iterable[Region]) -> str:
    """Replace `regions` by spaces, keeping offsets, line ends and the checker's own comments."""
    pieces, position = list[str](), 0
    for region in sorted(regions):
        if region.end <= position:
            continue
        if region.kind == "comment" and _CHECKER_COMMENT.match(text, region.start):
            continue
        start = max(region.start, position)
        replacement = region.value if region.kind == "markup" else ""
        if region.kind == "comment":  # a line with only a comment does not end a paragraph
            replacement = "\N{NO-BREAK SPACE}"
        blanks = _NOT_LINE_END.sub(" ", text[start + len(replacement) : region.end])
        pieces += [text[position:start], replacement, blanks]
        position = region.end
    return "".join(pieces) + text[position:]
