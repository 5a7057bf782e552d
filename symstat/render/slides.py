"""Slide layout: one frame per paragraph where it fits, with one overlay per line."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from symstat.derivation.messages import Prose
from symstat.derivation.steps import Step
from symstat.render.blocks import Block, build_blocks
from symstat.render.detail import split_paragraphs
from symstat.render.media import Medium
from symstat.render.metrics import estimate_height

# In ems, for 11 pt type on a 16:9 slide.
FRAME_HEIGHT, LINE_HEIGHT, DISPLAY_MARGIN, TEXT_WIDTH = 22.0, 1.25, 1.0, 35.0


@dataclass
class Frame:
    title: str
    is_continued: bool = False
    blocks: list[tuple[int, Block]] = field(default_factory=list)  # each with its first overlay
    height: float = 0.0

    def add_blocks(self, blocks: Sequence[Block], size: float) -> None:
        for block in blocks:
            start, last = self.blocks[-1] if self.blocks else (0, Block())
            overlays = 1 if last.boxed else max(1, len(last.lines))
            self.blocks.append((start + overlays, block))
        self.height += size


def build_frames(steps: Sequence[Step], medium: Medium, first_title: str) -> list[Frame]:
    frames: list[Frame] = []
    for paragraph in split_paragraphs(steps):
        frames.append(Frame(medium.format_prose(paragraph[0].heading) or first_title))
        for blocks, size in (piece for step in paragraph for piece in _split_step(step, medium)):
            if frames[-1].blocks and frames[-1].height + size > FRAME_HEIGHT:
                frames.append(Frame(frames[-1].title, is_continued=True))
            frames[-1].add_blocks(blocks, size)
    return frames


def _split_step(step: Step, medium: Medium) -> Iterator[tuple[list[Block], float]]:
    """Yield the blocks of `step` with their height, split by line if they exceed a frame."""

    def measure_text_height(prose: Prose) -> float:
        return LINE_HEIGHT * math.ceil(medium.measure_prose(prose) / TEXT_WIDTH)

    first, *rest = build_blocks([replace(step, heading=())], medium)
    sizes = [estimate_height(line.left + line.right) for line in first.lines]
    header_height = (
        measure_text_height(step.text)
        + LINE_HEIGHT * len(first.table)
        + (DISPLAY_MARGIN if sizes or first.table else 0)
    )
    header_height += DISPLAY_MARGIN if first.boxed else 0
    if header_height + sum(sizes) + measure_text_height(step.trailing_text) <= FRAME_HEIGHT:
        yield [first, *rest], header_height + sum(sizes) + measure_text_height(step.trailing_text)
        return
    part, used_height = replace(first, lines=[]), header_height
    for line, size in zip(first.lines, sizes, strict=True):
        if part.lines and used_height + size > FRAME_HEIGHT:
            yield [part], FRAME_HEIGHT
            part, used_height = Block(boxed=first.boxed), DISPLAY_MARGIN
        part.lines.append(line)
        used_height += size
    yield [part], used_height
    if rest:
        yield rest, measure_text_height(step.trailing_text)
