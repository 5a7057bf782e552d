"""Turns messages into words, by the catalogue of a language in `templates/messages/`.

An entry is a pattern, or a table that selects a pattern by the value of one argument:

    goal = "We want to estimate {parameters}[[, where {conditions}]]."

    [known]
    select = "symbols"
    one = "Here {symbols} is known."
    other = "Here {symbols} are known."

A part in double square brackets is omitted if an argument in it is empty. A list or a number
selects `none`, `one` or `other`; a flag selects `true` or `false`; a string selects itself. A
case that the table lacks falls back to `other`.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from symstat.derivation.messages import Argument, Formula, Message, Text, to_prose
from symstat.syntax.tree import Node
from symstat.verify.claims import Claim

type Part = str | Formula

OPTIONAL_PART = re.compile(r"\[\[(.*?)\]\]")
PLACEHOLDER = re.compile(r"\{(\w+)(?::(\w+))?\}")


class Catalogue:
    """The sentences of one language. Each file is read when a message first needs it."""

    def __init__(self, language: str) -> None:
        self._directory = files("symstat.templates") / "messages" / language
        self._files: dict[str, dict[str, Any]] = {}

    def get_entry(self, message_id: str) -> Any:
        name, _, key = message_id.partition(".")
        if name not in self._files:
            text = (self._directory / f"{name}.toml").read_text(encoding="utf-8")
            self._files[name] = tomllib.loads(text)
        return self._files[name][key]

    def format_text(self, text: Text) -> tuple[Part, ...]:
        """Return `text` as words and formulas, with the adjacent words of each message joined."""
        parts: list[Part] = []
        for item in to_prose(text):
            parts += _join_words(self.format_message(item)) if isinstance(item, Message) else [item]
        return tuple(parts)

    def format_message(self, message: Message) -> Iterator[Part]:
        arguments, entry = message.arguments, self.get_entry(message.id)
        while isinstance(entry, dict):
            case = _get_case(arguments[entry["select"]])
            entry = entry[case if case in entry else "other"]

        def keep_if_filled(optional: re.Match[str]) -> str:
            names = (name for name, _ in PLACEHOLDER.findall(optional[1]))
            return "" if any(arguments[name] in (None, (), "") for name in names) else optional[1]

        words, *rest = PLACEHOLDER.split(OPTIONAL_PART.sub(keep_if_filled, entry))
        yield words
        for name, style, words in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            yield from self._format_argument(arguments[name], style)
            yield words

    def _format_argument(self, argument: Argument, style: str | None) -> Iterator[Part]:
        """`style` is `capital`, `indefinite`, `Indefinite` (both) or a list style of `grammar`."""
        if style in ("capital", "indefinite", "Indefinite"):
            first, *rest = _join_words(self._format_argument(argument, None))
            yield from (
                self._inflect_word(first, style) if isinstance(first, str) else first,
                *rest,
            )
        elif isinstance(argument, Message):
            yield from self.format_message(argument)
        elif isinstance(argument, Node | Claim | str):
            yield argument
        elif isinstance(argument, int):
            yield str(argument)
        elif argument is not None:
            items, separators = list(argument), self.get_entry(f"grammar.{style or 'and'}")
            for index, item in enumerate(items):
                if index:
                    yield separators["last" if index == len(items) - 1 else "between"]
                yield from self._format_argument(item, None)

    def _inflect_word(self, word: str, style: str) -> str:
        if style == "capital":
            return word[:1].upper() + word[1:]
        if style == "Indefinite":
            return self._inflect_word(self._inflect_word(word, "indefinite"), "capital")
        articles = self.get_entry("grammar.indefinite")
        return next(
            f"{article} {word}" for article, rule in articles.items() if re.match(rule, word)
        )


@cache
def get_catalogue(language: str = "en") -> Catalogue:
    return Catalogue(language)


def _get_case(argument: Argument) -> str:
    if isinstance(argument, bool):
        return str(argument).lower()
    if isinstance(argument, str):
        return argument
    size = len(argument) if isinstance(argument, tuple) else argument
    return "none" if size in (0, None) else "other" if isinstance(size, int) and size > 1 else "one"


def _join_words(parts: Iterator[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in parts:
        # A subclass of `str` is the user's own mathematics, which stays a separate part.
        if joined and type(part) is str and type(joined[-1]) is str:
            joined[-1] += part
        elif part != "":
            joined.append(part)
    return joined
