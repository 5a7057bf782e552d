"""TeX macros: parsing a definition, and substituting the arguments of one use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_DEFINITION = re.compile(
    r"""\\(?: (?: (?:(?:re)?new|(?P<provide>provide))command | DeclareRobustCommand )\*?
              \s* \{? \s* (?P<name>\\[A-Za-z]+|\\.) \s* \}? \s*
              (?:\[(?P<count>[0-9])\] \s* (?:\[(?P<default>[^\]]{0,200})\])?)?
            | [gex]?def \s* (?P<def>\\[A-Za-z@]+) (?P<marks>(?:\#[0-9])*)
            | DeclareMathOperator\*? \s* \{? \s* (?P<operator>\\[A-Za-z]+) \s* \}? ) \s* (?=\{)""",
    re.VERBOSE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_OPTIONAL_ARGUMENT = re.compile(r"\[([^\]]{0,2000})\]")
_ARGUMENT_START = re.compile(r"\s*(\\[A-Za-z]+|.?)", re.DOTALL)


@dataclass(frozen=True)
class TracedText:
    """Text with the origin of each character; see `Source`."""

    text: str
    origins: Sequence[int]

    @classmethod
    def from_origin(cls, text: str, origin: int) -> TracedText:
        return cls(text, [origin] * len(text))

    def get_slice(self, start: int, end: int | None = None) -> TracedText:
        return TracedText(self.text[start:end], self.origins[start:end])


@dataclass(frozen=True)
class Parameter:
    """One entry of the argument specification of `\\NewDocumentCommand`."""

    opener: str  # empty for a mandatory argument
    closer: str = ""  # empty for a flag, such as a star
    default: str | None = None
    is_embellishment: bool = False  # whether one argument follows `opener`, as after `_`


@dataclass(frozen=True)
class Macro:
    name: str  # with its backslash
    body: str
    arity: int = 0
    default: str | None = None  # of an optional first argument
    parameters: tuple[Parameter, ...] = ()  # if there are any, they replace `default`
    is_primitive: bool = False  # whether `body` is a built-in command, which is not expanded again
    is_fallback: bool = False  # `\providecommand` does not replace a definition


def parse_definition(text: str, start: int) -> tuple[Macro, int] | None:
    """Return the macro whose definition starts at `text[start]`, and the definition's end."""
    if (match := _DEFINITION.match(text, start)) is None:
        return None
    end = find_group_end(text, match.end())
    body = text[match.end() + 1 : end - 1]
    if match["operator"]:
        return Macro(match["operator"], _format_operator(body)), end
    arity = int(match["count"] or len(match["marks"] or "") // 2)
    name, is_fallback = match["name"] or match["def"], bool(match["provide"])
    return Macro(name, body, arity, match["default"], is_fallback=is_fallback), end


def _format_operator(body: str) -> str:
    """Return the expansion of `\\DeclareMathOperator`. A font switch must not outlast it."""
    if re.match(r"\s*\\(?:rm|sf|bf|it|tt|cal)\b", body):
        return f"{{{body}}}"
    return body if re.search(r"\\[A-Za-z]", body) else rf"\operatorname{{{body}}}"


def find_group_end(text: str, start: int) -> int:
    """Return the offset after the `}` that closes the `{` at `start`, or else `len(text)`."""
    depth = 0
    for match in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0:
            return match.end()
    return len(text)


def parse_arguments(macro: Macro, source: TracedText, start: int) -> tuple[list[TracedText], int]:
    """Return the arguments of the use of `macro` at offset `start`, and the end of that use."""
    arguments, end = list[TracedText](), start + len(macro.name)
    if macro.default is not None:
        option = _OPTIONAL_ARGUMENT.match(source.text, end)
        value, end = (option[1], option.end()) if option else (macro.default, end)
        arguments.append(TracedText.from_origin(value, source.origins[start]))
    while len(arguments) < macro.arity:
        token = _ARGUMENT_START.match(source.text, end)
        assert token is not None
        if token[1] == "{":
            end = find_group_end(source.text, token.start(1))
            arguments.append(source.get_slice(token.end(), end - 1))
        else:
            end = token.end()
            arguments.append(source.get_slice(*token.span(1)))
    return arguments, end


def substitute_arguments(
    macro: Macro, arguments: Sequence[TracedText], origin: int
) -> Iterator[TracedText]:
    """Yield the pieces of the body of `macro`. Those that are no argument come from `origin`."""
    for piece in re.split(r"(#[1-9])", macro.body):
        number = int(piece[1]) if re.fullmatch(r"#[1-9]", piece) else 0
        is_argument = 0 < number <= len(arguments)
        traced = arguments[number - 1] if is_argument else TracedText.from_origin(piece, origin)
        yield traced
        if re.search(r"\\[A-Za-z]+$", traced.text):  # separate a command from following letters
            yield TracedText.from_origin(" ", origin)
