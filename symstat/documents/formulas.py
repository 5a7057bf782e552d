"""Finding the formulas, headings and checker comments in masked, expanded text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from symstat.documents.regions import Language
from symstat.errors import ParseError, Span

MAX_UNCLOSED = 50  # each sends a search to the end of the text


class Segment(NamedTuple):
    """A display, an inline formula, or a run of plain lines; as offsets in the source."""

    start: int
    end: int
    kind: str  # "display", "inline" or "plain"


class Mark(NamedTuple):
    """A new section, or a comment that sets the `model` or what to `assume`."""

    start: int
    end: int
    kind: str
    text: str


_ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math|dmath"
_TEX_DELIMITED = rf"""
    \\begin\{{(?P<name>(?:{_ENVIRONMENTS})\*?)\}} (?:\{{[0-9]\}})?
        (?P<environment>[\s\S]*?) \\end\{{(?P=name)\}}
    | \\\[ (?P<square>[\s\S]*?) \\\]
    | \\\( (?P<inline>[\s\S]*?) \\\)"""
_INLINE_BODY = r"""
    (?> \\text\{[^{}]*\} | \\. | [^$\\\r\n] | (?>\r\n|[\r\n]) (?![ \t]*[\r\n]) )++"""
_TEX_DOLLARS = rf"\$\$ (?P<dollars>[\s\S]*?) \$\$ | \$ (?P<dollar>{_INLINE_BODY}) \$"
# Pandoc's rule: no space just inside either `$`, and no digit after the closing one. As in
# MathJax, a padded `$ x $` is read too, but only where neither `$` can be a currency sign or the
# opener of another formula; and a display may have a blank line, unless prose follows that line.
_PARAGRAPH_OF_PROSE = r"""
    (?>\r\n|[\r\n]) [ \t]* [\r\n] \s*+ (?: \#+[ ] | [*_]* [^\W\d_]{2,} [,:.]? [ ] [^\W\d_]{2} )"""
_MARKDOWN_DOLLARS = rf"""
    \$\$ (?P<dollars> (?: (?!{_PARAGRAPH_OF_PROSE}) [\s\S] )*? ) \$\$
    | \$` (?!r[ ]|\{{) (?P<backticked>[^`$]+) `\$
    | \$ (?!\s) (?P<dollar>{_INLINE_BODY}) (?<!\s) \$ (?![0-9])
    | (?<!\w) \$ (?! [ ]?[0-9][0-9,.]*[ ][A-Za-z]{{2}} ) (?P<padded>{_INLINE_BODY}) \$
        (?= [\s.,;:!?)\]*-] | \Z ) (?! [ ][0-9] )"""
MARKDOWN_FORMULA = re.compile(f"{_TEX_DELIMITED} | {_MARKDOWN_DOLLARS}", re.VERBOSE)
_SEGMENT_KINDS = {
    "environment": "display",
    "square": "display",
    "dollars": "display",
    "inline": "inline",
    "dollar": "inline",
    "padded": "inline",
    "backticked": "inline",  # GitHub's
}

_CHECKER_COMMENT = (
    r"(?:%+|<!--|\#+)[ \t]*symstat[ \t]+(?P<kind>model|assume):"
    r"(?P<text>[^\r\n]*?)(?:-->|(?=[\r\n])|\Z)"
)
_HEADING = r"""\\(?:chapter|(?:sub)?section|question|problem|exercise)\b
    | \\begin\{(?:problem|exercise|question|example)\} | (?<![^\r\n])\#{1,4}[ ]"""
_PLAIN_HEADING = r"(?<![^\r\n])(?:Q|Question|Problem|Exercise) ?[0-9]+[.:)]?"
_HAS_MARKUP = re.compile(
    rf"\$(?>[^$]*?[=\\^_<>])[^$]*\$|\\\[|\\\(|\\begin\{{(?:{_ENVIRONMENTS}|document)"
)
_CLOSERS = {r"\(": r"\)", r"\[": r"\]"}
_OPENER = re.compile(r"(\\begin\{[A-Za-z*]+\}|\\[(\[])|\\.")
_CLOSER = re.compile(r"\\end\{[A-Za-z*]+\}|\\[)\]]")


def find_parts(text: str, language: Language, cell_starts: Sequence[int]) -> list[Segment | Mark]:
    """Return the parts of `text` in order. No formula spans an offset in `cell_starts`."""
    _require_few_unclosed(text)
    if not _HAS_MARKUP.search(text):
        return list(_find_plain_parts(text))
    dollars = _TEX_DOLLARS if language == "latex" else _MARKDOWN_DOLLARS
    pattern = re.compile(
        rf"{_CHECKER_COMMENT} | (?P<heading>{_HEADING}) "
        rf"| {_TEX_DELIMITED} | \\. | {dollars} | \$\$",
        re.VERBOSE,
    )
    cells = pairwise([*cell_starts, len(text)])
    matches = (match for start, end in cells for match in pattern.finditer(text, start, end))
    return list(filter(None, map(_create_part, matches)))


def _create_part(match: re.Match[str]) -> Segment | Mark | None:
    if match["kind"]:
        return Mark(*match.span(), match["kind"], match["text"].strip())
    if match["heading"]:
        return Mark(*match.span(), "section", "")
    group = match.lastgroup
    if group is None or not match[group].strip():
        return None
    return Segment(*match.span(group), _SEGMENT_KINDS[group])


def _find_plain_parts(text: str) -> Iterator[Segment | Mark]:
    position = 0
    for match in re.finditer(f"{_CHECKER_COMMENT}|{_PLAIN_HEADING}", text):
        yield Segment(position, match.start(), "plain")
        yield Mark(*match.span(), match["kind"] or "section", (match["text"] or "").strip())
        position = match.end()
    yield Segment(position, len(text), "plain")


def _require_few_unclosed(text: str) -> None:
    """Raise `ParseError` if more than `MAX_UNCLOSED` delimiters have no closer after them."""
    last_offsets = {match[0]: match.start() for match in _CLOSER.finditer(text)}
    unclosed = (
        match
        for match in _OPENER.finditer(text)
        if match[1] and last_offsets.get(_get_closer(match[1]), -1) < match.start()
    )
    if len(matches := list(islice(unclosed, MAX_UNCLOSED + 1))) > MAX_UNCLOSED:
        message = f"This is never closed, and nor are {MAX_UNCLOSED} more after it."
        raise ParseError(message, Span(text, *matches[0].span()))


def _get_closer(opener: str) -> str:
    return _CLOSERS.get(opener) or opener.replace("begin", "end", 1)
