"""The grammar of fractions, derivatives, integrals, limits, and sums over an index."""

from symstat.errors import ParseError
from symstat.syntax.build import get_factors, make_product, make_transpose
from symstat.syntax.cursor import CLOSING_BRACKETS
from symstat.syntax.formulas import FormulaParser
from symstat.syntax.lexer import Token
from symstat.syntax.tree import (
    ONE,
    Call,
    Deriv,
    Div,
    Group,
    IndexedReduction,
    Integral,
    LimitNode,
    Mul,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    get_children,
    has_index,
    is_variable,
    list_symbols,
)
from symstat.syntax.vocabulary import WORDS


class CalculusParser(FormulaParser):
    def parse_operator(self, token: Token) -> Node | None:
        name = token.text
        if name == "frac":
            return self.parse_fraction()
        if name == "int":
            return self.parse_integral()
        if name == "lim":
            return self.parse_limit()
        # `median(X)` is the median of a random variable, and not of a sample.
        is_population = (
            name == "median"
            and self.peek_token(2).text.isupper()
            and self.peek_token(3).text == ")"
        )
        is_average = (
            name in ("mean", "median") and self.peek_token(1).text == "(" and not is_population
        )
        if name in ("sum", "prod", "max", "min") or is_average:
            return self.parse_reduction()
        if self.is_differential_symbol(0):
            stops = (
                k for k, t in self.scan_bracket_level(1) if t.kind == "sign" and t.text in "/+-=,"
            )
            if self.peek_token(
                slash := next(stops, 0)
            ).text == "/" and self.is_derivative_denominator(slash + 1):
                return self.parse_derivative("/")
        return None

    def is_differential_symbol(self, ahead: int) -> bool:
        kind, text, _, _ = self.peek_token(ahead)
        is_fused = kind == "letters" and text[0] == "d" and (len(text) == 2 or text[1:] in WORDS)
        return (text in ("d", "partial") and self.peek_token(ahead + 1).text != "_") or is_fused

    def is_derivative_denominator(self, ahead: int) -> bool:
        """Return whether the tokens at offset `ahead` are `dx` or `d(x)`, and not `d + 1`."""
        after = self.peek_token(ahead + 1)
        named = after.kind in ("letters", "word") or after.text in CLOSING_BRACKETS
        return self.is_differential_symbol(ahead) and (
            named or self.peek_token(ahead).text not in ("d", "partial")
        )

    def consume_differential(self) -> None:
        if not self.is_at("partial"):
            self.split_token()
        self.take_token()
        if self.peek_token().kind == "letters" and self.is_at(*WORDS):
            self.tokens[self.position] = self.peek_token()._replace(kind="word")

    def parse_fraction(self) -> Node:
        self.take_token()
        if self.is_at("{") and self.is_differential_symbol(1):
            below = self.scan_bracket_level(1)[-1][0] + 1
            if self.peek_token(below).text == "{" and self.is_derivative_denominator(below + 1):
                self.take_token()
                return self.parse_derivative("}", "{")
        return Div(self.parse_argument(), self.parse_argument())

    def parse_derivative(self, *middle: str) -> Node:
        """Parse `d^2 f / dx^2` or `d/dx f`; `middle` lists the tokens between the differentials."""
        first = self.peek_token()
        self.consume_differential()
        order = self.parse_argument() if self.accept_token("^") else ONE
        if not (isinstance(order, Num) and order.text in ("1", "2", "3")):
            raise ParseError("The order of a derivative must be 1, 2 or 3.", order.span)
        above = []
        while not self.is_at(middle[0]):
            above.append(self.parse_factor())
        for sign in middle:
            self.expect_token(sign)
        variables: list[Node] = []
        while not variables or (len(variables) < order.value and self.is_derivative_denominator(0)):
            self.consume_differential()
            variable = (
                self.parse_script() if self.peek_token(1).text == "(" else self.parse_factor()
            )
            is_transposed = isinstance(variable, Call) and variable.name == "transpose"
            variables.append(get_children(variable)[0] if is_transposed else variable)
        if len(variables) == 1 and order != ONE and isinstance(variables[0], Pow):
            variables = [variables[0].base]
        if middle[0] == "}":
            self.expect_token("}")
        if not all(map(is_variable, variables)):
            raise ParseError(
                "A derivative is by a symbol or its square.", self.get_span_from(first)
            )
        body = make_product(above) if above else self.parse_product()
        for variable in variables:
            body = Deriv(body, variable, int(order.value) // len(variables))
        return make_transpose(body) if is_transposed and order == ONE else body

    def parse_integral(self) -> Node:
        """Parse an integral. One over a named set is treated as having no limits."""
        self.take_token()
        lower, upper = self.parse_limits()
        self.open_integrals += 1
        body = ONE if self.is_at_differential() else self.parse_sum()
        self.open_integrals -= 1
        if not self.is_at_differential():
            raise self.build_unexpected_error("a differential such as 'dx'")
        self.consume_differential()
        variable = self.parse_script() if self.peek_token(1).text == "(" else self.parse_factor()
        return Integral(body, variable, lower if upper else None, upper)

    def parse_limit(self) -> Node:
        first = self.take_token()
        match self.parse_limits():
            case Relation((variable, value), ("to",)), None if is_variable(variable):
                return LimitNode(self.parse_product(), variable, value)
        raise ParseError("Write a limit as in lim_{x -> 0}.", self.get_span_from(first))

    def parse_reduction(self) -> Node:
        """Parse `sum_{i=1}^n x_i`, `sum(x_i^2)`, `max_i x_i`, `mean(x_i)` or `max(a, b)`."""
        op = self.take_token().text
        subscript, upper = self.parse_limits()
        called = subscript is None and self.is_at(*CLOSING_BRACKETS)
        called = called and (op in ("max", "min") or (not self.is_latex and self.is_adjacent()))
        start = self.peek_token().start
        body = self.parse_brackets() if called else self.parse_product()
        if isinstance(body, Group) and op in ("max", "min"):
            return Call(op, body.items)
        index, lower, upper = _parse_index_range(subscript, upper, body)
        if op == "mean":
            return Div(IndexedReduction("sum", body, index), IndexedReduction("sum", ONE, index))
        if called or (body.span is not None and body.span.start > start):
            return IndexedReduction(op, body, index, lower, upper)
        # The operator extends to the last factor that contains its index.
        factors = get_factors(body)
        indexed_positions = [
            position for position, factor in enumerate(factors, 1) if has_index(factor, index)
        ]
        if (
            not indexed_positions
            or indexed_positions[-1] == len(factors)
            or self.options.greedy_product
        ):
            return IndexedReduction(op, body, index, lower, upper)
        body_length = indexed_positions[-1]
        return Mul(
            (
                IndexedReduction(op, make_product(factors[:body_length]), index, lower, upper),
                *factors[body_length:],
            )
        )


def _parse_index_range(
    subscript: Node | None, upper: Node | None, body: Node
) -> tuple[str, Node | None, Node | None]:
    match subscript:
        case Relation((Sym(index), lower), ("=",)):
            return index, lower, upper
        case Relation((lower, Sym(index), last), ("<=", "<=")):
            return index, lower, last
        case Relation((Sym(index), lower), (">=",)):
            return index, lower, Sym("inf")
        case Sym(index):
            return index, None, upper
        case None:
            return (
                next((s.sub for s in list_symbols(body) if s.sub in ("i", "j", "k")), "i"),
                None,
                upper,
            )
    raise ParseError("Write the limits as in sum_{i=1}^n.", subscript.span)
