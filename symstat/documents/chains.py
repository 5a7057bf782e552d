"""From the mathematics of a document to its chains of relations, such as `a = b = c`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from symstat.documents.formulas import Mark, Segment
from symstat.documents.reader import Document
from symstat.syntax.cursor import CLOSING_BRACKETS
from symstat.syntax.lexer import Token, tokenize_source
from symstat.syntax.vocabulary import RELATIONS, WORDS

MAX_LOOKAHEAD = 2000  # tokens that are searched for a relation sign
_RELATION_SIGNS = frozenset(RELATIONS) - {":"}
_OPERATORS = ("+", "-", "*", "/", "±")
_ENGLISH_WORDS = (
    "an and as at be because but by else for from get gives hence if is it its let now of on or "
    "otherwise set since so that the then therefore this thus to we when where which with ie iff "
    "all some any solve solving setting answer"
)
_ENGLISH = frozenset(_ENGLISH_WORDS.split())
_OPERAND = re.compile(r"\b([A-Za-z]{3,12})\^|(?:[0-9)][*/]|(?:log|ln|exp)\()([A-Za-z]{3,12})\b")
_SEPARATED_NUMBER = re.compile(r"[0-9]+[,:][0-9.]+")  # 1,000 or 0,5, or odds of 3:1
_CONDITIONAL = re.compile(r"\b(if|for|when|whenever|provided|unless|otherwise)\b")


@dataclass
class Chain:
    """`ops[k]` stands between sides k and k + 1. A side is its tokens, and is parsed later."""

    sides: list[list[Token]]
    ops: list[str]
    preceding_text: str  # the words since the last chain, in lower case
    is_implied: bool  # whether it follows an arrow
    block_index: int  # which display or line it is in
    kind: str
    is_condition: bool = False  # a condition on the chain before it: `, x > 0` or `if a < 1`
    conditions: list[Chain] = field(default_factory=list)
    wrapped_sides: set[int] = field(
        default_factory=set
    )  # sides that go on to a new row with no sign
    is_truncated: bool = False  # whether a word next to it might have been part of it


def find_chains(document: Document) -> Iterator[Chain | Mark]:
    text, done, lead = document.source.text, 0, ""
    names = {word for match in _OPERAND.finditer(text) for word in match.groups() if word}
    for block, part in enumerate(document.parts):
        lead, done = lead + " " + text[done : part.start], part.end
        if isinstance(part, Mark):
            yield part
            continue
        reader = _ChainReader(text, part, block, lead, names)
        yield from reader.read_chains()
        lead = reader.preceding_text[-600:]


def _get_depth_change(token: Token) -> int:
    if token.kind != "sign":
        return 0
    return (token.text in CLOSING_BRACKETS) - (token.text in CLOSING_BRACKETS.values())


def _is_relation(token: Token) -> bool:
    return token.kind == "sign" and token.text in _RELATION_SIGNS


def _mark_top_level(tokens: Sequence[Token]) -> Iterator[tuple[Token, bool]]:
    depth = 0
    for token in tokens:
        yield token, depth <= 0
        depth += _get_depth_change(token)


def _has_relation(tokens: Sequence[Token]) -> bool:
    return any(top and _is_relation(token) for token, top in _mark_top_level(tokens))


class _ChainReader:
    def __init__(self, text: str, segment: Segment, block: int, lead: str, names: set[str]) -> None:
        """`names` are words that the document calculates with."""
        self.text, self.segment, self.block_index, self.preceding_text = text, segment, block, lead
        self.names = names
        self.is_implied = False
        self.depth = 0  # of brackets, at the end of the row above
        self.ambiguous_offsets: set[int] = set()  # tokens that touch a word which might be a name
        self.wrap_offsets: set[int] = set()  # where a row starts with no sign to join it on

    def read_chains(self) -> list[Chain]:
        found: list[Chain] = []
        for row in self.split_rows():
            first_in_row = len(found)
            for piece, is_aside in self.split_statements(row):
                if chain := self.build_chain(piece, is_aside and len(found) > first_in_row):
                    if chain.is_condition:
                        next(c for c in reversed(found) if not c.is_condition).conditions.append(
                            chain
                        )
                    found.append(chain)
        return found

    def tokenize_segment(self) -> list[Token]:
        """With the words among them marked as prose."""
        tokens = tokenize_source(self.text, self.segment.start, self.segment.end)
        is_plain = self.segment.kind == "plain"
        tokens = [t for t in tokens if is_plain or t.kind != "newline"]
        marked = []
        for place, token in enumerate(tokens):
            before = tokens[place - 1] if place else None
            after = tokens[place + 1] if place + 1 < len(tokens) else None
            is_word = self.is_english(before, token, after) and not (
                before and before.text in ("_", "^")
            )
            if before and after and _SEPARATED_NUMBER.fullmatch(self.text, before.start, after.end):
                self.ambiguous_offsets |= {before.start, after.start}
            marked.append(token._replace(kind="prose") if is_word else token)
            if is_word and is_plain and token.text.lower() not in _ENGLISH:
                self.ambiguous_offsets |= {other.start for other in (before, after) if other}
        return _mark_annotations(marked) if is_plain else marked

    def is_english(self, before: Token | None, token: Token, after: Token | None) -> bool:
        spelt = self.text[token.start : token.end]
        if re.match(
            r"\\(text|mbox|mathrm|intertext|shortintertext)[a-z]*\s*\{", spelt
        ) and token.kind in ("word", "sign"):
            words = re.findall("[A-Za-z]+", spelt.partition("{")[2].lower())
            is_name = (
                after is not None and after.text in ("(", "[", "_") and words[0] not in _ENGLISH
            )
            return not is_name and (words[0] in _ENGLISH or len(words) > 1)
        if self.segment.kind != "plain" or not spelt.isalpha() or not spelt.isascii():
            return False
        if after is not None and after.start == token.end and after.text in ("(", "_", "^", "'"):
            return False
        if spelt.lower() in _ENGLISH:
            return True
        if token.kind != "letters" or len(spelt) < 3 or (spelt[0] == "d" and spelt[1:] in WORDS):
            return False
        if (
            spelt in self.names
            and before
            and (before.kind == "number" or before.text in _OPERATORS)
        ):
            return False
        # A long word is a name only if signs stand next to it: `rate = 2`, but `with rate theta`.
        neighbours = [
            other for other in (before, after) if other and other.text not in ("\n", ",", ":", ".")
        ]
        return not neighbours or not all(
            o.kind == "sign" or o.text in ("d", "log") for o in neighbours
        )

    def split_rows(self) -> list[list[Token]]:
        """A row that only carries on the one above is joined to it."""
        raw: list[list[Token]] = [[]]
        for token in self.tokenize_segment():
            raw.append([]) if token.text == "\n" else raw[-1].append(token)
        rows: list[list[Token]] = []
        for row in raw:
            is_indented = bool(row) and row[0].kind == "tab"
            row = [token for token in row if token.kind != "tab"]
            while row and row[0].kind == "gap":
                del row[0]
            if not row or (rows and row[0].kind == "prose" and not _count_formula_tokens(row)):
                continue
            if rows and self.is_continuation(rows[-1], row, is_indented):
                del rows[-1][_count_formula_tokens(rows[-1]) :]
                if (
                    rows[-1]
                    and rows[-1][-1].text in _OPERATORS
                    and row[0].text == rows[-1][-1].text
                ):
                    rows[-1].pop()  # the sign is repeated at the break
                rows[-1] += row
            else:
                rows.append(row)
                self.depth = 0
            self.depth += sum(map(_get_depth_change, row))
        return rows

    def is_continuation(self, above: list[Token], row: list[Token], is_indented: bool) -> bool:
        length, is_plain = _count_formula_tokens(above), self.segment.kind == "plain"
        if _is_relation(row[0]):
            return True
        if not length or not _has_relation(above[:MAX_LOOKAHEAD]) or row[0].kind == "prose":
            return not is_plain and self.depth > 0
        if above[length - 1].text in _OPERATORS or _is_relation(above[length - 1]):
            return True
        if self.depth > 0:
            return not (is_plain and _has_relation(row))
        if row[0].text in _OPERATORS:
            return (
                not _has_relation(row) or (is_indented and row[0].text != "-") or row[0].text == "*"
            )
        if is_plain or _has_relation(row) or row[0].text == "implies":
            return False
        self.wrap_offsets.add(row[0].start)
        return True

    def split_statements(self, row: list[Token]) -> Iterator[tuple[list[Token], bool]]:
        """The statements of a row, each with whether it is a condition on the one before."""
        piece, is_aside = list[Token](), False
        for place, (token, top) in enumerate(_mark_top_level(row)):
            rest = row[place + 1 : place + MAX_LOOKAHEAD] if token.kind == "gap" else []
            spaced = rest and rest[0].kind != "gap" and _has_relation(piece[:MAX_LOOKAHEAD])
            spaced = (
                spaced
                and rest[0].text not in (*_OPERATORS, *_RELATION_SIGNS)
                and _has_relation(rest)
            )
            spaced = spaced and piece[-1].text not in (*_OPERATORS, *_RELATION_SIGNS)
            ends = token.text in (",", ";", ":", "implies") or _is_terminator(token)
            if not top or not (ends or spaced or token.kind == "prose"):
                piece += [token] * (token.kind != "gap")
                continue
            if token.text == "," and _is_value_list(piece, row[place + 1 : place + 4]):
                piece[-2 - (piece[-2].text == "-")] = token._replace(text="in")
            if piece:
                yield piece, is_aside
                is_aside = is_aside and token.text != "implies"
            piece = []
            self.is_implied |= token.text == "implies"
            if token.kind == "prose":
                words = self.text[token.start : token.end].lower()
                self.preceding_text += " " + words
                is_aside = is_aside or bool(_CONDITIONAL.search(words))
        if piece:
            yield piece, is_aside

    def build_chain(self, piece: list[Token], is_aside: bool) -> Chain | None:
        sides, ops = [list[Token]()], list[str]()
        for token, top in _mark_top_level(piece):
            if top and _is_relation(token):
                sides.append([])
                ops.append(token.text)
            elif token.text != "iid":
                sides[-1].append(token)
        if not ops or not any(sides):
            self.preceding_text += " " + self.text[piece[0].start : piece[-1].end]
            return None
        broken = {
            k for k, side in enumerate(sides) if any(t.start in self.wrap_offsets for t in side)
        }
        lead, implied, self.preceding_text, self.is_implied = (
            self.preceding_text.lower(),
            self.is_implied,
            "",
            False,
        )
        is_cut = not self.ambiguous_offsets.isdisjoint((piece[0].start, piece[-1].start))
        return Chain(
            sides,
            ops,
            lead,
            implied,
            self.block_index,
            self.segment.kind,
            is_aside,
            [],
            broken,
            is_cut,
        )


def _mark_annotations(tokens: list[Token]) -> list[Token]:
    """Brackets that open on a word are a note, as in `(by independence)`; `in` may be a word."""
    marked, depth = list[Token](), 0
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        is_note = depth > 0 or (
            _get_depth_change(token) > 0 and after is not None and after.kind == "prose"
        )
        depth = depth + _get_depth_change(token) if is_note and token.kind != "newline" else 0
        is_word = token.text == "in" and any(last.kind == "prose" for last in marked[-1:])
        is_prose = (is_note or is_word) and token.kind != "newline"
        marked.append(token._replace(kind="prose") if is_prose else token)
    return marked


def _is_value_list(piece: Sequence[Token], rest: Sequence[Token]) -> bool:
    """`x = 0, 1, ...` gives the range of x, and does not say that x is 0."""
    is_open = re.search(r"= (- )?[0-9.]+$", " ".join(token.text for token in piece[-3:]))
    following = " ".join(token.text for token in rest[:3] if token.kind != "gap")
    return bool(is_open and re.match(r"\.\.\.|(- )?[0-9.]+( ,|$| \.)", following))


def _is_terminator(token: Token) -> bool:
    return token.kind == "unknown" and token.text in (*".?✓□∎", r"\square", r"\checkmark")


def _count_formula_tokens(row: Sequence[Token]) -> int:
    """Without the reason or the punctuation at its end."""
    for length in range(len(row), 0, -1):
        token = row[length - 1]
        if not (token.kind in ("prose", "gap") or token.text == "," or _is_terminator(token)):
            return length
    return 0
