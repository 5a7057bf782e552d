"""The steps of a derivation: sentences, displays and tables, with the evidence for each claim."""

from collections.abc import Iterator
from dataclasses import dataclass

from symstat.derivation.messages import Formula, Prose, Text, find_formulas
from symstat.derivation.sections import SectionKind
from symstat.syntax.tree import Node
from symstat.verify.claims import Claim
from symstat.verify.evidence import Check, Evidence, find_weakest_check


@dataclass(frozen=True)
class Row:
    """One line of a display."""

    formula: Formula
    reason: Text = ()  # a `Rule`; on a worksheet, the gap's number and its hint
    is_continuation: bool = (
        False  # its left side is the right side of the row above, and is not shown
    )
    side_formulas: tuple[Formula, ...] = ()  # on the same line: a range, or a second formula
    gap_number: int = 0  # its number on a worksheet and in the key


@dataclass(frozen=True)
class Table:
    """A table of numbers, whose `claims` state what they are."""

    headers: tuple[Text, ...]
    rows: tuple[tuple[Node, ...], ...]
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class Step:
    """A sentence, the display that it leads to, and any sentences that follow from it."""

    text: Prose
    rows: tuple[Row, ...] = ()
    punctuation: str = "."  # the punctuation that ends the display
    trailing_text: Prose = ()
    heading: Prose = ()  # only on the first step of a section
    section: SectionKind = SectionKind.MODEL
    boxed: bool = False
    summary: Prose = ()  # replaces `text` where a boxed step is shown without its argument
    is_caveat: bool = False  # it qualifies the result, so the argument is never omitted
    evidence: tuple[Evidence, ...] = ()
    table: Table | None = None  # in place of a display

    @property
    def check(self) -> Check:
        return find_weakest_check(self.evidence)

    def iterate_formulas(self) -> Iterator[Formula]:
        """Yield the formulas of the sentences and of the display, in reading order."""
        return find_formulas(
            (self.text, [(r.formula, r.side_formulas) for r in self.rows], self.trailing_text)
        )

    def list_claims(self) -> list[Claim]:
        displayed = [formula for formula in self.iterate_formulas() if isinstance(formula, Claim)]
        return displayed + list(self.table.claims if self.table else ())
