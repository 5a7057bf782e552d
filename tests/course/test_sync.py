import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from rendering import find_latex_errors

import symstat
from symstat.cli import main
from symstat.course.directive_options import DirectiveOptions

FILES = Path(__file__).parent / "files"
POISSON = 'symstat: mle "X_i ~ Poisson(lambda)" --detail result'
BEFORE, AFTER = "\\documentclass{article} % año  \n\t\n", "The end, with no newline"


def run(*arguments):
    return CliRunner().invoke(main, ["sync", *map(str, arguments)], catch_exceptions=False)


def notes(text, name="notes.tex"):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def states(*arguments, **options):
    return [outcome.state for outcome in symstat.sync(*arguments, **options)]


@pytest.mark.parametrize(
    ("encoding", "mark", "end"),
    [
        ("utf-8", "", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("cp1252", "", "\r"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
    ],
)
def test_every_byte_outside_a_block_is_kept(encoding, mark, end, folder):
    head, tail = (
        t.replace("\n", end).encode(encoding) for t in (f"{mark}{BEFORE}% {POISSON}\n", AFTER)
    )
    (path := folder / "notes.tex").write_bytes(head + tail)
    assert states(path) == ["written"]
    content = path.read_bytes()
    assert (content.startswith(head), content.endswith(tail)) == (True, True)
    block = content[len(head) : -len(tail)].decode(encoding)
    assert r"\boxed{\hat{\lambda} = \frac{1}{n}" in block
    assert not set(block.replace(end, "")) & set("\r\n")
    assert (states(path), path.read_bytes()) == (["current"], content)


def test_stale_blocks_are_found_and_keep_their_labels(folder):
    Path("x.csv").write_text("x\n1\n2\n")
    path = notes(f"% {POISSON} --data x.csv\n% {POISSON}")
    assert (
        run(path, "--check").exit_code,
        run(path).exit_code,
        run(path, "--check").exit_code,
    ) == (1, 0, 0)
    Path("x.csv").write_text("x\n1\n4\n")
    assert states(path, check=True) == ["stale", "current"]
    Path("symstat.toml").write_text('estimate = "star"')
    assert states(path) == ["written", "written"]
    notes(f"% {POISSON}\n" + path.read_text().replace("Poisson(lambda)", "Geometric(p)", 1))
    assert [o.label for o in symstat.sync(path)] == ["mle-poisson3", "mle-poisson", "mle-poisson2"]
    assert "about" not in path.read_text() and "0.4" in path.read_text()


def test_a_block_edited_by_hand_needs_force(folder):
    path = notes(f"% {POISSON}\n")
    symstat.sync(path)
    edited = path.read_text().replace("We want", "We wish").replace("--detail result", "")
    notes(edited)
    refused = run(path)
    assert (refused.exit_code, "notes.tex:1" in refused.stderr, path.read_text()) == (
        1,
        True,
        edited,
    )
    assert (run(path, "--force").exit_code, "We wish" in path.read_text()) == (0, False)


def test_a_title_is_never_a_directive(folder):
    path = notes(f"% {POISSON} --title 'symstat: a tour'\n")
    assert (states(path), states(path)) == (["written"], ["current"])


def test_indenting_a_block_is_not_editing_it(folder):
    path = notes(f"% {POISSON}\n")
    symstat.sync(path)
    notes("".join(f"  {line} \n" for line in path.read_text().splitlines()))
    assert states(path) == ["current"]


@pytest.mark.parametrize(
    ("directive", "words"),
    [
        (f"{POISSON} -o other.tex", "No such option"),
        (f"{POISSON} --template .", "No such option"),
        (f"{POISSON} --preamble notes.tex", "No such option"),
        (f"{POISSON}; touch other.tex", "result;"),
        ("symstat: build sheet.toml", "no task 'build'"),
        ('symstat: mle "X_i ~ Poison(r)"', "Did you mean Poisson?"),
        ('symstat: mle "X_i ~ Poisson(r)', "not closed"),
        (f"{POISSON} --label 'a}}b'", "A label"),
        (f"{POISSON}\n% symstat-begin\nMy own words.\n% {POISSON}\n% symstat-end", "no end"),
    ],
)
def test_a_directive_can_only_derive(directive, words, folder):
    path = notes(text := f"% {POISSON}\n% {directive}\n")
    result = run(path, "--force")
    assert (result.exit_code, words in result.stderr, "notes.tex:" in result.stderr) == (
        2,
        True,
        True,
    )
    assert (path.read_text(), os.listdir()) == (text, ["notes.tex"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.tex",
            f"\\begin{{verbatim}}\n% {POISSON}\n\\end{{verbatim}}\n%% {POISSON}\n% {POISSON}\n",
        ),
        ("a.md", f"````\n```\n<!-- {POISSON} -->\n````\n<!-- {POISSON} -->\n"),
    ],
)
def test_a_directive_that_is_only_shown_is_left(name, text, folder):
    assert [outcome.line for outcome in symstat.sync(notes(text, name))] == [5]


def test_latex_notes_compile_with_their_labels(folder, pdflatex):
    directive = r"symstat: mle “X_i \sim \mathcal{N}(\mu, 1)” --data x=1,2 --label mean"
    start = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
    symstat.sync(path := notes(f"{start}% {directive}\nSee \\eqref{{eq:mean}}.\\end{{document}}\n"))
    assert (find_latex_errors(path.read_text()), r"\label{eq:mean}" in path.read_text()) == (
        [],
        True,
    )


@pytest.mark.parametrize(
    ("name", "anchor"), [("a.qmd", "$$ {#eq-mle-poisson}"), ("a.md", '<a id="mle-poisson">')]
)
def test_markdown_notes(name, anchor, folder):
    symstat.sync(path := notes(f"# Week 1\n\n<!-- {POISSON} -->\n\nMore.\n", name))
    assert anchor in path.read_text()
    assert path.read_text().endswith("\n\n<!-- symstat-end -->\n\nMore.\n")


def test_notes_saved_meanwhile_are_not_overwritten(folder, monkeypatch):
    path = notes(f"% {POISSON}\n")
    monkeypatch.setattr(DirectiveOptions, "render_body", lambda *_: notes("Newer.").name)
    with pytest.raises(symstat.OutputError, match="saved while"):
        symstat.sync(path)
    assert path.read_text() == "Newer."


def test_current_notes_import_no_algebra(folder):
    symstat.sync(notes(f"% {POISSON}\n"))
    script = "import sys, symstat; symstat.sync('notes.tex'); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["notes.tex", "notes.qmd"])
def test_notes_of_the_first_release_still_open(name, folder):
    """The files are as that release wrote them, and are never to be rewritten."""
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    ((_, label, state),) = symstat.sync(name)
    assert (label, state != "edited") == ("mle-bernoulli", True)
    assert r"t \ln \theta" in Path(name).read_text(encoding="utf-8")
