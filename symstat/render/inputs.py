"""The files that rendering with a style reads, which no output may replace."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from symstat.errors import SymstatError
from symstat.render.resources import Resources
from symstat.storage.files import read_text
from symstat.storage.settings import Style
lazy from symstat.documents.includes import (
    INCLUDE_COMMAND,
    PACKAGE_COMMAND,
    parse_include,
    parse_package_names,
)

_COMMENT = re.compile(r"(?<![\\<])%(?!>)[^\r\n]*")
# LaTeX's and Markdown's pictures, Jinja's includes and Typst's pictures.
_FILE_REFERENCE = re.compile(
    r"""\\includegraphics \*? \s* (?:\[[^\]]*\])? \s* \{ ([^{}]+) \}
    | !\[ [^\]]* \] \( ([^()\s]+)
    | \b (?: include | import | extends | from | image\( ) \s* ["'] ([^"'\n]+)""",
    re.VERBOSE,
)


def list_input_files(style: Style) -> list[Path]:
    """Return the preamble and templates of `style`, and the files that they load."""
    paths = [style.preamble] if style.preamble else []
    paths += sorted(style.template.glob("*.j2")) if style.template else []
    resources = Resources.from_style(style)
    for path in paths:  # grows during the iteration
        with suppress(SymstatError):  # a picture has no references; rendering reports other errors
            references = dict.fromkeys(_find_referenced_files(path, resources))
            paths += [reference for reference in references if reference not in paths]
    return paths


def _find_referenced_files(path: Path, resources: Resources) -> Iterator[Path]:
    """Yield the project's files that the text of `path` refers to."""
    text = _COMMENT.sub("", read_text(resources.require_readable(path)))
    includes = map(parse_include, INCLUDE_COMMAND.finditer(text))
    names = [str(Path(include.directory, include.name)) for include in includes]
    names += [name for m in PACKAGE_COMMAND.finditer(text) for name in parse_package_names(m)]
    names += ["".join(groups).strip() for groups in _FILE_REFERENCE.findall(text)]
    for name in names:
        with suppress(SymstatError):  # a file outside the project is not read
            candidates = (resources.find_file(name + suffix) for suffix in (".tex", "", ".pdf"))
            yield from filter(None, [next(filter(None, candidates), None)])
