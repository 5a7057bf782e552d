"""A position in a list of tokens, with the look-ahead that the parser needs."""

from collections.abc import Sequence

from symstat.errors import ParseError, Span, suggest_spelling
from symstat.syntax.lexer import COMMANDS, Token, tokenize_source
from symstat.syntax.vocabulary import SIGNS

CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "⟦": "⟧"}
MAX_DEPTH = 40
MAX_LENGTH = 20_000
MAX_DIGITS = 120


def check_length(characters: int) -> None:
    if characters > MAX_LENGTH:
        raise ParseError(f"The text has {characters} characters; the limit is {MAX_LENGTH}.")


class Cursor:
    def __init__(self, source: str, tokens: Sequence[Token] | None = None) -> None:
        """Read from `tokens`, an already tokenized part of `source`, or else from all of it."""
        start, end = (tokens[0].start, max(t.end for t in tokens)) if tokens else (0, len(source))
        check_length(end - start)
        self.source, self.position = source, 0
        self.is_latex = source.find("\\", start, end) >= 0
        read = [
            *(tokenize_source(source) if tokens is None else tokens),
            Token("end", "", end, end),
        ]
        self.tokens = self._join_lines([t for t in read if t.kind not in ("tab", "gap")])
        for token in self.tokens:
            if token.kind == "unknown":
                raise self._build_unknown_token_error(token)
            if token.kind == "number" and len(token.text) > MAX_DIGITS:
                raise self.build_error(f"A number may have at most {MAX_DIGITS} digits.", token)

    def _build_unknown_token_error(self, token: Token) -> ParseError:
        if not token.text.startswith("\\"):
            return self.build_error(
                f"The character {token.text!r} has no meaning in a formula.", token
            )
        if token.text.startswith("\\begin{"):
            return self.build_error(f"symstat cannot read {token.text.split('}')[0]}}}.", token)
        known = [f"\\{word}" for word in sorted(COMMANDS)] + [s for s in SIGNS if s[0] == "\\"]
        return self.build_error(
            f"Unknown command {token.text}.", token, suggest_spelling(token.text, known)
        )

    def _join_lines(self, tokens: list[Token]) -> list[Token]:
        """Check that brackets pair up, and drop the line ends inside them."""
        kept, opened = [], []
        for token in tokens:
            if token.kind == "sign" and token.text in CLOSING_BRACKETS:
                opened.append(token)
            elif token.kind == "sign" and token.text in CLOSING_BRACKETS.values():
                if not opened:
                    raise self.build_error("This bracket closes nothing.", token)
                opened.pop()
            if token.text != "\n" or not opened:
                kept.append(token)
        if opened:
            hint = f"Add the missing '{CLOSING_BRACKETS[opened[-1].text]}'."
            raise self.build_error("This bracket is never closed.", opened[-1], hint)
        return kept

    def peek_token(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def take_token(self) -> Token:
        token = self.tokens[self.position]
        self.position += token.kind != "end"
        return token

    def is_at(self, *texts: str) -> bool:
        return self.tokens[self.position].text in texts

    def accept_token(self, *texts: str) -> bool:
        is_match = self.is_at(*texts)
        self.position += is_match
        return is_match

    def expect_token(self, *texts: str) -> Token:
        if not self.is_at(*texts):
            raise self.build_unexpected_error(" or ".join(f"'{text}'" for text in texts))
        return self.take_token()

    def is_adjacent(self) -> bool:
        """Return whether the previous token ends where the next one starts."""
        return self.tokens[self.position - 1].end == self.peek_token().start

    def split_token(self) -> None:
        """Make the first character of the next token a token of its own, as in `\\frac12`."""
        kind, text, start, end = self.peek_token()
        if len(text) > 1 and end - start == len(text) and (kind == "letters" or text.isdigit()):
            pieces = [Token(kind, text[0], start, start + 1), Token(kind, text[1:], start + 1, end)]
            self.tokens[self.position : self.position + 1] = pieces

    def scan_bracket_level(self, ahead: int = 0) -> list[tuple[int, Token]]:
        """Return (offset, token) pairs from offset `ahead` at this bracket depth, up to and
        including the closing bracket or the end of the line."""
        tokens, depth = [], 0
        while True:
            token = self.peek_token(ahead)
            depth -= token.text in (")", "]", "}", "⟩", "⟧")
            if depth <= 0:
                tokens.append((ahead, token))
            if depth < 0 or token.text in ("", "\n"):
                return tokens
            depth += token.text in CLOSING_BRACKETS
            ahead += 1

    def get_span_from(self, first: Token) -> Span:
        return Span(self.source, first.start, max(first.end, self.tokens[self.position - 1].end))

    def build_error(self, message: str, token: Token, hint: str | None = None) -> ParseError:
        return ParseError(message, Span(self.source, token.start, token.end), hint)

    def build_unexpected_error(self, expected: str) -> ParseError:
        token = self.peek_token()
        ended = token.text in ("", "\n")
        actual = "the end of the line" if ended else f"'{self.source[token.start : token.end]}'"
        return self.build_error(f"Expected {expected}, but found {actual}.", token)
