"""What the words of a document say about its letters: "an n × p matrix X", "W is symmetric"."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from symstat.checker.names import LETTER_E
from symstat.documents.formulas import Segment
from symstat.documents.reader import Document
from symstat.errors import ParseError
from symstat.model.matrix_model import MatrixModel
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import Sym
from symstat.syntax.vocabulary import LETTERS

_SIZE = r"([A-Za-z](?:_\{?\w\}?)?|[0-9]+|\([^()]{1,12}\))"
_BY = rf"{_SIZE}(?:\s*(?:\\times|×|-by-)\s*| (?:x|by) ){_SIZE}"
_GREEK = "|".join([*LETTERS, "varepsilon", "vartheta", "varphi"])
_FONT = r"\\(?:mathbf|boldsymbol|bm|hat|widehat|vec)"
_LETTER = (
    rf"(?:{_FONT}\s*\{{?\s*)*(?:\\?(?:{_GREEK})|[A-Za-zΑ-ω])(?![A-Za-z])\}}*"
    r"(?:_(?:\{[\w,]{1,8}\}|\w))?"
)
_LETTERS = rf"{_LETTER}(?:\s*,\s*{_LETTER}){{0,20}}"
_MEMBER = re.compile(
    rf"(?<![\w\\])({_LETTERS})\s*(?:\\in|∈|in)\s*(?:\\mathbb\s*\{{?R\}}?|ℝ|\\?R)"
    rf"\^[{{(]?\s*(?:{_BY}|{_SIZE})"
)
_MENTIONS = r"((?:⟨[^⟩]+⟩(?:,? and |,? or |, )?)+)"
_AFTER = re.compile(rf"{_MENTIONS} (?:is|are|be|denotes?|being) ([^⟨.;:]*)")
_BEFORE = re.compile(rf"(?<![^\s⟨⟩.;:,])((?:[^\s⟨⟩.;:,]+ ){{1,7}}){_MENTIONS}")
_ENDS = re.compile(r",? (?:and|with|where|while|so) (?:the|an?|let|(?:un)?known)\b|, (?:the|an?)\b")
_STARTS = re.compile(r"\b(?:the|an?|of|and|as|with|by|to|for|on|in|over|is|be|that|if)\b")
_NOUN = re.compile(r"\b(?:matri(?:x|ces)|vectors?)\b|⟪")
_SYMMETRIC = re.compile(r"symmetric|covariance|precision|definite|correlation|\bSPD\b")
_DENIED = re.compile(r"(?:\bnot|\bnon|skew|anti)[- ](?:\w+ )?symmetric|cross-cov")
_SPECIAL = re.compile(
    r"orthog|orthonorm|idempot|diagonal|project|eigen|\bunit|triangular|cholesky|cent(?:er|re)"
    r"|generali[sz]ed inv|pseudo|select|permut|elementary|stochastic|\bones\b|zeros|identity|basis"
    r"|rotation|standardi|normali[sz]ed|contrast|residual|\bhat\b|singular|indicator|probabilit",
    re.IGNORECASE,
)
_MATRIX_ALGEBRA = re.compile(
    r"\^\s*\{?\s*-?(?:\\top|\\intercal|⊤|\\(?:mathrm|mathsf|text)\s*\{?T\b)|[ᵀ‖]"
    r"|\^\{?T\}?\s*[A-Z(\\]|[A-Z)]\^\{?T\}?(?![A-Za-z]{2})|\b[a-z]\^\{?T\}? ?[a-z]\b"
    r"|\\begin\{[pbv]matrix\}|[\[(]\s*\\begin\{(?:matrix|array)\}|\\det\b|\{[tT]r\}|\\tr\b"
    r"|(?<![A-Za-z])(?:det|tr|trace)\([A-Z]|\\lVert|\\nabla"
)
_INNER_PRODUCT = re.compile(r"\b([xy])\^\{?(?:\\mathrm\{T\}|\\top|T)\}?\s*\1\b")
_OTHER_TRANSPOSES = {
    "'": re.compile(r"\b([A-Z])\}?(?:'|\^\{?\\prime\}?) ?(?:\\[a-z]+\{)?(?:\1|y)\b|\)' ?[A-Z(]"),
    "t": re.compile(r"\b([A-Z])\^\{?t\}? ?\1\b"),
}


class Declaration(NamedTuple):
    symbol: Sym
    sizes: tuple[str, str] | None = None  # empty for one that is not a plain name
    is_array: bool = True
    is_vector: bool = False
    is_symmetric: bool = False
    is_special: bool = False  # it has a property that random numbers do not

    @property
    def is_matrix(self) -> bool:
        return (
            self.symbol.base[0].isupper() and not self.is_vector and "1" not in (self.sizes or ())
        )


def transposes_in(text: str, said: Sequence[Declaration], letters: set[str]) -> tuple[str, ...]:
    """The marks that a text uses for the transpose; none if it has no matrix algebra.

    `y^T y` is a sum of squares, and turns up in scalar proofs.
    """
    others = tuple(mark for mark, sign in _OTHER_TRANSPOSES.items() if sign.search(text))
    is_named = any(d.is_array and d.symbol.base in letters and d.is_matrix for d in said)
    has_matrices = others or is_named or _MATRIX_ALGEBRA.search(_INNER_PRODUCT.sub("", text))
    return ("T", *others) if has_matrices else ()


def words_of(document: Document, start: int, end: int) -> str:
    """The prose between two places, with each inline formula between `$`s."""
    text, pieces = document.source.text, []
    for part in document.parts:
        if isinstance(part, Segment) and part.kind != "plain" and start <= part.start < end:
            pieces.append(re.sub(r"\$|\\[()]", "", text[start : part.start]))
            pieces.append(f"${text[part.start : part.end]}$" if part.kind == "inline" else " . ")
            start = part.end
    return "".join(pieces) + re.sub(r"\$|\\[()]", "", text[start:end])


def declarations(words: str, whole: str) -> Iterator[Declaration]:
    """`words` is the prose, with each formula of it between `$`s; `whole` has the displays too."""
    for match in _MEMBER.finditer(whole):
        letters, rows, columns, length = match.groups()
        for symbol in _symbols(letters):
            yield Declaration(symbol, (_size(rows or length), _size(columns or "1")))
    text = _marked(words)
    for match in _AFTER.finditer(text):
        yield from _described(match[1], _ENDS.split(match[2])[0])
    for match in _BEFORE.finditer(text):
        yield from _described(match[2], _STARTS.split(match[1])[-1])


def _marked(words: str) -> str:
    """With each size as ⟪n,p⟫, and each letter as ⟨X⟩."""
    text = re.sub(r"\]\([^()\s]*\)|\\(?:emph|text(?:bf|it))|(?<![\w\\])[\[*]+|[*]+", "", words)
    text = re.sub(
        rf"(?<![\w\\])\$?\(?{_BY}\)?\$?", lambda m: f"⟪{_size(m[1])}|{_size(m[2])}⟫", text
    )
    text = re.sub(
        rf"\$?(?<!\w){_SIZE}\$?-(?:dimensional|(?=vector))", lambda m: f"⟪{_size(m[1])}|⟫ ", text
    )
    text = re.sub(rf"\$\s*({_LETTERS})\s*(?:(?:=|\\in\b)[^$]*)?\$", r"⟨\1⟩", text)
    if "$" not in words:
        text = re.sub(rf"(?<![^\s,])(?!a )({_LETTER})(?![^\s,.;])", r"⟨\1⟩", text)
    return " ".join(re.sub(r"[{}](?![^⟨]{0,200}⟩)", "", text).split())


def _described(mentions: str, phrase: str) -> Iterator[Declaration]:
    head = phrase.partition(" of ")[0]
    is_symmetric = bool(_SYMMETRIC.search(head)) and not _DENIED.search(head)
    is_array = bool(_NOUN.search(head)) or (is_symmetric and bool(re.search("sym|defin", head)))
    is_vector = "vector" in head and "row vector" not in head
    sizes = None
    if size := re.search(r"⟪(.*?)\|(.*?)⟫", head):
        is_square = not size[2] and "matri" in head
        sizes = size[1], size[1] if is_square else size[2] or "1"
    if "row vector" in head:
        sizes = "1", sizes[1] if sizes and sizes[0] == "1" else ""
    is_special = bool(_SPECIAL.search(phrase))
    for letters in re.findall("⟨([^⟩]+)⟩", mentions) if is_array or is_special else ():
        for symbol in _symbols(letters):
            yield Declaration(symbol, sizes, is_array, is_vector, is_symmetric, is_special)


def _size(text: str) -> str:
    return "" if text[0] == "(" else text.replace("{", "").replace("}", "")


def _symbols(letters: str) -> Iterator[Sym]:
    for match in re.finditer(_LETTER, letters):
        with suppress(ParseError):
            if isinstance(symbol := parse_expression(match[0].replace("\\vec", "")), Sym):
                yield LETTER_E if symbol.name == "e" else symbol


def declared_by(model: MatrixModel) -> Iterator[Declaration]:
    for symbol, atom in model.algebra.atoms.items():
        if isinstance(symbol, Sym):
            # The letters that symstat chose for the sizes need not be the document's.
            rows, columns = (size if size == "1" else f"#{size}" for size in atom.shape)
            yield Declaration(symbol, (rows, columns), True, columns == "1", atom.is_symmetric)
