"""The block structure of Markdown, from markdown-it-py, as character offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from symstat.storage.files import LINE_END

_RAW_HTML = re.compile(r"<!--|<(?:pre|script|style|textarea)\b", re.IGNORECASE)
# Pandoc's list markers that CommonMark lacks: `a.`, `(b)`, `iv)`, `(2)`, `#.` and `(@label)`.
_PANDOC_LIST_MARKER = re.compile(
    r"""(?<![^\r\n]) ([ \t>]*+)
        ( \( (?: [A-Za-z#] | [ivx]{2,4} | [0-9]{1,2} | @\w{0,6} ) \)
        | (?: [a-z#@] | [ivx]{2,4} ) [.)] | [A-Z]\) | [A-Z]\.(?=[ ]{2}) ) (?=[ \t])""",
    re.VERBOSE,
)
# Openers of MkDocs admonitions and tabs, whose content is indented as that of a list item.
_ADMONITION_MARKER = re.compile(r"(?<![^\r\n])([ \t>]*+)(!!!|\?\?\?|===)(?= [^\s=])")
# The MyST directives and bookdown chunks whose content is Markdown.
_PROSE_FENCE = re.compile(
    r"""\{ (?: admonition | attention | caution | danger | error | hint | important | note | seealso
    | tip | warning | margin | sidebar | aside | topic | epigraph | dropdown | toggle | card | div
    | container | grid | tab-set | tab-item | exercise | solution | prf:\w+ | theorem | lemma
    | corollary | proposition | definition | example | proof | remark ) (?!\w)""",
    re.VERBOSE,
).match
_MAX_FENCE_DEPTH = 8
FENCE_LINE = re.compile(r"(?:```|~~~)[^\r\n]*")


@dataclass(frozen=True)
class Block:
    """A block token of markdown-it-py that covers the whole lines `start:end`."""

    type: str
    start: int
    end: int
    info: str = ""  # of a fence
    is_closed: bool = True  # false for a fence that no closing fence ends


def find_blocks(text: str, has_indented_code: bool) -> list[Block]:
    """Return the blocks of `text` in the order of their starts, containers first.

    A fence that contains Markdown yields a block for each delimiter, and those of its content.
    """
    for pattern in (_PANDOC_LIST_MARKER, _ADMONITION_MARKER):
        text = pattern.sub(_convert_to_ordered_marker, text)
    delimiters: list[Block] = []
    for _depth in range(_MAX_FENCE_DEPTH):
        blocks = list(_parse_blocks(text, has_indented_code))
        fences = [block for block in blocks if block.is_closed and _PROSE_FENCE(block.info)]
        if not fences:
            break
        characters = list(text)
        for fence in fences:
            first, *_, last = FENCE_LINE.finditer(text, fence.start, fence.end)
            for start, end in (first.span(), last.span()):
                characters[start:end] = " " * (end - start)
                delimiters.append(Block("fence", start, end))
        text = "".join(characters)
    return sorted([*blocks, *delimiters], key=lambda block: block.start)


def _parse_blocks(text: str, has_indented_code: bool) -> Iterator[Block]:
    """Yield the block tokens of `text`, with their lines converted to offsets."""
    offsets = [0, *(match.end() for match in LINE_END.finditer(text)), len(text)]
    for token in _create_parser(has_indented_code).parse(text):
        if token.map is None:
            continue
        first, last = token.map
        content_line_count = len(re.findall(r"[^\n]*\n|[^\n]+", token.content))
        is_closed = token.type != "fence" or last - first == content_line_count + 2
        end = offsets[min(last, len(offsets) - 1)]
        yield Block(token.type, offsets[first], end, token.info.strip(), is_closed)


def _convert_to_ordered_marker(match: re.Match[str]) -> str:
    """Return a CommonMark list marker of the same width, which cannot interrupt a paragraph."""
    return match[1] + ".".rjust(len(match[2]), "0")


@cache
def _create_parser(has_indented_code: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark").use(front_matter_plugin).use(deflist_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    # A row of a display may look like a setext underline, and a formula like a link reference.
    parser.disable(["inline", "lheading", "reference"])
    if not has_indented_code:
        parser.disable("code")
    interrupted_rules = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.at("html_block", _parse_raw_html_block, {"alt": interrupted_rules})
    return parser


def _parse_raw_html_block(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Accept only comments and raw elements. As in pandoc, other elements contain Markdown."""
    offset = state.bMarks[start_line] + state.tShift[start_line]
    is_raw = _RAW_HTML.match(state.src, offset) is not None
    return is_raw and html_block(state, start_line, end_line, silent)
