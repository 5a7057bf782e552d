"""Words as data: a message is an id and named arguments, which `render` turns into a sentence."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from symstat.syntax.tree import Node, Relation
from symstat.verify.claims import Claim

# A claim is displayed as its statement, so the reader sees exactly what the verifier decided.
type Formula = Node | Claim
type Argument = Formula | Message | str | int | Iterable[Argument] | None
# A `str` here is shown verbatim: the user's own text, a number, or a space between sentences.
type Prose = tuple[str | Formula | Message, ...]
type Text = Message | Prose

_MIRRORED_OPERATORS = {">": "<", ">=": "<="}


@dataclass(frozen=True, init=False)
class Message:
    """A sentence, heading or term of the catalogue in `templates/messages/`.

    `Message("mle.goal", parameters=[theta])` is the entry `goal` of `mle.toml`. An argument is a
    formula, another message, a verbatim string, a number or a flag, or a list of these.
    """

    id: str
    arguments: frozendict[str, Argument]

    def __init__(self, id: str, /, **arguments: Argument) -> None:
        frozen = frozendict({name: _freeze_argument(value) for name, value in arguments.items()})
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "arguments", frozen)


class Rule(Message):
    """The rule that takes one line of a display to the next. Its text is the line's reason."""


def _freeze_argument(argument: Argument) -> Argument:
    if isinstance(argument, Node | Claim | Message | str | int | None):
        return argument
    return tuple(map(_freeze_argument, argument))


def get_statement(formula: Formula) -> Node:
    """Return the tree that is displayed for `formula`."""
    return formula.statement if isinstance(formula, Claim) else formula


def to_prose(text: Text) -> Prose:
    return (text,) if isinstance(text, Message) else text


def join_sentences(*sentences: Text | None) -> Prose:
    """Return the non-empty `sentences` with a space between each two."""
    parts = [part for text in sentences if text for part in (" ", *to_prose(text))]
    return tuple(parts[1:])


def find_formulas(argument: Argument) -> Iterator[Formula]:
    """Yield each formula in a text or an argument, through nested messages and lists."""
    if isinstance(argument, Node | Claim):
        yield argument
    elif not isinstance(argument, str | int | None):
        for item in argument.arguments.values() if isinstance(argument, Message) else argument:
            yield from find_formulas(item)


def map_formulas(text: Text, transform: Callable[[Formula], Formula]) -> Prose:
    """Return `text` with `transform` applied to each of its formulas."""

    def map_message(message: Message) -> Message:
        arguments = {name: map_argument(value) for name, value in message.arguments.items()}
        return type(message)(message.id, **arguments)

    def map_part(part: str | Formula | Message) -> str | Formula | Message:
        if isinstance(part, str):
            return part
        return map_message(part) if isinstance(part, Message) else transform(part)

    def map_argument(argument: Argument) -> Argument:
        if isinstance(argument, str | Node | Claim | Message):
            return map_part(argument)
        return argument if isinstance(argument, int | None) else map(map_argument, argument)

    return tuple(map(map_part, to_prose(text)))


def chain_conditions(conditions: Iterable[Relation]) -> list[Relation]:
    """Merge adjacent bounds on one expression: `k > 0` and `k < n` become `0 < k < n`."""
    merged: list[Relation] = []
    for condition in conditions:
        match merged[-1:], condition:
            case [Relation((x, low), (above,))], Relation((y, high), ("<" | "<=" as below,)) if (
                x == y and above in _MIRRORED_OPERATORS
            ):
                merged[-1] = Relation((low, x, high), (_MIRRORED_OPERATORS[above], below))
            case _:
                merged.append(condition)
    return merged
