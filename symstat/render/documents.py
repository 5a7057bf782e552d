"""One or more derivations as a document, in any format."""

import math
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from symstat.derivation.messages import Message, Prose, join_sentences, to_prose
from symstat.derivation.results import Derivation
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Step
from symstat.errors import OutputError
from symstat.render import export, media
from symstat.render.blocks import Block, build_blocks
from symstat.render.detail import select_problem_steps, select_steps
from symstat.render.media import Medium, apply_style, to_mathml
from symstat.render.messages import get_catalogue
from symstat.render.notation import apply_notation
from symstat.render.pdflatex import compile_latex
from symstat.render.plots import Plot, build_plot
from symstat.render.resources import Resources
from symstat.render.slides import Frame, build_frames
from symstat.render.substitutions import LatexRewriter
from symstat.render.templates import render_template
from symstat.render.text import UserMath, parse_paragraphs, parse_user_text, to_latex_math
from symstat.render.worksheet import insert_gaps
from symstat.storage.formats import SLIDES_PDF
from symstat.storage.settings import Style

# Each template with its medium. Word, and PDF without TeX, are converted from Markdown.
TEMPLATES = {
    "text": ("terminal.txt.j2", media.TERMINAL),
    "tex": ("handout.tex.j2", media.PAGE),
    "fragment": ("fragment.tex.j2", media.COLUMN),
    "beamer": ("slides.tex.j2", media.SLIDE),
    "markdown": ("handout.md.j2", media.SCREEN),
    "markdown-fragment": ("fragment.md.j2", media.SCREEN),
    "quarto-fragment": ("fragment.md.j2", media.SCREEN),
    "word": ("handout.md.j2", media.WORD),
    "typst": ("handout.md.j2", media.TYPST),
    "html": ("handout.html.j2", media.WEB),
}


@dataclass(frozen=True)
class Part:
    """A derivation with its style and author-supplied text."""

    derivation: Derivation
    style: Style
    title: str | None = None
    introduction: str = ""
    input_description: Prose = ()  # input values and options, for the problem statement
    label: str = ""


@dataclass(frozen=True)
class Document:
    """The parts to render. If `title` is empty, the single part's title is used."""

    parts: Sequence[Part]
    style: Style
    title: str = ""
    subtitle: str = ""
    introduction: str = ""


class Picture(NamedTuple):
    plot: Plot
    variable: str
    quantity: str
    caption: str
    description: str  # alternative text
    svg: str = ""
    address: str = ""  # of the SVG, for Markdown


@dataclass
class Section:
    """The template context of a `Part`. All text is already in the target markup."""

    title: str
    has_own_title: bool
    introduction: list[str]
    blocks: list[Block]
    frames: list[Frame]
    label: str
    pictures: list[Picture] = field(default_factory=list)
    verification: str = ""


def render_bytes(document: Document, format: str) -> bytes:
    """Return the file's content. `format` is in `FORMATS` or `TEMPLATES`, or is `SLIDES_PDF`."""
    style = document.style
    if format not in ("pdf", "docx", SLIDES_PDF):
        return render_text(document, format).encode()
    if format != "docx" and export.has_tex():
        source = render_text(document, "beamer" if format == SLIDES_PDF else "tex")
        return compile_latex(source, Resources.from_style(style))
    _require_converter(format)
    markdown = render_text(document, "word" if format == "docx" else "typst")
    if format == "docx":
        return export.convert_to_word(markdown, style.paper, Resources.from_style(style))
    page = render_template("page.typ.j2", style, style=style)
    return export.convert_to_pdf(markdown, page, Resources.from_style(style))


def _require_converter(format: str) -> None:
    """Raise `OutputError` if `format` cannot be made without TeX on this installation."""
    if format == SLIDES_PDF:
        hint = "Install TeX Live or MiKTeX, or write a .tex file and compile it elsewhere."
        raise OutputError("Slides as a PDF need pdflatex on the PATH.", hint=hint)
    if export.has_extra():
        return
    if format == "docx":
        hint = f"To get it, {export.INSTALL_HINT}"
        raise OutputError("A Word file needs the export extra.", hint=hint)
    message = "A PDF needs pdflatex on the PATH, or else the export extra."
    raise OutputError(message, hint=f"Install TeX Live or MiKTeX, or {export.INSTALL_HINT}")


def render_text(document: Document, format: str) -> str:
    (template, plain), style = TEMPLATES[format], document.style
    rewriter = LatexRewriter(style)
    medium = apply_style(plain, style, rewriter)
    is_sheet = bool(document.title)
    sections = [
        _build_section(part, number if is_sheet else 0, format)
        for number, part in enumerate(document.parts, 1)
    ]
    title = (
        _parse_validated_text(document.title, style)
        if is_sheet
        else _get_title(document.parts[0], style)
    )
    if (style if is_sheet else document.parts[0].style).key:
        title = (Message("document.key_title", title=title),)
    text = render_template(
        template,
        style,
        format=format,
        style=style,
        preamble=rewriter.preamble,
        is_sheet=is_sheet,
        title=medium.format_prose(title),
        plain_title="".join(map(str, get_catalogue().format_text(title))),
        subtitle=medium.format_prose(_parse_validated_text(document.subtitle, style)),
        introduction=_format_introduction(document.introduction, style, medium),
        sections=sections,
        has_pictures=any(section.pictures for section in sections),
    )
    return (text.replace("\xa0", " ") if format == "text" else text).rstrip() + "\n"


def _get_title(part: Part, style: Style) -> Prose:
    return (
        _parse_validated_text(part.title, style) if part.title else to_prose(part.derivation.title)
    )


def _validate_math(prose: Prose, style: Style) -> Prose:
    """Return `prose`, or raise `OutputError` if a `UserMath` part is invalid LaTeX."""
    for part in prose:
        if isinstance(part, UserMath):
            if re.search(r"(?<!\\)%", part):
                raise OutputError(f"Cannot typeset {part}: % starts a comment.", hint=r"Write \%.")
            to_mathml(LatexRewriter(style).to_portable(to_latex_math(part)))
    return prose


def _parse_validated_text(text: str, style: Style) -> Prose:
    return _validate_math(parse_user_text(text, style.math), style)


def _format_introduction(text: str, style: Style, medium: Medium) -> list[str]:
    return [
        medium.format_prose(_validate_math(prose, style))
        for prose in parse_paragraphs(text, style.math)
    ]


def _build_section(part: Part, number: int, format: str) -> Section:
    style, derivation = part.style, apply_notation(part.derivation, part.style)
    medium = apply_style(TEMPLATES[format][1], style, LatexRewriter(style))
    steps = _select_part_steps(derivation, part, bool(number))
    part_title = _get_title(part, style)
    numbered_title = Message("document.problem_title", number=number, title=part_title)
    title = medium.format_prose(numbered_title if number else part_title)
    blocks = build_blocks(steps, medium)
    for index, box in enumerate((block for block in blocks if block.boxed and part.label), 1):
        box.label = f"{part.label}-{index}" if index > 1 else part.label
    first_title = (
        title
        if number
        else medium.format_prose(Message("sections.heading", kind=SectionKind.MODEL))
    )
    frames = build_frames(steps, medium, first_title) if format == "beamer" else []
    introduction = _format_introduction(part.introduction, style, medium)
    section = Section(title, bool(number or part.title), introduction, blocks, frames, part.label)
    if style.plots and not style.has_key and format != "text":
        section.pictures = list(_build_pictures(derivation, medium, style))
    if style.verification and not style.has_key:
        section.verification = medium.format_prose(_describe_verification(derivation.steps))
    return section


def _select_part_steps(derivation: Derivation, part: Part, is_sheet: bool) -> Sequence[Step]:
    style = part.style
    is_question = style.questions and not style.worksheet
    if is_question and not style.key:
        return [
            *select_problem_steps(derivation),
            *([Step(part.input_description)] if part.input_description else []),
        ]
    steps = list(select_steps(derivation, style.detail))
    if style.worksheet or (style.key and not is_question and not is_sheet):
        steps = list(insert_gaps(steps, is_key=style.key))
    if part.input_description:
        end = next((index for index, step in enumerate(steps) if step.heading), len(steps))
        steps.insert(end, Step(part.input_description))
    return steps


def _describe_verification(steps: Sequence[Step]) -> Message:
    checks = [step.check for step in steps]
    if "numeric" not in checks:
        return Message("document.checked_none")
    if count := checks.count("unverified"):
        return Message("document.checked_some", count=count)
    if set(checks) == {"numeric"}:
        return Message("document.checked_all")
    return Message("document.checked_or_cited")


def _build_pictures(derivation: Derivation, medium: Medium, style: Style) -> Iterator[Picture]:
    plain = replace(apply_style(media.TERMINAL, style, LatexRewriter(style)), wrap_math=str)
    for figure in derivation.figures.computed:
        if (plot := build_plot(figure)) is None:
            continue
        texts = ((figure.variable,), figure.quantity, figure.caption)
        variable, quantity, caption = map(plain.format_prose, texts)
        span = figure.x_values[-1] - figure.x_values[0]
        first, last = plot.across[0].text, plot.across[-1].text
        axis = Message(
            "document.axis_description", variable=figure.variable, first=first, last=last
        )
        sentences = [figure.caption, axis]
        for curve in figure.curves if figure.maximum is None else ():
            points = [
                (y, x) for x, y in zip(figure.x_values, curve.y_values, strict=True) if y >= 0
            ]
            if points and max(points)[0] > 1.001 * min(points)[0]:
                peak_x = round(max(points)[1], 1 - math.floor(math.log10(span)))
                name, position = Message("document.curve", kind=curve.label), f"{peak_x + 0:.6g}"
                sentences.append(
                    Message("document.peak_description", curve=name, position=position)
                )
        description = plain.format_prose(join_sentences(*sentences))
        text_picture = Picture(plot, variable, quantity, caption, description)
        svg = (
            ""
            if medium.can_nest_math
            else render_template("plot.svg.j2", style, picture=text_picture)
        )
        address = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
        escaped_description = "" if medium.can_nest_math else medium.escape_text(description)
        variable, quantity, caption = map(medium.format_prose, texts)
        yield Picture(plot, variable, quantity, caption, escaped_description, svg, address)
