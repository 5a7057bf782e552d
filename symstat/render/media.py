"""Formatting and measurement of formulas and text for each output format."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeGuard

from markupsafe import Markup, escape
lazy from math_core import LatexError, LatexToMathML

from symstat.derivation.messages import Formula, Text, get_statement
from symstat.errors import OutputError
from symstat.render.messages import get_catalogue
from symstat.render.metrics import estimate_text_width, estimate_width
from symstat.render.substitutions import LatexRewriter
from symstat.render.text import (
    UserMath,
    check_pdflatex_characters,
    escape_latex,
    escape_markdown,
    to_latex_math,
)
from symstat.storage.settings import Style
from symstat.syntax.latex import LatexPrinter, to_inline_latex, to_latex
from symstat.syntax.printer import Printer, to_unicode
from symstat.syntax.tree import Sym

BLANK = Sym("▢")  # a gap in a worksheet
_BLANK_RULE = r"\underline{" + r"\qquad" * 5 + "}"
_BRACKET = r"(?<!\\left)(?<!\\right)(?<!\\biggl)(?<!\\biggr)(?<!\\sqrt)(?:{})"
_OPENERS, _CLOSERS = (
    r"[(\[]|\\\{|\\l(?:[vV]ert|floor|ceil)",
    r"[)\]]|\\\}|\\r(?:[vV]ert|floor|ceil)",
)
MAX_UNBROKEN_WIDTH = 10  # ems, beyond which a formula in a sentence may break at its commas


@dataclass(frozen=True)
class Medium:
    """Formatting rules of an output format. The defaults are LaTeX's, on a 41.5 em page."""

    line_width: float = 39.5
    printer: Printer = to_latex
    inline_printer: Printer = to_inline_latex
    escape_text: Callable[[str], str] = lambda text: check_pdflatex_characters(escape_latex(text))
    wrap_math: Callable[[str], str] = lambda formula: f"${_insert_breakpoints(formula)}$"
    postprocess_formula: Callable[[str], str] = lambda formula: (
        formula
    )  # applied last to every formula
    measure_formula: Callable[[str], float] = estimate_width
    measure_text: Callable[[str], float] = estimate_text_width
    can_nest_math: bool = True  # whether `\text` may hold `$...$`
    blank: str = r"\rule{0pt}{4ex}" + _BLANK_RULE
    formula_separator: str = r" \qquad "  # between formulas on one line
    indent: str = r"\qquad {}"  # before the rest of a broken line
    reason_indent: str = r"\qquad "  # before a reason on a line of its own
    multiplication_sign: str = r"\times "
    exp_brackets: tuple[str, str] = (r"\exp\biggl\{ ", r" \biggr\}")
    # Fallback for a line that has no breakpoint.
    scale_line: Callable[[str, float], str] = lambda line, room: (
        rf"\resizebox{{{room:.1f}em}}{{!}}{{$\displaystyle {{}}{line}$}}"
    )

    def finalize_formula(self, formula: str) -> str:
        return self.postprocess_formula(formula).replace(BLANK.base, self.blank)

    def format_prose(self, prose: Text) -> str:
        parts = get_catalogue().format_text(prose)
        return "".join(
            self.escape_text(p) if _is_plain_text(p) else self.wrap_math(self._format_inline(p))
            for p in parts
        )

    def format_note(self, prose: Text) -> str:
        """Format `prose` as text inside a display."""
        if self.printer is to_unicode or not prose:
            return self.format_prose(prose)
        if self.can_nest_math:
            return rf"\text{{{self.format_prose(prose)}}}"
        formatted = get_catalogue().format_text(prose)
        parts = (
            rf"\text{{{p}}}" if isinstance(p, str) else self._format_inline(p) for p in formatted
        )
        return " ".join(parts).replace(r"} \text{", "")

    def measure_prose(self, prose: Text) -> float:
        return sum(
            self.measure_text(p)
            if isinstance(p, str)
            else self.measure_formula(self.inline_printer(get_statement(p)))
            for p in get_catalogue().format_text(prose)
        )

    def _format_inline(self, part: str | Formula) -> str:
        if isinstance(part, str):
            return (
                part
                if self.printer is to_unicode
                else self.postprocess_formula(to_latex_math(part))
            )
        return self.postprocess_formula(self.inline_printer(get_statement(part)))


def _is_plain_text(part: str | Formula) -> TypeGuard[str]:
    return isinstance(part, str) and not isinstance(part, UserMath)


def _insert_breakpoints(formula: str) -> str:
    """Allow line breaks at the commas of a long list in `formula`; TeX inserts none."""
    broken, commas = re.subn(r"(?<=[\d})]), (?=[-\d(]|\\dots)", r",\\allowbreak ", formula)
    return broken if commas > 2 and estimate_width(formula) > MAX_UNBROKEN_WIDTH else formula


def _adapt_for_pandoc(formula: str) -> str:
    """Add `\\left` and `\\right` to the brackets in `formula`; pandoc pairs only those."""
    opened, closed = (_BRACKET.format(signs) for signs in (_OPENERS, _CLOSERS))
    if len(re.findall(opened, formula)) == len(re.findall(closed, formula)):
        formula = re.sub(closed, r"\\right\g<0>", re.sub(opened, r"\\left\g<0>", formula))
    return formula.replace(r"\!", "")


def _adapt_for_typst(formula: str) -> str:
    """Adapt `formula` for Typst, which adds a space between an operator and its bracket."""
    return _adapt_for_pandoc(formula).replace(r"\operatorname{", r"\mathrm{")


def _adapt_for_word(formula: str) -> str:
    """Adapt `formula` for LibreOffice, which drops bare spaces and renders a short bar as an acute
    accent.
    """
    spaced = _adapt_for_pandoc(formula).replace(r"\qquad", "\\text{\u200b\u2003\u2003}")
    return spaced.replace(r"\bar{", r"\overline{")


def count_columns(text: str) -> int:
    return sum(not unicodedata.combining(character) for character in text)


@cache
def _get_mathml_converter() -> LatexToMathML:
    return LatexToMathML(fancy_error=False)


def to_mathml(formula: str, is_display: bool = True) -> Markup:
    try:
        return Markup(
            _get_mathml_converter().convert_with_local_state(formula, displaystyle=is_display)
        )
    except LatexError as error:
        hint = "Define a macro of your own in the preamble, or in a project file that it loads."
        raise OutputError(f"Cannot typeset {formula}: {error}", hint=hint) from None


PAGE = Medium()
COLUMN = replace(PAGE, line_width=33.0)  # a plain 10 pt article has 34.5 em
SLIDE = replace(PAGE, line_width=34.5)
SCREEN = Medium(
    line_width=42.0,
    escape_text=escape_markdown,
    wrap_math=lambda formula: f"${formula}$",
    can_nest_math=False,
    blank=_BLANK_RULE,
    scale_line=lambda line, _: line,
)
TYPST = replace(SCREEN, line_width=38.0, blank=r"\ldots" * 10, postprocess_formula=_adapt_for_typst)
WORD = replace(TYPST, line_width=36.0, postprocess_formula=_adapt_for_word)
WEB = replace(
    SCREEN, escape_text=escape, wrap_math=lambda formula: to_mathml(formula, is_display=False)
)
TERMINAL = Medium(
    line_width=84,
    printer=to_unicode,
    inline_printer=to_unicode,
    escape_text=str,
    wrap_math=lambda formula: formula.replace(" ", "\xa0"),  # non-breaking during line wrapping
    measure_formula=count_columns,
    measure_text=len,
    blank="_" * 20,
    formula_separator="    ",
    indent="    ",
    reason_indent="    ",
    multiplication_sign="× ",
    exp_brackets=("exp(", ")"),
    scale_line=lambda line, _: line,
)


def _is_convertible(formula: str) -> bool:
    try:
        to_mathml(formula)
    except OutputError:
        return False
    return True


def _convert_to_portable(rewriter: LatexRewriter, formula: str) -> str:
    """Expand the preamble's macros, unless it redefines a standard command by TeX's internals."""
    original, expanded = rewriter.apply_substitutions(formula), rewriter.to_portable(formula)
    if expanded != original and not _is_convertible(expanded) and _is_convertible(original):
        return original
    return expanded


def apply_style(medium: Medium, style: Style, rewriter: LatexRewriter) -> Medium:
    if medium.printer is to_unicode:
        mark = "′" if style.transpose == "prime" else to_unicode.transpose
        return replace(
            medium,
            postprocess_formula=lambda text: re.sub(r"\blog\b", style.log, text).replace(
                to_unicode.transpose, mark
            ),
            measure_formula=lambda formula: count_columns(
                formula.replace(BLANK.base, medium.blank)
            ),
        )
    rewrite_formula = (
        rewriter.apply_substitutions
        if medium.can_nest_math
        else partial(_convert_to_portable, rewriter)
    )
    return replace(
        medium,
        printer=LatexPrinter(is_bold=style.vectors == "bold"),
        inline_printer=LatexPrinter(small=True, is_bold=style.vectors == "bold"),
        postprocess_formula=lambda formula: medium.postprocess_formula(rewrite_formula(formula)),
        measure_formula=lambda formula: estimate_width(
            rewriter.to_portable(formula).replace(BLANK.base, _BLANK_RULE)
        ),
    )
