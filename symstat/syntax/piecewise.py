"""Normalization of piecewise definitions to `f(x) = formula, range; f(x) = ...`."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from symstat.syntax.lexer import Token, tokenize_source

_CASES = re.compile(r"\\begin\{(d?cases|array)\}(?:\{[lcr]+\})?([\s\S]*)\\end\{\1\}")
_CONNECTIVES = ("for", "if", "when", "where", "with", "and")
_OTHERWISE_WORDS = ("otherwise", "elsewhere", "else", "ow")
_TERMINATORS = (";", "\n")


def tokenize_piecewise(source: str) -> list[Token]:
    """Tokenize `source`, expanding `cases` and replacing `for`, `if` or `\\quad` by a comma."""
    tokens: list[Token] = []
    start = depth = 0
    for token in tokenize_source(source):
        cases = _CASES.fullmatch(source, token.start, token.end)
        if cases:
            head = tokens[start:]
            del tokens[start:]
            head = head[:-1] if head and head[-1].text == "{" else head
            tokens += _expand_cases(head, tokenize_source(source, *cases.span(2)))
            continue
        tokens.append(token)
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        start = len(tokens) if token.text in _TERMINATORS and depth <= 0 else start
    return list(_normalize_separators(tokens))


def _expand_cases(head: Sequence[Token], inside: Sequence[Token]) -> Iterator[Token]:
    rows: list[list[Token]] = [[]]
    for token in inside:
        if token.kind == "break":
            rows.append([])
        elif token.kind != "newline":
            rows[-1].append(token._replace(kind="gap") if token.kind == "tab" else token)
    for row_index, row in enumerate(filter(None, rows)):
        if row_index:
            yield row[0]._replace(kind="sign", text=";")
        yield from (*head, *row)


def _normalize_separators(tokens: Sequence[Token]) -> Iterator[Token]:
    kept: list[Token] = []
    for token, following in zip_longest(tokens, tokens[1:]):
        is_last = following is None or following.text in (*_TERMINATORS, ",", ".")
        word = token.text.lower() if token.kind in ("letters", "word") else ""
        if word in _OTHERWISE_WORDS:
            del kept[len(kept) - (bool(kept) and kept[-1].text == ",") :]
            kept += [
                token._replace(kind="sign", text=","),
                token._replace(kind="word", text="otherwise"),
            ]
        elif token.kind == "gap" or word in _CONNECTIVES:
            if kept and kept[-1].text not in (",", "=", "~", *_TERMINATORS) and not is_last:
                kept.append(token._replace(kind="sign", text=","))
        elif not (
            token.text in (",", ".") and (following is None or following.text in _TERMINATORS)
        ):
            kept.append(token)
    yield from kept
