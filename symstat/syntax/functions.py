"""The grammar of function calls in models and options, where no name is silently a product."""

import re
from dataclasses import replace

from symstat.errors import ParseError, Span, suggest_spelling
from symstat.syntax.build import make_call
from symstat.syntax.divisions import has_space
from symstat.syntax.function_names import (
    DEFINITIONS,
    FUNCTION_LETTERS,
    HINTS,
    PARAMETER_NAMES,
    UNSUPPORTED_FUNCTIONS,
)
from symstat.syntax.lexer import Token
from symstat.syntax.matrices import MatrixParser
from symstat.syntax.tree import (
    ONE,
    Div,
    Group,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    list_symbols,
    map_children,
    substitute_variables,
)
from symstat.syntax.vocabulary import ACCENTS, FUNCTIONS, KEYWORDS, LETTERS, OPERATORS

_OPENERS = ("(", "[", "{")
_ALPHANUMERIC_NAME = re.compile(r"[A-Za-z]+[0-9][A-Za-z0-9]*")
_BRACKET = re.compile(r"\s*(?:\\left|\\[bB]igg?l?)?\s*(?:[(\[]|\\?\{)")
_FUSED_CALL = re.compile(r"(log|ln|sqrt|exp|sin)([A-Za-z]+)")
_BROKEN_EXPONENT = re.compile(r"[eE][-+−–]\s*[0-9]|(?<=[0-9])[eE]\s+[-+−–][0-9]|[eE][0-9]{4}")
_PRODUCT_HINT = "For a product, put '*' before the bracket."


class FunctionParser(MatrixParser):
    """A document, which may define functions of its own, gets only names such as `log10`."""

    def parse_reserved_word(self, token: Token) -> Node | None:
        node = self.parse_alphanumeric_call(token)
        if node is not None or self.options.single_symbol_calls:
            return node or super().parse_reserved_word(token)
        name, following = token.text, self.peek_token(1).text
        if name in DEFINITIONS and following in _OPENERS:
            self.take_token()
            return self.expand_definition(name, token)
        if name == "log" and following in ("_", "("):
            return self.parse_logarithm()
        if following == "^" and self.is_function_power(name):
            return self.parse_function_power()
        return super().parse_reserved_word(token)

    def parse_alphanumeric_call(self, token: Token) -> Node | None:
        """Parse `log10(x)` or `expm1(x)`. In `log2/r` the 2 is the argument, so return None."""
        if self.peek_token(1).kind != "number":
            return None
        match = _ALPHANUMERIC_NAME.match(self.source, token.start)
        if match and match[0] in DEFINITIONS and _BRACKET.match(self.source, match.end()):
            while self.peek_token().start < match.end():
                self.take_token()
            return self.expand_definition(match[0], token)
        if self.options.single_symbol_calls:
            return None
        if match and match[0] in ("log1p", "expm1"):
            raise self.build_unknown_function_error(match[0], token._replace(end=match.end()))
        is_long_name = token.kind == "letters" and len(token.text) > 2
        if token.text in FUNCTIONS:
            self.check_numeric_suffix(token)
        elif match and is_long_name and self.source.startswith("(", match.end()):
            raise self.build_unknown_function_error(match[0], token._replace(end=match.end()))
        return None

    def check_numeric_suffix(self, token: Token) -> None:
        """Refuse `atan2(y, x)` and `log10 x`, where the number may belong to the name."""
        # A brace closes the name in `\operatorname{log2}(x)`, but not in `\frac{\log 2}{x}`.
        is_bare_command = self.source[token.start : token.end] in (f"\\{token.text}", "\\ln")
        closes_name = self.peek_token(2).text == "}" and not is_bare_command
        number, following = self.peek_token(1), self.peek_token(3 if closes_name else 2)
        is_attached, name = token.end == number.start, token.text + number.text
        if following.text in _OPENERS and (is_attached or name in DEFINITIONS):
            is_ambiguous = token.text != "sqrt"
        else:
            is_symbol = following.kind in ("letters", "word") and following.text != "pi"
            is_command = self.source[token.start] == "\\" or token.end - token.start == 2  # ln
            is_ambiguous = is_symbol and is_attached and name in DEFINITIONS and not is_command
        if is_ambiguous:
            options = [f"{name}(x)"] if name in DEFINITIONS else []
            options += [f"{token.text}({number.text} x)", f"{token.text}({number.text}) x"]
            message = f"{number.text} could be an argument of {token.text}, or part of a name."
            raise self.build_error(
                message, token._replace(end=number.end), f"Write {' or '.join(options)}."
            )

    def parse_arguments(self) -> tuple[Node, ...]:
        inside = self.parse_brackets()
        return inside.items if isinstance(inside, Group) else (inside,)

    def expand_definition(self, name: str, first: Token) -> Node:
        """Parse the arguments of `name`, and return its definition with them substituted."""
        definition = MatrixParser(DEFINITIONS[name]).parse_sum()
        variables, arguments = sorted(list_symbols(definition), key=str), self.parse_arguments()
        span = self.get_span_from(first)
        if len(arguments) != len(variables):
            expected = "1 argument" if len(variables) == 1 else f"{len(variables)} arguments"
            raise ParseError(f"{name} takes {expected}, not {len(arguments)}.", span)
        return substitute_variables(
            replace_spans(definition, span), dict(zip(variables, arguments, strict=True))
        )

    def parse_logarithm(self) -> Node:
        """Parse `log(x)`, `log_b(x)`, `log(x, 10)` or `log(x, base=b)`."""
        first, base = self.take_token(), None
        if self.accept_token("_"):
            base = (
                self.parse_primary()
                if self.peek_token().kind == "number"
                else self.parse_argument()
            )
        arguments = (
            self.parse_arguments() if self.is_at(*_OPENERS) else (self.parse_bare_argument(),)
        )
        match arguments, base:
            case (argument,), _:
                pass
            case (argument, Num() | Sym("e", "") as base), None:
                pass
            case (argument, Relation((Sym("base"), base), ("=",))), None:
                pass
            case _:
                message = "log takes 1 argument, and optionally a number as its base."
                raise ParseError(message, self.get_span_from(first), "Write log_b(x) for base b.")
        logarithm = replace(make_call("log", argument), span=self.get_span_from(first))
        if base is None or base == Sym("e"):
            return logarithm
        return Div(logarithm, replace(make_call("log", base), span=base.span))

    def is_function_power(self, name: str) -> bool:
        """Return whether `name^` begins a power of a function, as in `sin^2(x)`."""
        if name in ("Gamma", "Phi"):
            return self.peek_token(self.find_script_end(1)).text == "("
        return name in FUNCTIONS and name not in ("erf", "B", "max", "min", "indicator")

    def parse_function_power(self) -> Node:
        """Parse `sin^2(x)` as `sin(x)^2`. An exponent of -1 could mean the inverse function."""
        first = self.take_token()
        self.take_token()
        exponent = self.parse_exponent()
        if not (isinstance(exponent, Num) and exponent.text.isdigit()):
            message = f"This could be a power of {first.text}, or another function."
            if exponent == Neg(ONE):
                message = f"This could be the inverse of {first.text}, or its reciprocal."
            hint = f"Write a power after the argument, as in {first.text}(x)^(-1)."
            raise ParseError(message, self.get_span_from(first), hint)
        argument = self.parse_brackets() if self.is_at(*_OPENERS) else self.parse_bare_argument()
        return Pow(
            replace(make_call(first.text, argument), span=self.get_span_from(first)), exponent
        )

    def find_script_end(self, ahead: int) -> int:
        """Return the distance of the first token after the superscript at `ahead`, if any."""
        if self.peek_token(ahead).text != "^":
            return ahead
        ahead += 1 + (self.peek_token(ahead + 1).text == "-")
        return (
            self.scan_bracket_level(ahead + 1)[-1][0] + 1
            if self.peek_token(ahead).text in _OPENERS
            else ahead + 1
        )

    def parse_symbol_or_application(self) -> Node:
        if self.options.single_symbol_calls:
            return super().parse_symbol_or_application()
        first = self.peek_token()
        self.check_exponent_notation(first)
        if first.text not in self.options.functions:
            self.check_word(first)
        is_whole_token = (
            first.kind == "word" or len(first.text) == 1 or self.is_one_name(first.text)
        )
        is_split_remainder = self.peek_token(-1).kind == "letters" and self.is_adjacent()
        node = super().parse_symbol_or_application()
        if isinstance(node, Sym):
            if self.peek_token().kind == "number" and self.is_adjacent():
                hint = "Put a subscript in braces, as in x_{12}, or write '*' or '^' before it."
                message = "This number could be a subscript, an exponent or a factor."
                raise self.build_error(message, self.peek_token(), hint)
            if is_whole_token and not is_split_remainder:
                self.check_product(node, first)
        return node

    def check_exponent_notation(self, token: Token) -> None:
        """Refuse `1e -3` and `1 e-3`, which could be 0.001 or e - 3."""
        follows_number = self.position > 0 and self.peek_token(-1).kind == "number"
        if follows_number and _BROKEN_EXPONENT.match(self.source, token.start):
            hint = "Write 2e-3 with no spaces and at most three digits after e, or 2*e - 3."
            raise self.build_error("This could be a power of ten, or the constant e.", token, hint)

    def check_word(self, token: Token) -> None:
        """Refuse a run of letters that is the name of an unsupported function."""
        name, following = token.text, self.peek_token(1)
        if len(name) == 1 or name in LETTERS or name in (*ACCENTS, *OPERATORS):
            return
        is_bracket = following.text in _OPENERS
        is_known = name in DEFINITIONS or name.lower() in UNSUPPORTED_FUNCTIONS
        if is_bracket:
            is_attached = not has_space(self.source[token.end : following.start])
            is_name = token.kind == "word" or len(name) > (3 if self.is_latex else 2)
            is_call = is_known or (is_name and is_attached) or self.is_single_operand(1)
            is_call = is_call and not self.is_accented_or_product(name)
        else:
            is_operand = following.kind in ("letters", "word") and following.text not in KEYWORDS
            is_call = is_known and is_operand and name.lower() not in PARAMETER_NAMES
            is_call = is_call and (len(name) > 2 or name.lower() in HINTS) and name != "power"
        if is_call and (is_bracket or not self.is_used_as_value(name)):
            raise self.build_unknown_function_error(name, token)
        fused = _FUSED_CALL.fullmatch(name)
        if fused and following.text != "_" and self.is_used_as_value(fused[2]):
            hint = f"Write {fused[1]}({fused[2]}), or use another name."
            raise self.build_error(
                f"{name} could be one symbol, or a function of {fused[2]}.", token, hint
            )

    def is_accented_or_product(self, name: str) -> bool:
        """Return whether `name` is `xbar`, or two letters that are both symbols, as in `pt`."""
        if len(name) == 2 and name.lower() not in HINTS:
            return all(map(self.is_used_as_value, name))
        return name[-3:] in ACCENTS and (len(name) == 4 or name[:-3] in LETTERS)

    def check_product(self, symbol: Sym, first: Token) -> None:
        """Refuse `g(x)`, `x[1]` and `psi(a + 1)`, unless the symbol is known to be a number."""
        ahead = self.find_script_end(0) if symbol.base in FUNCTION_LETTERS else 0
        bracket = self.peek_token(ahead)
        if bracket.text not in ("(", "[") or symbol.accent:
            return
        is_attached = not has_space(self.source[self.peek_token(ahead - 1).end : bracket.start])
        is_single = self.is_single_operand(ahead)
        if (
            is_attached
            and is_single
            and (bracket.text == "[" or self.peek_token(1).kind == "number")
        ):
            subscript = self.peek_token(ahead + 1).text
            hint = f"For a subscript, write {symbol.base}_{subscript}. {_PRODUCT_HINT}"
            raise self.build_error(
                "This could be an index, an argument or a factor.", bracket, hint
            )
        if symbol.base in FUNCTION_LETTERS:
            is_call = is_attached or is_single
        else:
            is_call = is_attached and is_single
        if is_call and not self.is_used_as_value(first.text):
            raise self.build_unknown_function_error(symbol.name, first)

    def is_single_operand(self, ahead: int) -> bool:
        """Return whether the bracket at `ahead` holds one symbol or number and has no exponent.

        A product would not need such a bracket.
        """
        inside = self.scan_bracket_level(ahead + 1)
        texts = [token.text for _, token in inside[:-1]]
        is_single = len(texts) == 1 or (len(texts) > 2 and texts[1] == "_" and texts[-1] == "}")
        is_single = is_single or (len(texts) == 3 and texts[1] == "_")
        is_operand = self.peek_token(ahead + 1).kind in ("letters", "word", "number")
        return (
            is_single and is_operand and self.peek_token(inside[-1][0] + 1).text not in ("^", "!")
        )

    def is_used_as_value(self, name: str) -> bool:
        """Return whether `name` is a variable, or occurs elsewhere with no bracket after it."""
        return name in self.options.variables or any(
            token.text == name
            and token.start != self.peek_token().start
            and self.peek_token(self.find_script_end(index + 1 - self.position)).text
            not in ("(", "[")
            for index, token in enumerate(self.tokens)
        )

    def build_unknown_function_error(self, name: str, token: Token) -> ParseError:
        if name in DEFINITIONS:
            return self.build_error(
                f"The argument of {name} needs brackets.", token, f"Write {name}(x)."
            )
        is_misspelt = len(name) > 2 and name.lower() not in UNSUPPORTED_FUNCTIONS
        suggestion = suggest_spelling(name, [*FUNCTIONS, *DEFINITIONS]) if is_misspelt else None
        hint = HINTS.get(name.lower()) or suggestion or _PRODUCT_HINT
        return self.build_error(f"Unknown function {name}.", token, hint)


def replace_spans(node: Node, span: Span) -> Node:
    """Return `node` with `span` on every subtree, so that errors point at the user's text."""
    return replace(map_children(node, lambda child: replace_spans(child, span)), span=span)
