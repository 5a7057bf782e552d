"""The grammar of transposes, traces, norms, gradients and matrices written out."""

from dataclasses import replace

from symstat.errors import ParseError
from symstat.syntax.build import make_inverse, make_transpose
from symstat.syntax.calculus import CalculusParser
from symstat.syntax.cursor import CLOSING_BRACKETS
from symstat.syntax.lexer import Token
from symstat.syntax.tree import (
    ONE,
    TWO,
    ZERO,
    Apply,
    Call,
    Deriv,
    MatrixLiteral,
    Node,
    Sym,
    is_variable,
)
from symstat.syntax.vocabulary import MATRIX_FUNCTIONS, RELATIONS

TRANSPOSE_MARKS = ("T", "'")  # in a model, and in our own formulas


class MatrixParser(CalculusParser):
    """The matrix grammar, which is active only if `options.transposes` is not empty."""

    open_norms = 0

    def is_at_factor(self) -> bool:
        opens = self.is_at("∇") or (self.is_at("‖") and not self.open_norms)
        return (opens and bool(self.options.transposes)) or super().is_at_factor()

    def parse_primary(self) -> Node:
        first = self.peek_token()
        if self.options.transposes and (node := self.parse_matrix_primary(first)):
            self.increment_depth()
            return replace(node, span=self.get_span_from(first))
        return super().parse_primary()

    def parse_matrix_primary(self, first: Token) -> Node | None:
        if first.text in (*MATRIX_FUNCTIONS, "⟦", "‖", "∇"):
            self.increment_depth()
            self.take_token()
            if first.text in MATRIX_FUNCTIONS:
                body = (
                    self.parse_primary() if self.is_at(*CLOSING_BRACKETS) else self.parse_factor()
                )
                return Call(MATRIX_FUNCTIONS[first.text], (body,))
            return {"⟦": self.parse_matrix_literal, "‖": self.parse_norm, "∇": self.parse_gradient}[
                first.text
            ]()
        is_bold_one = first.text == "indicator" and not self.is_before_event()
        if is_bold_one or (first.text in ("0", "1") and self.peek_token(1).text == "_"):
            self.take_token()
            size = (Sym(self.parse_subscript()),) if self.accept_token("_") else ()
            return ZERO if first.text == "0" else Call("ones", size)
        return None

    def is_before_event(self) -> bool:
        """Return whether an event follows: `1{x > 0}` is an indicator, not a vector of ones."""
        start = 2 if self.peek_token(1).text == "_" else 1
        inside = (
            self.scan_bracket_level(start + 1)
            if self.peek_token(start).text in CLOSING_BRACKETS
            else []
        )
        return any(token.text in RELATIONS for _, token in inside)

    def parse_matrix_literal(self) -> MatrixLiteral:
        first, rows = self.peek_token(), list[list[Node]]()
        outer, self.open_bars = self.open_bars, 0
        while not self.accept_token("⟧"):
            if not self.accept_token("\\\\"):
                rows.append([self.parse_sum()])
                while self.accept_token("&"):
                    rows[-1].append(self.parse_sum())
                if not self.is_at("\\\\", "⟧"):
                    raise self.build_unexpected_error("the next entry of the matrix")
        self.open_bars = outer
        if len(set(map(len, rows))) != 1:
            raise ParseError("The rows of this matrix differ in length.", self.get_span_from(first))
        return MatrixLiteral(tuple(entry for row in rows for entry in row), len(rows[0]))

    def parse_norm(self) -> Node:
        self.open_norms += 1
        body = self.parse_sum()
        self.open_norms -= 1
        last = self.expect_token("‖")
        if self.accept_token("_") and self.parse_subscript() not in ("2", "F"):
            raise self.build_error("symstat knows only the Euclidean norm.", last)
        return Call("norm", (body,))

    def parse_gradient(self) -> Node:
        first, marks = self.peek_token(), dict[str, Node]()
        while self.is_at("_", "^") and self.peek_token().text not in marks:
            mark = self.take_token().text
            marks[mark] = self.parse_argument()
        body = self.parse_product()
        default_variable = body.args[0] if isinstance(body, Apply) and len(body.args) == 1 else None
        variable, order = marks.get("_", default_variable), marks.get("^", ONE)
        if variable is None or not is_variable(variable) or order not in (ONE, TWO):
            raise self.build_error("Write a gradient with its variable as a subscript.", first)
        return Deriv(body, variable, 1 if order == ONE else 2)

    def parse_postfix(self, node: Node, first: Token) -> Node | None:
        if not self.options.transposes:
            return None
        marks = (*self.options.transposes, "⊤")
        if (
            self.is_at("^")
            and self.peek_token(1).kind == "letters"
            and self.peek_token(1).text[0] in marks
        ):
            self.position += 1
            self.split_token()  # `X^TX`
            self.position -= 1
        ahead = [self.peek_token(k).text for k in range(5)]
        if ("'" in marks and self.accept_token("'")) or any(map(self.accept_script, marks)):
            if isinstance(node, Sym) and not node.sub and self.accept_token("_"):
                node = replace(node, sub=self.parse_subscript())
            return replace(make_transpose(node), span=self.get_span_from(first))
        if ahead[:3] == ["^", "{", "-"] and ahead[3] in marks and ahead[4] == "}":
            self.position += 5
            return replace(make_transpose(make_inverse(node)), span=self.get_span_from(first))
        if self.is_at("_") and first.text in ("(", "["):
            return self.parse_entry(node, first)
        return None

    def is_at_limits(self) -> bool:
        is_entry = self.options.transposes and "^" not in (
            self.peek_token(k).text for k in range(7)
        )
        return super().is_at_limits() and not is_entry

    def parse_entry(self, node: Node, first: Token) -> Node:
        """Parse the entry subscript of `node`, as in `(A x)_i` or `[A^{-1}]_{jj}`."""
        self.take_token()
        indices = self.parse_subscript().replace(",", "")
        if len(indices) > 2 or not set(indices) <= set("ijkl"):
            raise ParseError("symstat cannot tell which part this is.", self.get_span_from(first))
        return Call("entry", (node, *map(Sym, indices)), span=self.get_span_from(first))
