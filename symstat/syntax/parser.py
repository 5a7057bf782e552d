"""The parser's entry points, and the grammar of statements such as `X_i ~ Poisson(lambda)`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from symstat.errors import Span
from symstat.syntax.cursor import check_length
from symstat.syntax.divisions import AmbiguousDivision
from symstat.syntax.formulas import ParseOptions
from symstat.syntax.functions import FunctionParser
from symstat.syntax.lexer import Token
from symstat.syntax.piecewise import tokenize_piecewise
from symstat.syntax.tree import Add, ConditionalNode, DistributionNode, Div, Mul, Node, Relation
from symstat.syntax.vocabulary import COMBINATORS


class Statement(NamedTuple):
    """Formulas between commas, perhaps with the keyword `known` or `unknown`."""

    keyword: str
    items: tuple[Node, ...]
    span: Span


def parse_expression(
    text: str,
    functions: frozenset[str] = frozenset(),
    transposes: tuple[str, ...] = (),
    variables: frozenset[str] = frozenset(),
) -> Node:
    """Parse `text` as one formula. Names in `functions` are called, as in `L(theta)`, and names in
    `variables` are multiplied."""
    parser = _Parser(text, ParseOptions(functions, transposes=transposes, variables=variables))
    node = parser.parse_input()
    _reject_divisions(parser.ambiguous_divisions)
    return node


def parse_tokens(
    source: str, tokens: Sequence[Token], options: ParseOptions, is_distribution: bool = False
) -> Node:
    """Parse `tokens` as one side of a relation; `is_distribution` marks the right side of `~`."""
    parser = _Parser(source, options, tokens)
    parser.is_latex = parser.is_latex or options.latex
    return parser.parse_input(parser.parse_mixture if is_distribution else None)


def parse_statements(text: str, transposes: tuple[str, ...] = ()) -> list[Statement]:
    """Parse `text` as statements, each ended by a newline or by a `;` outside brackets."""
    statements, divisions = parse_ambiguous_statements(text, transposes)
    _reject_divisions(divisions)
    return statements


def parse_ambiguous_statements(
    text: str, transposes: tuple[str, ...] = ()
) -> tuple[list[Statement], list[AmbiguousDivision]]:
    """Return the statements, with `a/2b` read as `(a/2) b`, and every such division."""
    check_length(len(text))
    parser, statements = (
        _Parser(text, ParseOptions(transposes=transposes), tokenize_piecewise(text)),
        [],
    )
    while parser.peek_token().kind != "end":
        if not parser.accept_token(";", "\n"):
            statements.append(parser.parse_statement())
    return statements, parser.ambiguous_divisions


def _reject_divisions(divisions: Sequence[AmbiguousDivision]) -> None:
    if divisions:
        raise divisions[0].build_error()


class _Parser(FunctionParser):
    def parse_input(self, rule: Callable[[], Node] | None = None) -> Node:
        node = (rule or self.parse_item)()
        if self.peek_token().kind != "end":
            raise self.build_unexpected_error("the end of the formula")
        return node

    def parse_statement(self) -> Statement:
        first = self.peek_token()
        keyword = self.take_token().text if self.is_at("known", "unknown") else ""
        self.options = self.options._replace(functions=self.find_defined_function())
        items = self.parse_items()
        if self.is_at("known", "unknown") and self.peek_token(1).text in (";", "\n", "", ","):
            keyword = self.take_token().text
            self.accept_token(",")
        elif not self.is_at(";", "\n", "", "known", "unknown"):
            raise self.build_unexpected_error("';' or a new line")
        return Statement(keyword, items, self.get_span_from(first))

    def find_defined_function(self) -> frozenset[str]:
        """Return the name `f` if the statement begins with `f(x) =`, or else an empty set."""
        start = 3 if self.peek_token(1).text == "_" else 1
        if self.peek_token(start).text != "(":
            return frozenset()
        inside = self.scan_bracket_level(start + 1)
        is_sum = any(token.text in ("+", "-") for _, token in inside)
        defines = self.peek_token(inside[-1][0] + 1).text in ("=", "propto") and not is_sum
        return frozenset(
            ["".join(self.peek_token(k).text for k in range(start))] if defines else []
        )

    def parse_item(self) -> Node:
        first = self.peek_token()
        self.accept_token("iid")
        left = self.parse_relation()
        if self.is_at("|", "mid") and (
            self.is_before_tilde() or (self.options.single_symbol_calls and not self.depth)
        ):
            self.take_token()
            given = [self.parse_sum()]
            while self.accept_token(","):
                given.append(self.parse_sum())
            left = ConditionalNode(left, tuple(given), span=self.get_span_from(first))
        self.accept_token("iid")
        if not self.accept_token("~"):
            return left
        self.accept_token("iid")
        distribution = self.parse_mixture()
        if self.is_at(",") and self.peek_token(1).text == "iid":
            self.take_token()
        self.accept_token("iid")
        return Relation((left, distribution), ("~",), span=self.get_span_from(first))

    def parse_mixture(self) -> Node:
        first = self.peek_token()
        parts = [self.parse_weighted_distribution()]
        while self.accept_token("+"):
            parts.append(self.parse_weighted_distribution())
        return parts[0] if len(parts) == 1 else Add(tuple(parts), span=self.get_span_from(first))

    def parse_weighted_distribution(self) -> Node:
        first, weights = self.peek_token(), []
        while not (length := self.count_distribution_name_tokens()):
            if not self.is_at_factor():
                raise self.build_unexpected_error("a distribution such as Poisson(lambda)")
            start, weight = self.peek_token(), self.parse_factor()
            if self.accept_token("/"):
                weight = Div(weight, self.parse_factor(), span=self.get_span_from(start))
            weights.append(weight)
            self.accept_token("*")
        distribution = self.parse_distribution(length)
        return (
            Mul((*weights, distribution), span=self.get_span_from(first))
            if weights
            else distribution
        )

    def count_distribution_name_tokens(self) -> int:
        """Return the token count of the distribution name here: 3 for `Inverse-Gamma(a, b)`."""
        if self.peek_token().kind not in ("letters", "word"):
            return 0
        if self.is_at("chi") and self.peek_token(1).text == "^":
            return 5 if self.peek_token(2).text == "{" else 3
        length = 1 + (self.is_at("chi") and self.peek_token(1).text == "2")
        if self.peek_token(1).text == "-" and self.peek_token(2).kind in ("letters", "word"):
            length = 3
        elif self.peek_token().kind == "letters" and len(self.peek_token().text) > 2:
            length += (
                self.peek_token(1).kind in ("letters", "word") and self.peek_token(1).text != "iid"
            )
        after = (
            self.scan_bracket_level(length + 1)[-1][0] + 1
            if self.peek_token(length).text in ("(", "[")
            else length
        )
        return (
            length
            if self.peek_token(after).text in ("+", ",", ";", ")", "\n", "", "iid", "_")
            else 0
        )

    def parse_distribution(self, length: int) -> DistributionNode:
        first = self.peek_token()
        name = "".join(filter(str.isalnum, "".join(self.take_token().text for _ in range(length))))
        args: list[Node] = []
        keywords = []
        if self.accept_token("_"):
            args, keywords = [self.parse_argument()], [""]
        elif self.accept_token("(", "["):
            self.increment_depth()
            while not args or self.accept_token(","):
                named = self.peek_token(1).text == "=" and self.peek_token().text.isalpha()
                keywords.append(self.take_token().text if named else "")
                self.position += named
                is_distribution = not args and name.lower() in COMBINATORS
                args.append(self.parse_mixture() if is_distribution else self.parse_relation())
            self.expect_token(")", "]")
            self.depth -= 1
        return DistributionNode(name, tuple(args), tuple(keywords), span=self.get_span_from(first))
