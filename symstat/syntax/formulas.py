"""The grammar of a formula: sums, products, powers, symbols and functions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from symstat.errors import ParseError
from symstat.syntax.build import get_factors, make_product
from symstat.syntax.cursor import CLOSING_BRACKETS, MAX_DEPTH, Cursor
from symstat.syntax.divisions import AmbiguousDivision, has_space
from symstat.syntax.function_names import PARAMETER_NAMES
from symstat.syntax.lexer import Token
from symstat.syntax.tree import (
    ONE,
    Add,
    Apply,
    Brace,
    Call,
    Div,
    Dots,
    EvaluationBracket,
    Group,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
)
from symstat.syntax.vocabulary import ACCENTS, FUNCTIONS, KEYWORDS, LETTERS, OPERATORS, RELATIONS

PLUS_MINUS = Sym("±")
_MULTILETTER_NAMES = ("bias", "var", "logit", "odds", "prior", "posterior", "likelihood")
_INVERTIBLE_FUNCTIONS = ("f", "g", "h", "F", "G", "Phi")  # `F^{-1}(p)` is no reciprocal
_SEPARATORS = (",", ";", "mid")


class ParseOptions(NamedTuple):
    """How to resolve ambiguous notation. The defaults are the conventional interpretation."""

    functions: frozenset[str] = frozenset()  # names that are called, never multiplied
    latex: bool = False  # `abc` is a product, even with no backslash in sight
    single_symbol_calls: bool = False  # `g(x)`, with a lone symbol in the brackets, is a call
    greedy_division: bool = False  # `1/2x` is `1/(2x)`
    number_slash: bool = False  # `1/2x y` is `y/(2x)`, but `a/b c` stays `(a/b) c`
    long_number_slash: bool = False  # `1/2x y` is `1/(2x y)`, but `a/b c` stays `(a/b) c`
    greedy_exponent: bool = False  # `e^-2x` is `e^(-2x)`
    greedy_log: bool = False  # `log n x` is `log(n x)`, and `log(x)^2` is `log(x^2)`
    greedy_product: bool = False  # a product over i reaches past its last factor with i
    transposes: tuple[str, ...] = ()  # the marks for one: `T`, `'`. With any, there are matrices
    variables: frozenset[str] = frozenset()  # names that are multiplied, never called


class FormulaParser(Cursor):
    """Recursive descent. Juxtaposition, `*` and `/` bind equally, from the left."""

    def __init__(
        self,
        source: str,
        options: ParseOptions | None = None,
        tokens: Sequence[Token] | None = None,
    ) -> None:
        super().__init__(source, tokens)
        self.options = options or ParseOptions()
        self.depth = self.open_bars = self.open_integrals = 0
        self.ambiguous_divisions: list[AmbiguousDivision] = []

    def parse_operator(self, token: Token) -> Node | None:
        """Parse a fraction, reduction or derivative at `token`; see `CalculusParser`."""
        raise NotImplementedError

    def parse_relation(self) -> Node:
        first = self.peek_token()
        operands, ops = [self.parse_sum()], []
        while self.peek_token().kind == "sign" and self.is_at(*RELATIONS) and not self.is_at("~"):
            ops.append(self.take_token().text)
            is_set = ops[-1] == "in" and self.is_at(*CLOSING_BRACKETS)
            operands.append(self.parse_brackets(keep=True) if is_set else self.parse_sum())
        if not ops:
            return operands[0]
        return Relation(tuple(operands), tuple(ops), span=self.get_span_from(first))

    def parse_items(self) -> tuple[Node, ...]:
        """Parse comma-separated formulas. An ellipsis needs no commas: `1..m`."""
        items: list[Node] = []
        while True:
            first = self.peek_token()
            dots = self.accept_token("...")
            items.append(Dots(span=self.get_span_from(first)) if dots else self.parse_item())
            if self.peek_token(1).text in ("known", "unknown") and self.accept_token(","):
                return tuple(items)
            if not (self.accept_token(",") or self.is_at("...") or (dots and self.is_at_factor())):
                return tuple(items)

    def parse_item(self) -> Node:
        return self.parse_relation()

    def parse_sum(self) -> Node:
        first = self.peek_token()
        terms = [self.parse_signed_product()]
        while self.is_at("+", "-", "±"):
            terms.append(self.parse_signed_product())
        return terms[0] if len(terms) == 1 else Add(tuple(terms), span=self.get_span_from(first))

    def parse_signed_product(self) -> Node:
        first, negative = self.peek_token(), False
        while self.is_at("+", "-"):
            negative ^= self.take_token().text == "-"
        body = (
            Mul((PLUS_MINUS, self.parse_product()))
            if self.accept_token("±")
            else self.parse_product()
        )
        return Neg(body, span=self.get_span_from(first)) if negative else body

    def parse_product(self) -> Node:
        first, depth = self.peek_token(), self.depth
        factors = [self.parse_factor()]

        def build_product() -> Node:
            if len(factors) == 1:
                return factors[0]
            return Mul(tuple(factors), span=self.get_span_from(first))

        while True:
            if self.accept_token("/"):
                self.increment_depth()
                factors = self.parse_division(build_product(), first)
            elif self.is_at("|") and self.peek_token(1).text == "_" and not self.open_bars:
                self.take_token()
                factors = [self.parse_evaluation_bracket(build_product())]
            elif self.accept_token("*"):
                factors.append(self.parse_signed_factor())
            elif not self.is_at_factor():
                self.depth = depth
                return build_product()
            elif self.peek_token().kind == "number" and isinstance(factors[-1], Num):
                raise self.build_error(
                    "Two numbers stand side by side.", self.peek_token(), "Add ',' or '*'."
                )
            else:
                factors.append(self.parse_factor())

    def parse_division(self, dividend: Node, first: Token) -> list[Node]:
        """Parse what follows a `/`, and return the quotient and any factors read after it.

        Only a divisor that is a number can be ambiguous: in `/2b`, and in `a/2 b` unless `a` is a
        number. Such a division is read as `(a/2) b` and recorded in `ambiguous_divisions`.
        """
        start, is_literal = (
            self.peek_token().start,
            self.peek_token(int(self.is_at("-"))).kind == "number",
        )
        divisor = self.parse_signed_factor()
        quotient = Div(dividend, divisor, span=self.get_span_from(first))
        is_number = is_literal and isinstance(getattr(divisor, "body", divisor), Num)
        is_ambiguous = is_number and not (
            isinstance(get_factors(dividend)[-1], Num)
            and has_space(self.source[self.peek_token(-1).end : self.peek_token().start])
        )
        factors, ends = list[Node](), [self.peek_token(-1).end]
        while (is_ambiguous or self.options.greedy_division) and self.is_at_factor():
            factors.append(self.parse_factor())
            ends.append(self.peek_token(-1).end)
        if not factors:
            return [quotient]
        span = self.get_span_from(first)
        if self.options.greedy_division or self.options.long_number_slash:
            return [Div(dividend, make_product([divisor, *factors]), span=span)]
        if self.options.number_slash:
            return [Div(dividend, make_product([divisor, factors[0]]), span=span), *factors[1:]]
        self.ambiguous_divisions.append(AmbiguousDivision(span, start, tuple(ends)))
        return [quotient, *factors]

    def is_at_factor(self) -> bool:
        token = self.peek_token()
        if token.kind == "sign":
            return token.text in CLOSING_BRACKETS or (token.text == "|" and self.is_opening_bar())
        if self.open_integrals and self.is_at_differential():
            return False
        return token.kind in ("number", "letters", "word") and token.text not in KEYWORDS

    def is_opening_bar(self) -> bool:
        """Return whether a `|` after a factor opens an absolute value, not a condition."""
        bars = sum(token.text == "|" for _, token in self.scan_bracket_level())
        return not self.open_bars and bars % 2 == 0 and not self.is_before_tilde()

    def is_before_tilde(self) -> bool:
        stops = (token.text for _, token in self.scan_bracket_level(1) if token.text in ("~", "|"))
        return next(stops, "") == "~"

    def is_at_differential(self) -> bool:
        kind, text, _, _ = self.peek_token()
        if text == "d":
            return (
                self.peek_token(1).kind in ("letters", "word")
                or self.peek_token(1).text in CLOSING_BRACKETS
            )
        return kind == "letters" and text[0] == "d" and (len(text) == 2 or text[1:] in LETTERS)

    def parse_signed_factor(self) -> Node:
        first = self.peek_token()
        if self.accept_token("-"):
            return Neg(self.parse_factor(), span=self.get_span_from(first))
        return self.parse_factor()

    def parse_factor(self) -> Node:
        first, depth = self.peek_token(), self.depth
        node = self.parse_primary()
        if first.text == "[" and self.is_at_limits():
            node = self.parse_evaluation_bracket(node)
        while (marked := self.parse_postfix(node, first)) or self.is_at("^", "!"):
            self.increment_depth()
            if marked:
                node = marked
                continue
            if self.take_token().text == "!":
                if self.is_at("!"):
                    hint = "For a factorial of a factorial, write (x!)!."
                    raise ParseError(
                        "A double factorial is not supported.", self.get_span_from(first), hint
                    )
                node = Call("factorial", (node,), span=self.get_span_from(first))
                continue
            exponent = self.parse_exponent()
            if node == Sym("e"):
                self.check_exponent_end(first)
            if isinstance(node, Sym) and not node.sub and self.accept_token("_"):
                node = replace(node, sub=self.parse_subscript())
            if self.options.greedy_log and first.text == "log" and isinstance(node, Call):
                node = replace(node, args=(Pow(node.args[0], exponent),))
            else:
                node = Pow(node, exponent, span=self.get_span_from(first))
        self.depth = depth
        return node

    def check_exponent_end(self, first: Token) -> None:
        """Refuse `e^-2x` in plain text outside a document: x may belong to the exponent."""
        last, following = self.peek_token(-1), self.peek_token()
        is_open = last.kind != "sign" and self.is_adjacent() and self.is_at_factor()
        if (
            is_open
            and following.text != "e"
            and not (self.is_latex or self.options.single_symbol_calls)
        ):
            hint = "Put the exponent in brackets, as in e^(-2x) or e^(-2) x."
            raise self.build_error(
                "The exponent is ambiguous.", first._replace(end=following.end), hint
            )

    def parse_postfix(self, node: Node, first: Token) -> Node | None:
        """Return `node` with the transpose or subscript that follows it; see `MatrixParser`."""
        return None

    def is_at_limits(self) -> bool:
        after = self.scan_bracket_level(2)[-1][0] + 1 if self.peek_token(1).text == "{" else 2
        return self.is_at("_") or (self.is_at("^") and self.peek_token(after).text == "_")

    def parse_limits(self) -> tuple[Node | None, Node | None]:
        limits: dict[str, Node] = {}
        while self.is_at("_", "^") and self.peek_token().text not in limits:
            mark = self.take_token().text
            limits[mark] = self.parse_argument()
        return limits.get("_"), limits.get("^")

    def parse_evaluation_bracket(self, body: Node) -> Node:
        lower, upper = self.parse_limits()
        assert lower is not None
        return EvaluationBracket(body, lower, upper)

    def increment_depth(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.build_error(
                f"The formula is nested more than {MAX_DEPTH} deep.", self.peek_token()
            )

    def parse_exponent(self) -> Node:
        """Parse the exponent of `x^2`, `x^-a`, `x^(a-1)` or `x^{a-1}`; `a^b^c` is `a^(b^c)`."""
        first = self.peek_token()
        negative = self.accept_token("-")
        body = self.parse_script()
        if self.accept_token("^"):
            self.increment_depth()
            body = Pow(body, self.parse_exponent(), span=self.get_span_from(first))
        while (
            self.options.greedy_exponent
            and negative
            and self.is_at_factor()
            and not self.is_at("e")
        ):
            body = Mul((body, self.parse_factor()))
        return Neg(body, span=self.get_span_from(first)) if negative else body

    def parse_script(self) -> Node:
        """Parse a superscript or a limit, in which `n (x - 1)` is never a call."""
        if self.peek_token().kind == "letters" or self.is_at(*LETTERS):
            return self.parse_symbol()
        return self.parse_primary()

    def parse_argument(self) -> Node:
        """Parse the argument of a LaTeX command: a group, or one character."""
        self.split_token()
        return self.parse_script()

    def parse_primary(self) -> Node:
        token = self.peek_token()
        self.increment_depth()
        if token.kind == "number":
            return Num(self.take_token().text, span=self.get_span_from(token))
        if token.kind == "sign" and token.text in CLOSING_BRACKETS and token.text != "⟦":
            return self.parse_brackets()
        if self.accept_token("|"):
            self.open_bars += 1
            body = self.parse_sum()
            self.open_bars -= 1
            self.expect_token("|")
            return Call("abs", (body,), span=self.get_span_from(token))
        if token.kind not in ("letters", "word"):
            raise self.build_unexpected_error("a number, a symbol or a bracket")
        node = self.parse_reserved_word(token) or self.parse_symbol_or_application()
        return replace(node, span=self.get_span_from(token))

    def parse_brackets(self, keep: bool = False) -> Node:
        """Parse brackets and return their content, or a `Group` for several items or if `keep`."""
        first = self.take_token()
        outer = self.open_bars, self.open_integrals
        self.open_bars = self.open_integrals = 0
        items = self.parse_items()
        if self.is_at("choose", "over"):
            is_fraction, below = self.take_token().text == "over", self.parse_sum()
            items = (Div(items[0], below) if is_fraction else Call("binomial", (items[0], below)),)
        self.open_bars, self.open_integrals = outer
        is_interval = keep and first.text != "{"
        last = (
            self.expect_token(")", "]")
            if is_interval
            else self.expect_token(CLOSING_BRACKETS[first.text])
        )
        if first.text == "⟨":
            if self.accept_token("_"):
                self.take_script_tokens()
            return Apply(Sym("E"), items)
        is_table = isinstance(items[0], Relation) and items[0].ops == (":",)
        if len(items) == 1 and not keep and not is_table:
            return items[0]
        return Group(first.text + last.text, items, span=self.get_span_from(first))

    def parse_reserved_word(self, token: Token) -> Node | None:
        """Parse the construct that `token` begins; return None if it is an ordinary symbol."""
        name, bracket = token.text, self.peek_token(1).text == "("
        if (node := self.parse_operator(token)) is not None:
            return node
        if name == "underbrace":
            self.take_token()
            body, label = self.parse_argument(), ""
            if self.accept_token("_", "^"):
                label = "".join(
                    token.text for token in self.take_script_tokens() if token.text.isalpha()
                )
            return Brace(body, label)
        if (
            name == "Phi" and bracket and not self.options.single_symbol_calls
        ):  # a document may define it
            self.take_token()
            return Call(name, (self.parse_brackets(),))
        if name in ("B", "beta"):
            two = bracket and [t.text for _, t in self.scan_bracket_level(2)].count(",") == 1
            return self.parse_function("B") if two else None
        if name in ("Gamma", "gamma"):
            is_plain_name = self.source[token.start : token.end] == "gamma"
            called = name == "Gamma" or (is_plain_name and self.peek_token(1).start == token.end)
            return self.parse_function("Gamma") if bracket and called else None
        return self.parse_function(name) if name in FUNCTIONS else None

    def parse_function(self, name: str) -> Node:
        first = self.take_token()
        if name == "indicator":
            self.accept_token("_")
        if name == "erf" and self.accept_token("^"):
            name = "erfinv" if self.parse_exponent() == Neg(ONE) else ""
        if not name:
            raise self.build_error("Write a power of a function after its argument.", first)
        if name == "sqrt" and self.is_at("["):
            degree = self.parse_brackets()
            return Pow(self.parse_argument(), Div(ONE, degree))
        if name == "binomial" and not self.is_at("("):
            args: tuple[Node, ...] = (self.parse_argument(), self.parse_argument())
        elif self.is_at(*CLOSING_BRACKETS):
            inside = self.parse_brackets()
            args = inside.items if isinstance(inside, Group) else (inside,)
        elif name == "sqrt":
            args = (self.parse_argument() if self.is_latex else self.parse_factor(),)
        else:
            args = (self.parse_bare_argument(),)
        min_count, max_count = FUNCTIONS[name]
        if not min_count <= len(args) <= max_count:
            message = (
                f"{name} takes {min_count} argument{'s' if min_count > 1 else ''}, not {len(args)}."
            )
            raise ParseError(message, self.get_span_from(first))
        return Call(name, args)

    def parse_bare_argument(self) -> Node:
        """Parse an unbracketed argument: `log x y` is `(log x) y`; `log 2 pi` is `log(2 pi)`."""
        factors = [self.parse_factor()]
        while (isinstance(factors[0], Num) or self.options.greedy_log) and self.is_at_factor():
            opens = self.options.greedy_log and self.is_at("(")
            if self.peek_token().kind != "letters" and not self.is_at(*LETTERS) and not opens:
                break
            factors.append(self.parse_factor())
        return factors[0] if len(factors) == 1 else Mul(tuple(factors))

    def is_one_name(self, letters: str) -> bool:
        """Return whether `letters` is one name. In LaTeX adjacent letters are a product, except
        known names (`bias`) and, outside matrix formulas, acronyms (`SSE`)."""
        if letters.lower() in PARAMETER_NAMES and not self.options.single_symbol_calls:
            return True
        is_acronym = letters.isupper() and not self.options.transposes
        return len(letters) > 2 and (
            not self.is_latex or is_acronym or letters in _MULTILETTER_NAMES
        )

    def parse_symbol(self) -> Sym:
        first = self.peek_token()
        if self.is_at(*ACCENTS):
            self.take_token()
            self.increment_depth()
            inner = self.parse_argument()
            if not isinstance(inner, Sym) or inner.accent:
                raise self.build_error(f"Put {first.text} on a single symbol.", first)
            symbol = replace(inner, accent=first.text)
        else:
            has_accent_suffix = (
                first.kind == "letters" and not self.is_latex and first.text[-3:] in ACCENTS
            )
            if first.kind == "letters" and not self.is_one_name(first.text):
                self.split_token()
            if self.peek_token().kind not in ("letters", "word"):
                raise self.build_unexpected_error("a symbol")
            text = self.take_token().text
            symbol = Sym(text[:-3], accent=text[-3:]) if has_accent_suffix else Sym(text)
        if self.peek_token().kind == "accent":
            symbol = replace(symbol, accent=self.take_token().text)
        if not symbol.sub and self.accept_token("_"):
            symbol = replace(symbol, sub=self.parse_subscript())
        elif (
            not (symbol.sub or self.is_latex)
            and self.peek_token().text.isdigit()
            and self.is_adjacent()
        ):
            symbol = replace(symbol, sub=self.take_token().text)
        if symbol.sub in ACCENTS and not symbol.accent:
            symbol = Sym(symbol.base, accent=symbol.sub)
        if self.accept_script("*") and not symbol.accent:
            symbol = replace(symbol, accent="star")
            symbol = (
                replace(symbol, sub=self.parse_subscript()) if self.accept_token("_") else symbol
            )
        return replace(symbol, span=self.get_span_from(first))

    def accept_script(self, sign: str) -> bool:
        """Consume a superscript that is only `sign`, as in `theta^*`; return whether there was
        one."""
        ahead = [self.peek_token(k).text for k in range(4)]
        length = 2 if ahead[:2] == ["^", sign] else 4 if ahead == ["^", "{", sign, "}"] else 0
        self.position += length
        return length > 0

    def take_script_tokens(self) -> list[Token]:
        length = self.scan_bracket_level(1)[-1][0] + 1 if self.is_at("{", "(") else 1
        return [self.take_token() for _ in range(length)]

    def parse_subscript(self) -> str:
        """Parse a subscript as text, because it is part of a name: `i`, `0`, `new`, `(n)`."""
        first = self.peek_token()
        if self.is_at("{", "("):
            text = "".join(
                token.text for token in self.take_script_tokens() if token.text not in "{_}"
            )
            if not text.strip("()") or not all(c.isalnum() or c in "()+-,/" for c in text):
                raise ParseError("This is not a subscript.", self.get_span_from(first))
            return text
        if first.kind not in ("number", "letters", "word") or not first.text.isalnum():
            raise self.build_unexpected_error("a subscript")
        if self.is_latex or self.peek_token(1).text == "_":
            self.split_token()
        return self.take_token().text

    def parse_symbol_or_application(self) -> Node:
        """Parse a symbol or a call: `f(x; a)`, `f'(x)`, or `f(x)` for a defined f. `n(1 - x)` is a
        product."""
        head, primes = self.parse_symbol(), 0
        inverse = [self.peek_token(k).text for k in range(6)] == ["^", "{", "-", "1", "}", "("]
        if inverse and (head.name in self.options.functions or head.base in _INVERTIBLE_FUNCTIONS):
            self.position += 5
            head, inverse = replace(head, base=f"{head.base}inv"), True
        else:
            inverse = False
        is_primed = "'" not in self.options.transposes or head.name in self.options.functions
        while is_primed and (self.accept_token("'") or self.accept_script("'")):
            primes += 1
        if primes and not head.sub and self.accept_token("_"):
            head = replace(head, sub=self.parse_subscript())
        if primes and not self.is_at("("):
            return replace(head, base=head.base + "'" * primes)
        operator = head.base in OPERATORS and self.is_at("(", "[", "{")
        operator = operator and (self.is_adjacent() or self.options.single_symbol_calls)
        if not (primes or operator or inverse or (self.is_at("(") and self.is_call(head))):
            return head
        closer = CLOSING_BRACKETS[self.expect_token(*CLOSING_BRACKETS).text]
        args, bar = self.parse_items(), self.peek_token().text
        given = self.parse_items() if self.accept_token(";", "|", "mid") else ()
        self.expect_token(closer)
        return Apply(head, args, given, ";" if bar == ";" else "|", primes)

    def is_call(self, head: Sym) -> bool:
        inside = [token.text for _, token in self.scan_bracket_level(1)]
        separated = any(text in _SEPARATORS or text in RELATIONS for text in inside)
        plain = [text for text in inside if text not in (*ACCENTS, "{", "}", ")")]
        is_single_symbol = (
            plain
            and plain[0].isalpha()
            and plain[1:] in ([], ["^", "2"], ["^", "*"], ["_", *plain[2:3]])
        )
        called = head.name in self.options.functions or (
            self.options.single_symbol_calls and bool(is_single_symbol)
        )
        return called or separated or inside.count("|") % 2 == 1
