"""A user's template receives plain values."""

import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
from rendering import build_sheet

import symstat
from symstat.render import template_context
from symstat.render.documents import TEMPLATES, Section, render_text

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "expression",
    [
        'style.template.joinpath("made.txt").write_text("hi")',
        '(style.template / "made.txt").touch()',
        'style.preamble.with_name("link.tex").read_text()',
        'style.but({"preamble": "made.txt"}).preamble.touch()',
        "style.of(style.template)",
        "style.project_directory",
        "sections[0].pictures[0].plot.peak[0].tofile('made.txt')",
        "sections[0].pictures[0].plot.traces[0].runs[0][0][1].dump('made.txt')",
        "mathml.__globals__",
        '"{0.__class__.__mro__}".format(style)',
    ],
)
def test_a_template_reaches_no_live_object(expression, course, poisson):
    Path("templates/handout.html.j2").write_text(f"<< {expression} >>")
    with pytest.raises(symstat.OutputError, match="A template in"):
        poisson.document("html", plots=True)
    assert list(course.rglob("made.txt")) == []


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("style.paper | upper", "A4"),
        ("style.has_key", "False"),
        ("style.names.items() | list", "[]"),
        ("style.template.endswith('/templates')", "True"),
        ("title.split()[0]", "Maximum"),
        ("sections[0]['blocks'] | selectattr('boxed') | list | length", "1"),
        ("sections[0].blocks[0].lines[0].is_list is boolean", "True"),
    ],
)
def test_a_template_reads_plain_values(expression, expected, course, poisson):
    Path("templates/terminal.txt.j2").write_text(f"<< {expression} >>")
    assert poisson.document("text").decode().strip() == expected


@pytest.mark.parametrize("format", TEMPLATES)
def test_copies_of_the_built_in_templates_give_the_same_document(format, folder, poisson):
    shutil.copytree(REPOSITORY / "templates", "copies")
    table = symstat.posterior("X_i ~ Bernoulli(p); p ~ Discrete({1/4: 1/2, 1/2: 1/2})", {"x": [1]})
    derivations = [poisson.derivation, table.derivation]
    expected = render_text(build_sheet(derivations), format)
    assert render_text(build_sheet(derivations, template="copies"), format) == expected


def test_a_misnamed_template_is_an_error(course, poisson):
    Path("templates/handout.tex").touch()
    with pytest.raises(symstat.OutputError, match=r"Did you mean handout\.tex\.j2"):
        poisson.document("tex")


def test_every_attribute_is_documented():
    manual = (REPOSITORY / "docs/handouts.md").read_text(encoding="utf-8")
    attributes = template_context._ATTRIBUTES_BY_CLASS
    assert set(attributes["Section"]) == {field.name for field in fields(Section)}
    names = {name for names in attributes.values() for name in names}
    assert names - set(re.findall(r"`(\w+)`", manual)) == set()
