"""Text to tokens that keep their positions. All three spellings give the same tokens."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from symstat.syntax.vocabulary import ACCENTS, GLYPHS, OPENING_DELIMITERS, SIGNS, SYNONYMS, WORDS


class Token(NamedTuple):
    """`letters` may yet be a product, as in `np`; a `word` is one name. A `break` is LaTeX's
    `\\\\`, a `tab` its `&`, and a `gap` its `\\quad`."""

    kind: Literal[
        "number", "letters", "word", "sign", "accent", "prose", "unknown",
        "newline", "break", "tab", "gap", "end",
    ]  # fmt: skip
    text: str
    start: int
    end: int


_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ"
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
_TEXT = r"\\(?:text(?:rm|bf|it|sf|normal)?|mbox|(?:short)?intertext)"
_FONT = rf"(?:\\(?:math(?:rm|cal|bf|bb|sf|it|scr)|operatorname\*?|boldsymbol|bm)|{_TEXT})"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_LAYOUTS = "align|aligned|alignat|alignedat|split|gather|gathered|equation|eqnarray|multline"
_TOKEN = re.compile(
    rf"""
      (?P<newline> \r\n | [\r\n] )
    | (?P<break> \\\\\*? (?:\[[-0-9.]+[a-z]{{2}}\])? )
    | (?P<tab> & )
    | (?P<gap> \\q?quad(?![A-Za-z]) )
    | (?P<indicator> \\(?:math(?:bf|bb|bbm|ds)|bm)\s*(?:\{{1\}}|1) )
    | {_FONT} (?![A-Za-z]) \s*
        (?: \{{\s* (?P<font>[A-Za-z][A-Za-z .\-]*) \}} | (?P<letter>[A-Za-z]) )
    | (?P<prose> {_TEXT} \s* {_GROUP} )
    | (?P<skip> [^\S\r\n]+ | \#[^\r\n]* | [$\ufeff\u200b] | \\[,;:!>\ ()\[\]] | \\(?:left|right)\.
        | \\(?:left|right|middle|[bB]igg?[lrm]?|(?:no)?limits|(?:display|text)style|nonumber|notag
            |qedhere|boxed|boldsymbol|bm|math(?:rm|bf|it)|rm|enspace) (?![A-Za-z])
        | \\(?:(?:over|under)set|stackrel|label|tag\*?|[hv]?phantom|hspace\*?|(?:text)?color)
          \s* {_GROUP}
        | \\(?:begin|end)\{{(?:{_LAYOUTS})\*?\}} (?:\{{[0-9]\}})? )
    | (?P<unknown> \\begin\{{(?P<environment>[A-Za-z*]+)\}}
        [\s\S]{{0,4000}}? \\end\{{(?P=environment)\}} )
    | \{{\s* (?P<braced> = | \\sim | \\propto | \\approx | \\[lg]eq? | [<>] ) \s*\}}
    | (?P<number> (?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+) (?:[eE][-+]?[0-9]{{1,3}}(?![0-9]))? )
    | (?P<letters> i\.i\.d\.? | d(?=(?:log|ln)L?\b) | (?:log|ln)(?=L\b) | [A-Za-z]+ )
    | (?P<command> \\[A-Za-z]+ | \\. )
    | (?P<raised> [{_SUPERSCRIPTS}]+ )
    | (?P<lowered> [{_SUBSCRIPTS}]+ )
    | (?P<other> \.\.\.? | \*\* | <=> | ==?> | -> | [<>:=~]= | (?<=\s)!= | . )
    """,
    re.VERBOSE,
)
_MATRIX_ENVIRONMENT = re.compile(r"\\begin\{(?:([pbBv]?|small)matrix\*?|array\}\s*\{[lcr| ]*)\}")
_MATRIX_SEPARATORS = {"tab": "&", "break": "\\\\"}
COMMANDS = WORDS | {"underbrace", "det", "tr"}
_ACCENT_MARKS = {mark: name for name, mark in ACCENTS.items()}
_VERBATIM_KINDS = ("number", "prose", "unknown", "tab", "gap")


def tokenize_source(source: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Tokenize `source[start:end]`. Unrecognized text becomes an `unknown` token, not an error."""
    matches = _TOKEN.finditer(source, start, len(source) if end is None else end)
    return [token for match in matches for token in _convert_match(match)]


def _convert_match(match: re.Match[str]) -> Iterator[Token]:
    kind: Any = match.lastgroup
    text, (start, end) = match[kind], match.span()
    if kind in ("font", "letter", "letters"):
        text = text if text.isalpha() else re.sub(r"[ .\-]", "", text)
    text = SYNONYMS.get(text, text)
    if kind == "skip":
        return
    if kind in ("newline", "break"):
        yield Token(kind, "\n", start, end)
    elif kind == "unknown" and (opening := _MATRIX_ENVIRONMENT.match(text)):
        yield from _tokenize_matrix(
            match.string, start, start + opening.end(), end, opening[1] == "v"
        )
    elif text in (r"\iint", "∬"):
        yield from [Token("word", "int", start, end)] * 2
    elif kind in _VERBATIM_KINDS:
        yield Token(kind, text, start, end)
    elif text in SIGNS:
        yield Token("sign", SIGNS[text], start, end)
    elif text in OPENING_DELIMITERS:
        yield from (
            Token("word", OPENING_DELIMITERS[text], start, end),
            Token("sign", "(", start, end),
        )
    elif kind == "indicator":
        yield Token("word", "indicator", start, end)
    elif kind == "letters" and text not in WORDS:
        yield Token("letters", text, start, end)
    elif kind in ("font", "letter", "letters") or text in GLYPHS:
        yield Token("word", GLYPHS.get(text, text), start, end)
    elif kind == "command":
        name = SYNONYMS.get(text[1:], text[1:])
        yield (
            Token("word", name, start, end)
            if name in COMMANDS
            else Token("unknown", text, start, end)
        )
    elif kind in ("raised", "lowered"):
        script = ("^{" if kind == "raised" else "_{") + unicodedata.normalize("NFKC", text) + "}"
        yield from (token._replace(start=start, end=end) for token in tokenize_source(script))
    else:
        yield from _tokenize_accent(text, start, end)


def _tokenize_matrix(
    source: str, start: int, inside: int, end: int, is_det: bool
) -> Iterator[Token]:
    """Yield a matrix environment as a bracket pair, with `&` and `\\\\` as sign tokens."""
    closing = source.rindex("\\end", inside, end)
    if is_det:
        yield Token("word", "det", start, inside)
    yield Token("sign", "⟦", start, inside)
    for token in tokenize_source(source, inside, closing):
        if token.kind in _MATRIX_SEPARATORS:
            yield token._replace(kind="sign", text=_MATRIX_SEPARATORS[token.kind])
        elif token.kind != "newline" and token.text != r"\hline":
            yield token
    yield Token("sign", "⟧", closing, end)


def _tokenize_accent(character: str, start: int, end: int) -> Iterator[Token]:
    """Yield the tokens of `character`: a combining accent, or a precomposed letter such as `ȳ`."""
    *letter, mark = list(unicodedata.normalize("NFD", character))
    if mark not in _ACCENT_MARKS or not all(map(str.isascii, letter)):
        yield Token("unknown", character, start, end)
        return
    if letter:
        yield Token("word", letter[0], start, end)
    yield Token("accent", _ACCENT_MARKS[mark], start, end)
