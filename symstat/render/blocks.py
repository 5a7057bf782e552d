"""Grouping of steps into template blocks: sentences followed by a display."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field

from symstat.derivation.messages import Message
from symstat.derivation.steps import Step
from symstat.render.layout import Line, build_lines
from symstat.render.media import Medium, count_columns


@dataclass
class Block:
    heading: str = ""
    sentences: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    boxed: bool = False
    table: list[list[str]] = field(default_factory=list)  # the first row holds the headers
    label: str = ""  # of a boxed result, in the user's notes

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def words(self) -> str:
        """Return `text`, wrapped to lines."""
        return wrap_text(self.text)

    @property
    def formula(self) -> str:
        """Return the display as one formula, without its box."""
        if not self.lines:
            return ""
        if self.lines[1:]:
            name = self.environment + "ed"
            return f"\\begin{{{name}}}\n{self.aligned}\n\\end{{{name}}}"
        (line,) = self.lines
        return f"{line.left} {line.right}".strip() + (rf" \qquad {line.note}" if line.note else "")

    @property
    def array(self) -> str:
        """Return `formula` as an array, since Word has matrices but no alignment."""
        if not self.lines[1:] or self.is_list:
            return self.formula
        lead = "\\text{\u200b}"  # a cell may not be empty, nor start with a sign
        rows = (f"{lead} {x.left} & {lead} {x.right} & {lead} {x.note}" for x in self.lines)
        return "\\begin{array}{rll}\n" + " \\\\\n".join(rows) + "\n\\end{array}"

    @property
    def environment(self) -> str:
        return "gather" if self.is_list else "align"

    @property
    def is_list(self) -> bool:
        return all(line.is_list for line in self.lines)

    @property
    def rows(self) -> list[list[str]]:
        """Return the cells of each line of the environment."""
        if self.is_list:
            return [[rf"{x.right} \qquad {x.note}" if x.note else x.right] for x in self.lines]
        return [[x.left, x.right, *(["", x.note] if x.note else [])] for x in self.lines]

    @property
    def aligned(self) -> str:
        """Return the body of the environment."""

        def format_row(left: str, right: str | None = None, _: str = "", note: str = "") -> str:
            suffix = f" && {note}" if note else ""
            return left if right is None else f"{left or ' '} &{right}{suffix}"

        return " \\\\\n".join(format_row(*cells) for cells in self.rows)

    @property
    def padded(self) -> list[str]:
        """Return `lines`, aligned with spaces."""
        left = max((count_columns(line.left) for line in self.lines), default=0)
        right = max((count_columns(line.right) for line in self.lines), default=0)
        return [
            " " * (left - count_columns(line.left))
            + f"{line.left} {line.right}"[line.is_list :]
            + (" " * (right - count_columns(line.right) + 4) + line.note if line.note else "")
            for line in self.lines
        ]

    @property
    def padded_table(self) -> list[str]:
        widths = [max(map(count_columns, cells)) for cells in zip(*self.table, strict=True)]
        return [
            "".join(
                " " * (4 + w - count_columns(cell)) + cell
                for cell, w in zip(row, widths, strict=True)
            )
            for row in self.table
        ]


def wrap_text(text: str) -> str:
    return textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False)


def build_blocks(steps: Iterable[Step], medium: Medium) -> list[Block]:
    blocks = [Block()]
    for step in steps:
        if step.heading:
            blocks.append(Block(medium.format_prose(step.heading)))
        blocks[-1].sentences.append(medium.format_prose(step.text))
        if step.rows:
            blocks[-1].lines, blocks[-1].boxed = build_lines(step, medium), step.boxed
            blocks.append(Block())
        if step.table:
            cells = (step.table.headers, *([(cell,) for cell in row] for row in step.table.rows))
            blocks[-1].table = [list(map(medium.format_prose, row)) for row in cells]
            blocks.append(Block())
        if step.trailing_text:
            blocks[-1].sentences.append(medium.format_prose(step.trailing_text))
        if step.check == "unverified":
            blocks[-1].sentences.append(medium.format_prose(Message("document.unverified_step")))
    return [block for block in blocks if block.sentences]
