"""Word, and PDF without TeX: pictures in templates, and the user's text."""

import io
import json
import re
import zipfile
from base64 import b64encode
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from rendering import build_sheet, extract_pdf_text, run_pandoc

import symstat
from symstat.render.documents import render_bytes

MARKUP_LIKE_TEXTS = [
    *("---", "***", "___", "===", "- - -", "-", "+", "1.", "1)", "a.", "(i) first", "#. item"),
    *("...", "a -- b --- c", "::: note", ": term", "Table: one", "+---+---+", "| a | b |"),
    *("title: x", "% author", "> quote", "```", "~~~", "[^1]: note", "![a](b.png)", "(@) example"),
    *("= Heading", "/ term: text", "// comment", "/* a */", "#set page(width: 1cm)", "<label>"),
    *("@reference", "$x$", "\\", "&amp;", "<!-- a -->", "http://a.b/c_d", "x ,, y", "-5", "-?"),
    *("[1] first", "{.class}", "2027. A year", "a~b^c^"),
]


def write_picture_template(url):
    Path("templates/handout.md.j2").write_text(
        f'![]({url})\n\n<% include "symstat/handout.md.j2" %>\n![]({url})\n'
    )


@pytest.mark.parametrize(
    ("url", "svg_count"),
    [
        ("logo.png", 1),
        ("templates/logo.png", 1),
        ("<<< style.template >>/logo.png>", 1),
        ("data:image/png;base64,DATA", 1),
        ("logo.svg", 3),
    ],
)
def test_a_template_holds_a_picture(url, svg_count, course, poisson, without_tex):
    data = b64encode(Path("templates/logo.png").read_bytes()).decode()
    write_picture_template(url.replace("DATA", data).replace("<<<", '<< "<" >><<'))
    with zipfile.ZipFile(io.BytesIO(poisson.document("docx", plots=True))) as archive:
        text = archive.read("word/document.xml").decode()
    assert (text.count("<a:blip "), text.count("<asvg:svgBlip")) == (3, svg_count)
    descriptions = re.findall(r'<pic:cNvPr descr="([^"]*)"', text)
    assert [description[:18] for description in descriptions] == ["", "The log-likelihood", ""]
    if url != "logo.svg":
        assert re.search(rb"/Subtype ?/Image", poisson.document("pdf"))


def test_the_page_template_holds_a_picture(course, poisson, without_tex):
    Path("templates/page.typ.j2").write_text('#set page(header: image("logo.png", height: 1cm))\n')
    assert re.search(rb"/Subtype ?/Image", poisson.document("pdf"))


@pytest.mark.parametrize("format", ["docx", "pdf"])
@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("../private.png", "outside the project"),
        ("link.png", "outside the project"),
        ("%2E%2E/private.png", "outside the project"),
        ("missing.png", "missing.png was not found"),
        ("data:image/png;base64", "malformed"),
    ],
)
def test_a_picture_outside_is_refused(url, message, format, course, poisson, without_tex):
    write_picture_template(url)
    with pytest.raises(symstat.SymstatError, match=message):
        poisson.document(format)


@pytest.mark.parametrize("format", ["docx", "pdf"])
def test_an_svg_cannot_embed_a_file_outside(format, course, poisson, without_tex):
    Path("templates/logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
        f'<image href="{course.parent}/private.png" width="9" height="9"/></svg>',
        encoding="utf-8",
    )
    write_picture_template("logo.svg")
    with pytest.raises(symstat.OutputError, match="Typst could not"):
        poisson.document(format)


@pytest.mark.parametrize(
    "code",
    [
        '#read("{root}/private.tex")',
        '#read("../../../../..{root}/private.tex")',
        '#image("link.png")',
    ],
)
def test_typst_code_cannot_read_outside(code, course, poisson, without_tex):
    Path("templates/page.typ.j2").write_text(code.format(root=course.parent), encoding="utf-8")
    with pytest.raises(symstat.SymstatError, match=r"Typst could not|outside the project"):
        poisson.document("pdf")


@pytest.fixture
def markup_sheet(poisson):
    document = build_sheet([poisson.derivation], detail="result", plots=False)
    return replace(document, introduction="\n\n".join(MARKUP_LIKE_TEXTS))


@pytest.mark.parametrize("format", ["markdown", "docx"])
def test_text_like_markup_stays_text_for_pandoc(format, markup_sheet):
    tree = json.loads(
        run_pandoc(render_bytes(markup_sheet, format), "-f", format, "-t", "json").stdout
    )
    blocks = tree["blocks"][1 : 1 + len(MARKUP_LIKE_TEXTS)]
    assert {block["t"] for block in blocks} == {"Para"}
    texts = ["".join(inline.get("c", " ") for inline in block["c"]) for block in blocks]
    assert texts == MARKUP_LIKE_TEXTS


def test_text_like_markup_stays_text_in_commonmark(markup_sheet):
    html = MarkdownIt().render(render_bytes(markup_sheet, "markdown").decode())
    paragraphs = re.findall("<p>([^<]*)</p>", html)[: len(MARKUP_LIKE_TEXTS)]
    assert list(map(unescape, paragraphs)) == MARKUP_LIKE_TEXTS


@pytest.mark.parametrize("engine_fixture", ["pdflatex", "without_tex"])
def test_text_like_markup_stays_text_in_a_pdf(engine_fixture, markup_sheet, request):
    request.getfixturevalue(engine_fixture)
    # The suffix keeps pdftotext from taking a final hyphen for a word break.
    texts = [f"{text} z" for text in MARKUP_LIKE_TEXTS]
    document = replace(markup_sheet, introduction="\n\n".join([*texts, "---", "-", "1."]))
    pdf_text = extract_pdf_text(render_bytes(document, "pdf")).replace(" ", "").replace("…", "...")
    assert [text for text in texts if text.replace(" ", "") not in pdf_text] == []
