"""Course-specific LaTeX substitutions: `\\ln`, and the user's macros."""

import re
from collections.abc import Mapping
from functools import cached_property

from symstat.errors import SettingsError
from symstat.render.resources import Resources
from symstat.storage.files import read_text
from symstat.storage.settings import Style
lazy from symstat.documents.expansion import expand_macros
lazy from symstat.documents.macros import Macro
lazy from symstat.render.portable import normalise_latex
lazy from symstat.render.preamble import mark_includes, read_macros

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_TRANSPOSES = {"top": r"\top", "t": r"\mathsf{T}", "prime": r"\prime"}


def build_substitutions(style: Style) -> dict[str, str]:
    """Return the map from default LaTeX commands to their replacements in `style`."""
    chosen = {r"\log": f"\\{style.log}", r"\top": _TRANSPOSES[style.transpose]}
    return {old: new for old, new in chosen.items() if old != new} | dict(style.macros)


class LatexRewriter:
    def __init__(self, style: Style) -> None:
        self._style = style
        self.preamble = read_text(style.preamble).strip() if style.preamble else ""
        self._table: Mapping[tuple[str, ...], str] = {
            tuple(_TOKEN.findall(old)): new for old, new in build_substitutions(style).items()
        }
        for old in style.macros:
            if "\\" not in old:
                hint = r"Write, say, '\operatorname{E}' = '\E'. To rename a statistic, use names."
                raise SettingsError(f"In macros, '{old}' is not LaTeX to respell.", hint=hint)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Match the table's keys and all other commands, so no key matches inside a command."""

        def build_pattern(tokens: tuple[str, ...]) -> str:
            token_patterns = (
                re.escape(t) + ("(?![A-Za-z])" if t[1:].isalpha() else "") for t in tokens
            )
            return r"\s*".join(token_patterns)

        keys = sorted(self._table, key=len, reverse=True)
        return re.compile("|".join([*map(build_pattern, keys), r"\\[A-Za-z]+|\\."]))

    def apply_substitutions(self, formula: str) -> str:
        """Apply the substitutions to `formula`, for a document that includes the preamble."""

        def replace_command(match: re.Match[str]) -> str:
            new = self._table.get(tuple(_TOKEN.findall(match[0])), match[0])
            needs_space = new[-1].isalpha() and formula[match.end() : match.end() + 1].isalpha()
            return f"{new} " if needs_space else new

        return self._pattern.sub(replace_command, formula) if self._table else formula

    def to_portable(self, formula: str) -> str:
        """Apply the substitutions to `formula` and expand macros, for use without a preamble."""
        if not (self.preamble or self._style.macros):
            return self.apply_substitutions(formula)
        source = mark_includes(self.apply_substitutions(formula))
        return normalise_latex(expand_macros("The preamble", source, self._macros))

    @cached_property
    def _macros(self) -> Mapping[str, Macro]:
        return read_macros(self.preamble, Resources.from_style(self._style))
