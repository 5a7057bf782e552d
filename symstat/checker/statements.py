"""A document's chains, parsed. What a letter means is settled by looking at the whole document."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from symstat.checker.arrays import Arrays, find_arrays
from symstat.checker.declarations import Declaration, declarations, transposes_in, words_of
from symstat.checker.names import UNREAD
from symstat.checker.notation import Notation
from symstat.documents.chains import Chain, find_chains
from symstat.documents.formulas import Mark
from symstat.documents.reader import Document
from symstat.errors import ParseError
from symstat.syntax.build import make_relation
from symstat.syntax.formulas import ParseOptions
from symstat.syntax.lexer import Token
from symstat.syntax.parser import parse_tokens
from symstat.syntax.tree import Node, Relation, Sym
from symstat.syntax.vocabulary import ACCENTS, FUNCTIONS, WORDS

_USUALLY_FUNCTIONS = frozenset(
    ["f", "g", "h", "F", "G", "H", "L", "M", "ell", "l", "Phi", "phi", "psi", "P", "U"]
)
_ABBREVIATIONS = ("se", "me", "ll", "ss", "ci", "cv", "lr")  # no product, as a whole side


@dataclass
class Side:
    source: str
    tokens: Sequence[Token]
    reading: ParseOptions
    notation: Notation
    is_law: bool
    is_broken: bool

    @property
    def text(self) -> str:
        whole = self.source[self.tokens[0].start : self.tokens[-1].end] if self.tokens else ""
        return " ".join(whole.split())

    @cached_property
    def _parsed(self) -> Node | str:
        if not self.tokens:
            return "A side of the relation is missing."
        if self.is_broken:
            return "A row starts with no sign to join it to the one above."
        return self._read(self.reading)

    def _read(self, reading: ParseOptions) -> Node | str:
        if len(self.tokens) == 1 and self.tokens[0].text.lower() in _ABBREVIATIONS:
            return Sym(self.tokens[0].text)
        try:
            return self.notation.normal(
                parse_tokens(self.source, self.tokens, reading, self.is_law)
            )
        except ParseError as error:
            return self._as_name() or error.message

    def _as_name(self) -> Sym | None:
        """`KL[P || Q]` is no formula, but can still be the name that a chain starts with."""
        texts = [token.text for token in self.tokens]
        is_name = (
            3 < len(texts) <= 12
            and texts[0].isalpha()
            and texts[0] not in WORDS
            and texts[1] in ("(", "[")
        )
        is_closed = sum(text in ("(", "[") for text in texts) == 1 and texts[-1] in (")", "]")
        return Sym(UNREAD + "".join(texts).encode().hex()) if is_name and is_closed else None

    @property
    def tree(self) -> Node | None:
        return self._parsed if isinstance(self._parsed, Node) else None

    @property
    def trouble(self) -> str:
        return self._parsed if isinstance(self._parsed, str) else ""

    def read_as(self, **options: Any) -> Node | None:
        """Under another reading of what the notation leaves open."""
        tree = self._read(self.reading._replace(**options)) if self.tree else None
        return tree if isinstance(tree, Node) else self.tree


@dataclass
class Statement:
    chain: Chain
    sides: list[Side]
    conditions: list[Relation]  # from `, x > 0` or `if a < 1` on its own row

    @property
    def relation(self) -> Relation | None:
        trees = tuple(filter(None, (side.tree for side in self.sides)))
        return Relation(trees, tuple(self.chain.ops)) if len(trees) == len(self.sides) else None


class Section(NamedTuple):
    statements: list[Statement]
    arrays: Arrays | None
    end: Mark


def read_sections(
    document: Document, modelled: Callable[[], Sequence[Declaration]]
) -> Iterator[Section]:
    """Each ends at a heading or a comment. What the words declare lasts until they change it;
    `modelled` gives what the model in force declares."""
    found, text = list(find_chains(document)), document.source.text
    sides = [side for chain in found if isinstance(chain, Chain) for side in chain.sides]
    notation, functions = Notation.of(sides), _functions(sides)
    start, own, earlier = 0, list[Chain](), list[Declaration]()
    for part in (*found, Mark(len(text), len(text), "section", "")):
        if isinstance(part, Chain):
            own.append(part)
            continue
        whole, words = text[start : part.start], words_of(document, start, part.start)
        said = list(declarations(words, whole))
        given = [d for d in modelled() if d.symbol not in (new.symbol for new in said)]
        letters = {token.text for chain in own for side in chain.sides for token in side}
        kept = [d for d in earlier if d.symbol not in (new.symbol for new in said)]
        marks = transposes_in(
            whole, said + [d for d in kept if d.symbol.base[0].isupper()], letters
        )
        marks = marks or ("T",) * bool(modelled())
        reading = ParseOptions(functions, single_symbol_calls=True, transposes=marks)
        statements = [
            _statement(c, text, reading, replace(notation, has_matrices=bool(marks))) for c in own
        ]
        arrays = (
            find_arrays(list(_trees(statements)), said + given + kept, words) if marks else None
        )
        yield Section(statements, arrays, part)
        start, own, earlier = part.end, [], said + kept


def _statement(chain: Chain, text: str, reading: ParseOptions, notation: Notation) -> Statement:
    own = reading._replace(latex=chain.kind != "plain")
    sides = [
        Side(text, tokens, own, notation, chain.ops[k - 1 : k] == ["~"], k in chain.wrapped_sides)
        for k, tokens in enumerate(chain.sides)
    ]
    asides = (_statement(aside, text, reading, notation).relation for aside in chain.conditions)
    return Statement(chain, sides, list(filter(None, asides)))


def _trees(statements: Sequence[Statement]) -> Iterator[Node]:
    """What shows the shapes of a section's letters: each link, or what can be read of it."""
    for statement in statements:
        for (left, right), op in zip(pairwise(statement.sides), statement.chain.ops, strict=True):
            if left.tree and right.tree and op in ("=", "~"):
                yield make_relation(left.tree, op, right.tree)
            else:
                yield from filter(None, (left.tree, right.tree))


def _functions(sides: Sequence[Sequence[Token]]) -> frozenset[str]:
    """The names that are called even on a sum: `f(1 - x)`, but not `p(1 - p)` or `n(1 - x)`."""
    called, lone, arguments, bare = set[str](), set[str](), set[str](), set[str]()
    for tokens in sides:
        texts = [token.text for token in tokens if token.text not in ("{", "}", "'", *ACCENTS)]
        for place, text in enumerate(texts):
            if not text.isalpha() or text in FUNCTIONS or texts[place - 1 : place] == ["_"]:
                continue
            name, after = text, texts[place + 1 : place + 8]
            if after[:1] == ["_"] and len(after) > 1:
                name, after = f"{text}_{after[1]}", after[2:]
            if after[:1] != ["("] or len(after) < 3:
                bare.add(name)
                continue
            called.add(name)
            if after[1].isalpha() and after[2] in (")", ",", ";", "|", "mid"):
                lone.add(name)
                arguments.add(after[1])
    usual = {name for name in called - bare if name.split("_")[0] in _USUALLY_FUNCTIONS}
    return frozenset((lone - arguments - {"pi"} - (bare - _USUALLY_FUNCTIONS)) | usual)
