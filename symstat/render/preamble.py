"""The macros that a preamble defines, in itself or in the project's files that it loads."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from symstat.documents.expansion import collect_macros
from symstat.documents.includes import (
    INCLUDE_COMMAND,
    PACKAGE_COMMAND,
    parse_include,
    parse_package_names,
)
from symstat.documents.macros import Macro
from symstat.errors import SymstatError
from symstat.render.resources import Resources
from symstat.storage.files import read_text

MAX_FILE_COUNT = 100
# An undefined command, so that a formula that needs an unread file fails to convert.
_UNREAD_INPUT = r"\unreadinput "
_COMMENT = re.compile(r"(\\.)|%[^\r\n]*\s*")


def read_macros(preamble: str, resources: Resources) -> Mapping[str, Macro]:
    """Return the macros of the text `preamble`, by name."""
    return _parse_macros(_inline_files(preamble, resources, set()))


@lru_cache(maxsize=4)
def _parse_macros(text: str) -> Mapping[str, Macro]:
    return collect_macros("The preamble", text)


def _inline_files(text: str, resources: Resources, visited_names: set[str]) -> str:
    """Remove comments, and replace each `\\input` and `\\usepackage` with the project's file."""

    def load_file(name: str) -> str:
        if name in visited_names or len(visited_names) > MAX_FILE_COUNT:
            return ""
        with suppress(SymstatError):  # a file outside the project is not read, and defines nothing
            if path := resources.find_file(name) or resources.find_file(f"{name}.tex"):
                visited_names.add(name)
                return _inline_files(read_text(path), resources, visited_names) + "\n"
        return ""

    text = _COMMENT.sub(lambda match: match[1] or " ", text)
    text = PACKAGE_COMMAND.sub(lambda m: "".join(map(load_file, parse_package_names(m))), text)
    return INCLUDE_COMMAND.sub(lambda m: load_file(parse_include(m).name) or _UNREAD_INPUT, text)


def mark_includes(formula: str) -> str:
    """Replace each `\\input` in `formula`, which macro expansion would drop, with a marker."""
    return INCLUDE_COMMAND.sub(lambda _: _UNREAD_INPUT, formula)
