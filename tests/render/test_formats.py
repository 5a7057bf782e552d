"""A sample of derivations in every format, each judged by that format's own reader."""

import io
import json
import os
import re
import shlex
import subprocess
import zipfile
from dataclasses import replace
from html import unescape
from pathlib import Path

import click
import nbclient
import nbformat
import pytest
from rendering import (
    FORMATS,
    STYLES,
    build_sheet,
    find_format_errors,
    find_latex_errors,
    run_pandoc,
)

import symstat
from symstat.course.options import build_request, create_problem_parameters
from symstat.render.documents import render_bytes, render_text
from symstat.tasks.registry import TASKS

BETA = "X_i ~ Bernoulli(theta); theta ~ Beta(r, s)", {"x": [1, 0, 1]}, {"r": 2, "s": 3}
AWKWARD = r"50% & $5_a <b> #1 {x} ~^ \input{a} *b* [c](d) `e` año θ ≤ 1"


@pytest.fixture(scope="module")
def examples():
    """The example in each task's help, so that a new task is tested as it is added."""
    found = []
    for task in TASKS:
        command = click.Command(
            None, params=[*create_problem_parameters(task), click.Option(["-o"])]
        )
        given = command.make_context(None, shlex.split(task.example)).params
        found.append(build_request(given, task).run_task().derivation)
    return found


@pytest.fixture(scope="module")
def beta():
    return symstat.posterior(*BETA)


@pytest.mark.parametrize("format", FORMATS)
def test_every_task_in_every_format(format, examples, beta, pdflatex):
    styles = ["full"] if format in ("beamer", "docx", "typst") else STYLES
    documents = [build_sheet([*examples, beta.derivation], **STYLES[style]) for style in styles]
    together = replace(documents[0], parts=[part for d in documents for part in d.parts])
    assert find_format_errors(together, format) == []


def test_no_worksheet_shows_a_boxed_answer(examples):
    text = render_text(build_sheet(examples, worksheet=True), "text")
    boxes = [box for box in text.split("\n\n") if "▶" in box]
    assert len(boxes) > len(TASKS) / 2
    assert [box for box in boxes if "____" not in box] == []


def test_slides_reveal_a_chain_line_by_line(beta, pdflatex):
    source = beta.document("beamer").decode()
    frame = next(f for f in source.split(r"\begin{frame}") if "{Likelihood}" in f)
    overlays = [int(n) for n in re.findall(r"\\uncover<(\d+)->", frame)]
    assert (overlays == sorted(overlays), set(overlays)) == (True, {1, 2, 3})


def test_a_frame_with_too_much_on_it_is_scaled(beta, pdflatex):
    document = replace(
        build_sheet([beta.derivation], detail="result"), introduction="Words. " * 900
    )
    assert find_latex_errors(render_text(document, "beamer")) == []


def test_a_frame_that_ends_on_a_table_fits(pdflatex):
    model = "X_i ~ Bernoulli(p); p ~ Discrete({1/4: 1/4, 1/2: 1/2, 3/4: 1/4})"
    slides = symstat.posterior(model, {"x": [1, 0, 0, 0]}).document("beamer").decode()
    assert find_latex_errors(slides) == []


def test_word_has_native_equations_and_vector_pictures(beta):
    with zipfile.ZipFile(io.BytesIO(beta.document("docx"))) as archive:
        text, names = archive.read("word/document.xml").decode(), archive.namelist()
    assert text.count("<m:oMathPara>") >= 10
    assert ("svgBlip" in text, sum(name.endswith(".svg") for name in names)) == (True, 1)


def pdf_text(content):
    return subprocess.run(
        ["pdftotext", "-", "-"], input=content, capture_output=True
    ).stdout.decode()


def test_pdf_without_tex(beta, pdflatex, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        content = beta.document("pdf", title=AWKWARD, paper="letter")
    assert b"/MediaBox[0 0 612 792]" in content.replace(b" [", b"[")
    assert "conjugate" in pdf_text(content)
    assert r"50% & $5_a <b> #1 {x} ~^ \input{a} *b* [c](d) `e`" in " ".join(
        pdf_text(content).split()
    )


def test_the_users_words_stay_words(beta, pdflatex):
    def titled(format):
        return beta.document(format, title=AWKWARD, detail="result", plots=False)

    assert unescape(re.search("<h1>([^<]*)</h1>", titled("html").decode())[1]) == AWKWARD
    as_read = run_pandoc(titled("markdown"), "-f", "markdown", "-t", "plain", "--wrap=none").stdout
    assert as_read.decode().startswith(AWKWARD)
    assert re.match(
        r"50% & \$5_a <b> #1 \{x\} ~\^ \\input\{a\} \*b\* \[c\]\(d\) `e` año θ ≤ 1",
        " ".join(pdf_text(titled("pdf")).split()),
    )


def test_mathematics_in_a_title_is_asked_for(beta):
    title = r"For \$5: $\theta^2$"
    assert r"For \$5: $\theta^2$" in beta.document("tex", title=title, math=True).decode()
    assert "<msup><mi>θ</mi>" in beta.document("html", title=title, math=True).decode()
    with pytest.raises(symstat.OutputError, match="Cannot typeset"):
        beta.document("tex", title=r"$\input{secrets}$", math=True)
    with pytest.raises(symstat.OutputError, match="cannot set the character '统'"):
        beta.document("tex", title="统计")


MEASURE = """<script>
const all = query => [...document.querySelectorAll(query)], box = e => e.getBoundingClientRect();
document.title = JSON.stringify({
  loaded: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  cut: all(".display").filter(e => e.scrollWidth > e.clientWidth + 1).length,
  stacked: all("mfrac").every(e => box(e.children[0]).bottom <= box(e.children[1]).top + 1),
  fractions: all("mfrac").length,
  headings: all("h3").map(e => e.textContent),
  pictures: all("svg[role=img]").map(e => [box(e).width, e.querySelector("title").textContent]),
});
</script>"""


def test_html_in_a_browser(chromium, examples, beta, tmp_path):
    page = render_bytes(build_sheet([beta.derivation, *examples]), "html").decode()
    assert not re.search(r"<script|<link|src=|url\(", page)
    (tmp_path / "a.html").write_text(page + MEASURE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom window-size=1000,800"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run(
        [*command, (tmp_path / "a.html").as_uri()], capture_output=True, timeout=90
    )
    seen = json.loads(unescape(re.search("<title>(.*?)</title>", dom.stdout.decode())[1]))
    assert [seen[key] for key in ("loaded", "overflow", "cut", "stacked")] == [0, 0, 0, True]
    assert seen["fractions"] > 20
    assert seen["headings"][:3] == ["Prior", "Likelihood", "Posterior"]
    width, description = seen["pictures"][0]
    assert (width > 400, "The posterior is highest near 0.5." in description) == (True, True)


def test_a_notebook_shows_a_derivation_typeset(tmp_path):
    cell = nbformat.v4.new_code_cell(f"import symstat\nsymstat.posterior(*{BETA!r})")
    notebook = nbformat.v4.new_notebook(cells=[cell])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120, kernel_name="python3")
    (shown,) = (output.data for output in notebook.cells[0].outputs if "data" in output)
    assert (
        r"\boxed{\theta \mid x \sim \operatorname{Beta}(r + k, s + n - k).}"
        in shown["text/markdown"]
    )
    assert "](data:image/svg+xml;base64," in shown["text/markdown"]
    assert "θ | x ~ Beta(r + k, s + n − k)" in shown["text/plain"]


def test_a_template_overrides_one_part_and_cannot_run_code(beta, folder):
    Path("own").mkdir()
    Path("own/preamble.tex.j2").write_text('<% include "symstat/preamble.tex.j2" %>\n% STAT 201\n')
    source = beta.document("tex", template="own").decode()
    assert ("% STAT 201" in source, "lmodern" in source) == (True, True)
    for text, words in (("<< title.__class__.__mro__ >>", "unsafe"), ("\n<% if %>", "line 2")):
        Path("own/steps.tex.j2").write_text(text)
        with pytest.raises(symstat.OutputError, match=words):
            beta.document("tex", template="own")
