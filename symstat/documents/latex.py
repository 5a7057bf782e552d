"""Finding the comments, verbatim text and inactive text of LaTeX source."""

import re
from collections.abc import Callable, Iterator, Set

from symstat.documents.macros import find_group_end
from symstat.documents.regions import Region, mask_regions

# The verbatim environments of the kernel and of the common packages, without their stars.
VERBATIM_ENVIRONMENTS = frozenset({
    "verbatim", "verbatimtab", "verbatimwrite", "boxedverbatim", "spverbatim", "semiverbatim",
    "Verbatim", "BVerbatim", "LVerbatim", "SaveVerbatim", "VerbatimOut", "VerbatimWrite",
    "verbbox", "myverbbox", "verbnobox", "alltt", "comment", "lstlisting", "LTXexample", "minted",
    "tcblisting", "tcboutputlisting", "tcbverbatimwrite", "tcbwritetemp", "dispExample",
    "dispListing", "filecontents", "filecontentsdef", "scontents", "luacode", "pycode", "pyblock",
    "pyverbatim", "pyconsole", "sympycode", "sympyblock", "sageblock", "sagesilent",
    "sageverbatim", "Sinput", "Soutput", "Scode", "CodeInput", "CodeOutput", "Highlighting",
    "Piton", "asy", "gnuplot",
})  # fmt: skip

_TOKEN = re.compile(
    r"""(?P<comment> % )
    | \\begin[ \t]*\{ (?P<environment> (?P<stem>[A-Za-z0-9@-]+) \*? ) \}
    | (?P<inline> \\(?: (?: verb | Verb | spverb | lstinline ) (?![A-Za-z@]) \*?
                      | (?: mintinline | mint ) (?: \[[^\]\r\n]*\] )? \{[^{}\r\n]*\} )
        (?: \[[^\]\r\n]{0,200}\] )?
        (?: \{ (?: [^{}\r\n] | \{[^{}\r\n]*\} )* \}
          | (?P<delimiter>[^\sA-Za-z{}]) [^\r\n]*? (?P=delimiter) ) )
    | \\(?:url|href|path|nolinkurl) \{ [^{}\r\n]* \}
    | \\(?:MakeShortVerb|DefineShortVerb|lstMakeShortInline) \*? (?:\[[^\]\r\n]*\])?
        \{? \\? (?P<short>[^\sA-Za-z{}])
    | \\string\\[A-Za-z]+
    | \\.""",
    re.VERBOSE,
)
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_VERBATIM_DECLARATION = re.compile(
    r"""\\(?: (?:Define|Custom|Recustom)VerbatimEnvironment | lstnewenvironment
            | (?:re)?newtcblisting | (?:New|Renew|Declare|Provide)TCBListing
            | NewPitonEnvironment | newenvsc )
        \s* (?:\[[^\]]{0,500}\])? \s* \{ (?P<name>[^{}]+) \}
    | \\newminted \s* (?:\[(?P<minted_name>[^\]]{1,100})\])? \s* \{ (?P<language>[^{}]+) \}""",
    re.VERBOSE,
)
_ENVIRONMENT_DEFINITION = re.compile(
    r"""\\(?: (?:re)?newenvironment\*? | (?P<has_signature>New|Renew|Declare)DocumentEnvironment )
        \s* \{ (?P<name>[^{}]+) \} \s* (?: \[[^\]]{0,200}\] \s* ){0,2} (?=\{)""",
    re.VERBOSE,
)
_VERBATIM_START = re.compile(
    r"""\\(?: VerbatimEnvironment | [BL]?[Vv]erbatim | alltt | lstlisting | tcblisting
            | (?:tcb)?verbatimwrite ) (?![A-Za-z@])""",
    re.VERBOSE,
)
_MAX_DEFINITION_LENGTH = 2000
_CONDITIONAL = re.compile(
    r"""\\let \s* \\[A-Za-z@]+ \s* =? \s* \\[A-Za-z@]+ | \\newif \s* \\[A-Za-z@]+
    | \\(?P<word> iffalse | else | fi | if(?!f\b)[A-Za-z@]*+(?![ \t]*\{) ) (?![A-Za-z@])
    | \\.""",
    re.VERBOSE,
)
_NOT_TYPESET = re.compile(
    r"""\\begin\{tikzpicture\} (?: (?!\\begin\{tikzpicture\}) [\s\S] )*? \\end\{tikzpicture\}
    | (?: \\end\{document\} (?![ \t]*\})
        | (?<![^\r\n]) \\endinput\b (?![^\r\n]*\\fi\b) ) [\s\S]*""",
    re.VERBOSE,
)


def scan_latex(
    text: str, verbatim_environments: Set[str], is_comment: Callable[[int], bool] = lambda _: True
) -> list[Region]:
    """Return the regions of `text`. `is_comment` tells whether the `%` at an offset starts one."""
    regions = list(_find_comments_and_literals(text, verbatim_environments, is_comment))
    visible = mask_regions(text, regions)
    regions += _find_false_branches(visible)
    visible = mask_regions(text, regions)
    return regions + [Region(*match.span(), "inactive") for match in _NOT_TYPESET.finditer(visible)]


def find_verbatim_declarations(masked_text: str) -> set[str]:
    """Return the names of the verbatim environments that `masked_text` declares."""
    names = [
        match["name"] or match["minted_name"] or f"{match['language']}code"
        for match in _VERBATIM_DECLARATION.finditer(masked_text)
    ]
    definitions = _ENVIRONMENT_DEFINITION.finditer(masked_text)
    names += (match["name"] for match in definitions if _is_verbatim_definition(match))
    return {name.strip().removesuffix("*") for name in names}


def _is_verbatim_definition(definition: re.Match[str]) -> bool:
    """Return whether the begin code of the environment in `definition` starts verbatim text."""
    code = definition.string[definition.end() : definition.end() + _MAX_DEFINITION_LENGTH]
    if definition["has_signature"]:
        code = code[find_group_end(code, 0) :].lstrip()
    return _VERBATIM_START.search(code, 0, find_group_end(code, 0)) is not None


def _find_comments_and_literals(
    text: str, verbatim_environments: Set[str], is_comment: Callable[[int], bool]
) -> Iterator[Region]:
    """Scan from left to right, as TeX does: whichever construct opens first hides the others."""
    position, pattern = 0, _TOKEN
    while match := pattern.search(text, position):
        start, position = match.span()
        if match["comment"] and is_comment(start):
            line = _REST_OF_LINE.match(text, position)
            assert line is not None
            position = line.end()
            yield Region(start, position, "comment", line[0])
        elif match["stem"] in verbatim_environments:
            closer = re.compile(rf"\\end[ \t]*\{{{re.escape(match['environment'])}\}}")
            end = closer.search(text, position)
            position = end.end() if end else len(text)
            yield Region(start, position, "literal" if end else "unclosed")
        elif match["inline"]:
            yield Region(start, position, "literal")
        elif match["short"]:
            # A short span is skipped but not masked, since its delimiter may be a formula's `|`.
            delimiter = re.escape(match["short"])
            span = rf"|{delimiter}[^\r\n]*?{delimiter}"
            pattern = re.compile(_TOKEN.pattern + span, re.VERBOSE)


def _find_false_branches(text: str) -> Iterator[Region]:
    """Find each `\\iffalse` up to its own `\\else` or `\\fi`, past nested conditionals."""
    start = depth = 0
    for match in _CONDITIONAL.finditer(text) if r"\iffalse" in text else ():
        word = match["word"]
        if not depth:
            start, depth = match.start(), int(word == "iffalse")
        elif word == "fi" or (word == "else" and depth == 1):
            depth -= 1
            if not depth:
                yield Region(start, match.end(), "inactive")
        elif word and word != "else":
            depth += 1
