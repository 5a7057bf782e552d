"""Rewriting TeX's idioms in the subset of LaTeX that the MathML and pandoc converters share."""

import re

from symstat.documents.declarations import read_arguments
from symstat.documents.macros import find_group_end

_MATH_FONTS = {
    "rm": "mathrm",
    "sf": "mathsf",
    "bf": "mathbf",
    "it": "mathit",
    "tt": "mathtt",
    "cal": "mathcal",
    "sl": "mathit",
    "sc": "mathrm",
    "mit": "mathit",
}
_TEXT_FONTS = {
    **dict.fromkeys(("text", "mbox", "hbox", "textnormal", "textup", "textmd", "textsc"), "text"),
    **dict.fromkeys(("rm", "sc", "normalfont", "rmfamily", "upshape", "scshape"), "text"),
    **dict.fromkeys(("textit", "textsl", "emph", "it", "sl", "em", "itshape"), "textit"),
    **dict.fromkeys(("textbf", "bf", "bfseries"), "textbf"),
    **dict.fromkeys(("textsf", "sf", "sffamily"), "textsf"),
    **dict.fromkeys(("texttt", "tt", "ttfamily"), "texttt"),
    "textrm": "textrm",
}
_SYNONYMS = {
    **dict.fromkeys(("mathbbm", "mathds", "mathbbmss", "Bbb"), r"\mathbb"),
    **dict.fromkeys(("pmb", "mathbold"), r"\boldsymbol"),
    **dict.fromkeys(("nicefrac", "sfrac"), r"\frac"),
    "mleft": r"\left",
    "mright": r"\right",
    "mathnormal": r"\mathit",
    "thinspace": r"\,",
    "negthinspace": r"\!",
    "operator@font": r"\rm",
    "null": "",
    "/": "",
    **dict.fromkeys(("ensuremath", "xspace", "protect", "relax", "smash", "mathinner"), ""),
    **dict.fromkeys(("tiny", "scriptsize", "footnotesize", "small", "normalsize"), ""),
}
_COMMAND = re.compile(r"\\([A-Za-z]+)\s*|\\.|\{", re.DOTALL)
_MODE_TEST = re.compile(r"\\ifmmode\b(.*?)(?:\\else\b.*?)?\\fi\b", re.DOTALL)
_KERN = re.compile(
    r"\\(?:m?kern|[mh]skip)\s*(?P<sign>-?)\s*(?P<length>[\d.]+)\s*(?:mu|em|ex|pt)\s*"
)
# Only a negative space, which overlaps two glyphs, is rewritten. The converters read the others.
_HORIZONTAL_SPACE = re.compile(r"\\[hm]space\*?\s*\{\s*(-\s*[\d.]+\s*(?:mu|em|ex|pt))\s*\}")
_LIMITS = re.compile(r"\s*\\(?:no|display)?limits(?![A-Za-z])")
_OPERATOR_NAME = re.compile(r"\{*(?:\\(?:mathrm|text|textrm)\{)(?P<name>(?:[A-Za-z]|\\,)+)\}+")
# Before blackboard fonts, a double-struck letter was set as an I that overlaps it.
_DOUBLE_STRUCK = re.compile(r"\\(?:mathrm|text)\{I(?:\\!\s*)+([A-Z])\}")


def normalise_latex(formula: str) -> str:
    """Return `formula` without font switches, boxes, kerns and package-specific synonyms."""
    formula = _MODE_TEST.sub(r" \1 ", formula)
    formula = _HORIZONTAL_SPACE.sub(r"\\kern \1 ", formula)
    formula = _KERN.sub(_replace_kern, formula)
    formula = re.sub(r"\\([A-Za-z@]+|.)", _replace_synonym, formula)
    try:
        return _DOUBLE_STRUCK.sub(r"\\mathbb{\1}", _rewrite_math(formula)).strip()
    except RecursionError:  # the converter reports a formula that is nested so deeply
        return formula


def _replace_kern(kern: re.Match[str]) -> str:
    if not kern["length"].strip("0."):
        return " "
    return r"\!" if kern["sign"] else r"\,"


def _replace_synonym(command: re.Match[str]) -> str:
    return _SYNONYMS.get(command[1], command[0]) or " "


def _rewrite_math(text: str) -> str:
    """Rewrite the content of one group in math mode."""
    pieces, position = list[str](), 0
    while match := _COMMAND.search(text, position):
        pieces.append(text[position : match.start()])
        name, position = match[1], match.end()
        if name in _MATH_FONTS:  # a switch applies to the rest of its group
            content = _rewrite_math(text[position:]).strip()
            return "".join(pieces) + rf"\{_MATH_FONTS[name]}{{{content}}}"
        if match[0] == "{":
            content, position = _read_group(text, match.start())
            pieces.append(f"{{{_rewrite_math(content)}}}")
        elif name in _TEXT_FONTS and text.startswith("{", position):
            content, position = _read_group(text, position)
            pieces.append(_rewrite_text(content, _TEXT_FONTS[name]))
        elif name in ("mathop", "operatorname") and text.startswith("{", position):
            content, position = _read_group(text, position)
            pieces.append(_rewrite_operator(_rewrite_math(content).strip(), name))
            position = limits.end() if (limits := _LIMITS.match(text, position)) else position
        elif name == "mathchoice":  # its first argument is for display style
            choices, position = read_arguments(text, position, 4)
            pieces.append(f"{{{_rewrite_math(choices[0])}}}")
        elif name == "textcolor":
            (colour, content), position = read_arguments(text, position, 2)
            pieces.append(rf"{{\color{{{colour}}}{{{_rewrite_math(content)}}}}}")
        else:
            pieces.append(match[0])
    return "".join(pieces) + text[position:]


def _read_group(text: str, start: int) -> tuple[str, int]:
    """Return the content of the group that opens at `start`, and the offset after it."""
    end = find_group_end(text, start)
    return text[start + 1 : end].removesuffix("}"), end


def _rewrite_operator(content: str, command: str) -> str:
    """`\\operatorname` takes only letters, so a name in another font needs `\\mathop`."""
    if match := _OPERATOR_NAME.fullmatch(content):
        return rf"\operatorname{{{match['name']}}}"
    has_font = re.search(r"\\[A-Za-z]", content)
    return rf"\{'mathop' if has_font else command}{{{content}}}"


def _rewrite_text(content: str, font: str) -> str:
    """Rewrite a box's content as text in one `font`, with any `$...$` outside it."""
    stripped = content.strip()
    if stripped.startswith("{") and find_group_end(stripped, 0) == len(stripped):
        return _rewrite_text(stripped[1:-1], font)
    if stripped.startswith(r"\boldmath"):
        bold_content = stripped.removeprefix(r"\boldmath").lstrip()
        return rf"\boldsymbol{{{_rewrite_text(bold_content, font)}}}"
    if (command := _COMMAND.match(stripped)) and command[1] in _TEXT_FONTS:
        return _rewrite_text(stripped[command.end() :], _TEXT_FONTS[command[1]])
    parts = re.split(r"(?<!\\)\$", content)
    return "".join(
        f"{{{_rewrite_math(part)}}}" if index % 2 else rf"\{font}{{{part}}}"
        for index, part in enumerate(parts)
        if part or len(parts) == 1
    )
