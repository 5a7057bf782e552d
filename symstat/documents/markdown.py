"""Finding the comments, code and includes of Markdown, Quarto and R Markdown."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Set

from symstat.documents.formulas import MARKDOWN_FORMULA, MAX_UNCLOSED
from symstat.documents.latex import scan_latex
from symstat.documents.markdown_blocks import FENCE_LINE, Block, find_blocks
from symstat.documents.regions import Language, Region, mask_regions

_INLINE_OPENER = re.compile(
    r"""(?P<formula> \$\$? | \\[\[(] | \\begin\{[a-z]+\*?\} ) | \\.
    | (?P<comment> <!-- )
    | <(?P<element> (?i: pre | code | script | style | textarea | xmp ) ) (?=[\s>])
    | (?P<backticks> `+ )
    | (?<!\{) \{\{< [ \t]* include [ \t]+ (?P<include> [^\r\n>]{1,500}? ) [ \t]* >\}\}""",
    re.VERBOSE,
)
_CHILD_OPTION = re.compile(
    r"""(?: \A[^\r\n]*? \bchild [ ]* = | \#\|[ ]*child: ) [ ]*
        (?: (?:c\(|\[) (?P<list>[^)\]]*) | (?P<single> "[^"]*" | '[^']*' | [^\s,}]+ ) )""",
    re.VERBOSE,
)
_DISPLAY_OPENER = re.compile(
    r"(?P<indentation>(?<![^\r\n])[ \t>]*+)?(?P<opener>\$\$|\\\[|\\begin\{[a-z]+\*?\})"
)
_QUOTE_PREFIX = re.compile(r"(?<![^\r\n])[ \t]*(?:(?:[-*+]|[0-9]+[.)])[ \t]+)?((?:>[ \t]*)+)")
_PERCENTAGE = re.compile(r"(?<=[0-9])%|(?<=[0-9][ $])%")
_BLOCK_TYPES = ("fence", "front_matter", "code_block", "blockquote_open", "html_block")


def scan_markdown(text: str, language: Language, verbatim_environments: Set[str]) -> list[Region]:
    """Return the regions of `text`, those of its raw LaTeX included."""
    scanner = _Scanner(text, language)
    regions = list(scanner.find_regions())

    def is_comment(offset: int) -> bool:
        """In Markdown, TeX's `%` starts a comment only in a formula or at the start of a line."""
        if _PERCENTAGE.match(text, offset):
            return False
        preceding = text[max(0, offset - 40) : offset].rstrip(" \t")
        return language == "mixed" or preceding[-1:] in "\r\n" or scanner.is_in_formula(offset)

    raw_latex = scan_latex(mask_regions(text, regions), verbatim_environments, is_comment)
    # As in pandoc, an environment that is never closed is ordinary text.
    return regions + [region for region in raw_latex if region.kind != "unclosed"]


class _Scanner:
    """Merges the parser's blocks with inline constructs. Whichever opens first hides the other."""

    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        blocks = find_blocks(text, has_indented_code=language == "markdown")
        self.blocks = [block for block in blocks if block.type in _BLOCK_TYPES]
        self.paragraph_ends = sorted(b.end for b in blocks if b.type in ("inline", "html_block"))
        self.formula_limits = sorted(b.start for b in blocks if _is_formula_boundary(text, b))
        self.formula_bounds: list[int] = []  # starts and ends, alternating
        self.failure_counts = Counter[str]()  # by opener, to bound the searches for closers

    def is_in_formula(self, offset: int) -> bool:
        return bisect_right(self.formula_bounds, offset) % 2 == 1

    def find_regions(self) -> Iterator[Region]:
        position = 0
        for block in (*self.blocks, Block("end", len(self.text), len(self.text))):
            while match := _INLINE_OPENER.search(self.text, position, block.start):
                region, position = self._read_inline(match)
                yield from filter(None, [region])
            if position > block.start:
                continue
            position = block.start
            if block.type == "blockquote_open":
                yield from _find_quote_markers(self.text, block)
            elif block.type == "code_block":
                yield from self._split_indented_code(block)
                position = block.end
            elif block.type != "html_block":
                yield from _convert_code_block(self.text, block)
                position = block.end

    def _split_indented_code(self, block: Block) -> Iterator[Region]:
        """Yield the literal regions of `block`, which exclude its displayed formulas."""
        start = position = block.start
        while opener := _DISPLAY_OPENER.search(self.text, position, block.end):
            formula = MARKDOWN_FORMULA.match(self.text, opener.start("opener"), block.end)
            position = opener.end()
            if formula and (opener["indentation"] is not None or "=" in formula[0]):
                yield Region(start, formula.start(), "literal")
                self.formula_bounds += formula.span()
                start = position = formula.end()
            elif not formula:
                self.failure_counts["indented"] += 1
                if self.failure_counts["indented"] > MAX_UNCLOSED:
                    break
        yield Region(start, block.end, "literal")

    def _read_inline(self, match: re.Match[str]) -> tuple[Region | None, int]:
        """Return the region that `match` opens, if any, and the offset at which to continue."""
        start, end = match.span()
        if match["include"]:
            return Region(start, end, "include", match["include"].strip("\"'")), end
        if match["formula"]:
            return None, self._skip_formula(match)
        if match["comment"] and (closer := self._find_closer(match, "-->", len(self.text))):
            value = self.text[end : closer.start()].removeprefix("-").removesuffix("-")
            return Region(start, closer.end(), "comment", value), closer.end()
        if match["element"] and (closer := self._find_element_end(match)):
            return Region(start, closer.end(), "literal"), closer.end()
        if match["backticks"] and (closer := self._find_code_span_end(match)):
            return Region(start, closer.end(), "literal"), closer.end()
        return None, end

    def _skip_formula(self, opener: re.Match[str]) -> int:
        """Record the formula that starts at `opener`, if one does, and return its end."""
        if self.failure_counts[opener[0]] > MAX_UNCLOSED:
            return opener.end()
        limit = self._get_next_offset(self.formula_limits, opener.start())
        if formula := MARKDOWN_FORMULA.match(self.text, opener.start(), limit):
            self.formula_bounds += formula.span()
            return formula.end()
        self.failure_counts[opener[0]] += opener[0].startswith("\\")
        return opener.end()

    def _find_element_end(self, opener: re.Match[str]) -> re.Match[str] | None:
        name = opener["element"].lower()
        is_in_paragraph = name == "code"
        limit = self._get_next_offset(self.paragraph_ends if is_in_paragraph else [], opener.end())
        return self._find_closer(opener, rf"(?i)</{name}\s*>", limit)

    def _find_code_span_end(self, opener: re.Match[str]) -> re.Match[str] | None:
        limit = self._get_next_offset(self.paragraph_ends, opener.start())
        closer = re.compile(f"(?<!`){opener[0]}(?!`)").search(self.text, opener.end(), limit)
        content = self.text[opener.end() : closer.start()] if closer else ""
        is_tex_quotation = self.language == "mixed" and "'" in content and "$" in content
        return None if is_tex_quotation else closer

    def _find_closer(self, opener: re.Match[str], pattern: str, limit: int) -> re.Match[str] | None:
        if self.failure_counts[opener[0]] > MAX_UNCLOSED:
            return None
        closer = re.compile(pattern).search(self.text, opener.end(), limit)
        self.failure_counts[opener[0]] += closer is None
        return closer

    def _get_next_offset(self, offsets: list[int], offset: int) -> int:
        """Return the first of the sorted `offsets` after `offset`, or the end of the text."""
        index = bisect_right(offsets, offset)
        return offsets[index] if index < len(offsets) else len(self.text)


def _is_formula_boundary(text: str, block: Block) -> bool:
    """Return whether no formula can contain `block`. A display may have an indented row."""
    return block.type == "fence" or (
        block.type == "html_block" and "symstat" in text[block.start : block.end].lower()
    )


def _find_quote_markers(text: str, block: Block) -> Iterator[Region]:
    for match in _QUOTE_PREFIX.finditer(text, block.start, block.end):
        yield Region(*match.span(1), "markup")


def _convert_code_block(text: str, block: Block) -> Iterator[Region]:
    """Yield the regions of a fence or of front matter."""
    if block.info == "math" and block.is_closed:
        first, *_, last = FENCE_LINE.finditer(text, block.start, block.end)
        yield from (Region(*line.span(), "markup", "$$") for line in (first, last))
        return
    for path in _find_chunk_includes(text, block):
        yield Region(block.start, block.start, "include", path)
    is_unclosed = not block.is_closed and not text[block.end :].strip()
    yield Region(block.start, block.end, "unclosed" if is_unclosed else "literal")


def _find_chunk_includes(text: str, block: Block) -> list[str]:
    """Return the paths in a knitr chunk's `child` option, or in MyST's `{include}` directive."""
    if block.info.startswith("{include}"):
        return block.info.removeprefix("{include}").split()[:1]
    is_chunk = re.match(r"\{r\b", block.info)
    option = _CHILD_OPTION.search(text[block.start : block.end]) if is_chunk else None
    paths = (option["list"] or option["single"] or "").split(",") if option else []
    return [path.strip().strip("\"'") for path in paths if path.strip()]
