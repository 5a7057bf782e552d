"""Macros declared by `\\let`, `\\NewDocumentCommand` or `\\DeclarePairedDelimiter`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from symstat.documents.macros import Macro, Parameter, TracedText, find_group_end

_NAME = r"\s* (?: \{ \s* )? (?P<name>\\[A-Za-z]+) (?![A-Za-z@]) \s* (?: \} \s* )?"
_ALIAS = re.compile(
    rf"""\\(?: let | LetLtxMacro | (?:New|Renew|Declare)CommandCopy ) {_NAME} (?: = \s* )?
         (?: \{{ \s* (?P<braced>\\[A-Za-z]+) \s* \}} | (?P<bare>\\[A-Za-z]++ (?!@)) )""",
    re.VERBOSE,
)
_DOCUMENT_COMMAND = re.compile(
    rf"\\(?:New|Renew|Provide|Declare)(?:Expandable)?DocumentCommand {_NAME} (?=\{{)", re.VERBOSE
)
_UNBRACED_COMMAND = re.compile(
    rf"\\(?:re)?newcommand\*? {_NAME} (?P<body>\\[A-Za-z]++) (?!@)", re.VERBOSE
)
_PAIRED_DELIMITER = re.compile(rf"\\DeclarePairedDelimiter {_NAME}", re.VERBOSE)
_TOKEN = re.compile(r"\s*(\\[A-Za-z]+|\\.|.?)", re.DOTALL)
_CONDITIONAL = re.compile(
    r"\\If(?P<test>NoValue|Value|Boolean)(?P<branches>TF|T|F)\s*\{?\s*#(?P<number>[1-9])(?:\s*\})?"
)
_DEFAULT_DELIMITERS = {"m": ("", ""), "s": ("*", ""), "o": ("[", "]"), "g": ("{", "}")}


def parse_declaration(
    text: str, start: int, macros: Mapping[str, Macro]
) -> tuple[Macro, int] | None:
    """Return the macro that is declared at `text[start]`, and the declaration's end."""
    if match := _ALIAS.match(text, start):
        name, target = match["name"], match["braced"] or match["bare"]
        if target in macros:
            return replace(macros[target], name=name, is_fallback=False), match.end()
        is_cleared = target in (r"\relax", r"\undefined")
        return Macro(name, name if is_cleared else target, is_primitive=True), match.end()
    if match := _UNBRACED_COMMAND.match(text, start):
        return Macro(match["name"], match["body"]), match.end()
    if match := _DOCUMENT_COMMAND.match(text, start):
        (signature, body), end = read_arguments(text, match.end(), 2)
        if (parameters := _parse_signature(signature)) is not None:
            macro = Macro(match["name"], body, len(parameters), parameters=parameters)
            return replace(macro, is_fallback=match[0].startswith(r"\Provide")), end
    elif match := _PAIRED_DELIMITER.match(text, start):
        (left, right), end = read_arguments(text, match.end(), 2)
        body = rf"\IfBooleanTF#1{{\left{left} #3\right{right}}}{{{left} #3{right}}}"
        return Macro(match["name"], body, 3, parameters=_parse_signature("som") or ()), end
    return None


def bind_parameters(
    macro: Macro, source: TracedText, start: int
) -> tuple[Macro, list[TracedText], int]:
    """Read the use at offset `start` of a macro that has `parameters`.

    Returns the macro with its conditionals resolved, its arguments, and the end of the use.
    """
    arguments, has_values, end = list[TracedText](), list[bool](), start + len(macro.name)
    for parameter in macro.parameters:
        if span := _find_argument(parameter, source.text, end):
            arguments.append(source.get_slice(*span[:2]))
            end = span[2]
        else:
            arguments.append(TracedText.from_origin(parameter.default or "", source.origins[start]))
        has_values.append(span is not None or parameter.default is not None)
    return replace(macro, body=_resolve_conditionals(macro.body, has_values)), arguments, end


def _find_group(text: str, start: int) -> tuple[int, int, int]:
    """Return the span of the next token, or of the content of the next group, and its end."""
    token = _TOKEN.match(text, start)
    assert token is not None
    if token[1] != "{":
        return token.start(1), token.end(), token.end()
    end = find_group_end(text, token.start(1))
    return token.end(), end - 1, end


def read_arguments(text: str, start: int, count: int) -> tuple[list[str], int]:
    """Return the next `count` tokens or groups, without braces, and the offset after them."""
    arguments = []
    for _ in range(count):
        first, last, start = _find_group(text, start)
        arguments.append(text[first:last])
    return arguments, start


def _parse_signature(signature: str) -> tuple[Parameter, ...] | None:
    """Parse an argument specification such as `s O{n} m`. Return None for an unsupported one."""
    parameters, position = list[Parameter](), 0
    while signature[position:].strip():
        (letter,), position = read_arguments(signature, position, 1)
        kind = letter.lower()
        if kind in ("+", "!"):
            continue
        if kind not in (*_DEFAULT_DELIMITERS, "d", "r", "t") and letter != "e":
            return None
        delimiter_count = {"d": 2, "r": 2, "t": 1, "e": 1}.get(kind, 0)
        delimiters, position = read_arguments(signature, position, delimiter_count)
        defaults, position = read_arguments(signature, position, int(letter.isupper()))
        if kind == "e":
            parameters += (Parameter(mark, is_embellishment=True) for mark in delimiters[0].strip())
        else:
            opener, closer, *_ = _DEFAULT_DELIMITERS.get(kind) or (*delimiters, "")
            parameters.append(Parameter(opener, closer, next(iter(defaults), None)))
    return tuple(parameters)


def _find_argument(parameter: Parameter, text: str, start: int) -> tuple[int, int, int] | None:
    """Return the span of the argument for `parameter` and its end, or None if it is absent."""
    token = _TOKEN.match(text, start)
    assert token is not None
    if parameter.opener and token[1] != parameter.opener:
        return None
    if parameter.opener in ("", "{"):
        return _find_group(text, start)
    if parameter.is_embellishment:
        return _find_group(text, token.end())
    if not parameter.closer:
        return token.end(), token.end(), token.end()
    depth, end = 1, token.end()
    while depth and end < len(text):
        first, last, end = _find_group(text, end)
        if last == end:  # a token, and not a group
            depth += {parameter.opener: 1, parameter.closer: -1}.get(text[first:last], 0)
    return None if depth else (token.end(), end - len(parameter.closer), end)


def _resolve_conditionals(body: str, has_values: Sequence[bool]) -> str:
    """Replace each `\\IfValueTF{#1}`, and its kind, with the branch that applies."""
    while match := _CONDITIONAL.search(body):
        index = int(match["number"]) - 1
        has_value = index < len(has_values) and has_values[index]
        outcome = "T" if has_value != (match["test"] == "NoValue") else "F"
        branches, end = read_arguments(body, match.end(), len(match["branches"]))
        branch = dict(zip(match["branches"], branches, strict=True)).get(outcome, "")
        body = f"{body[: match.start()]} {branch} {body[end:]}"
    return body
