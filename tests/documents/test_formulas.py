"""Which text of a document is a formula."""

import json
import time
from contextlib import suppress
from pathlib import Path

import pytest

from symstat.documents.files import DocumentText
from symstat.documents.formulas import Segment
from symstat.documents.reader import read_document
from symstat.errors import ParseError


def find_formulas(name, text):
    """Return the formulas of the file `name`, or of untyped text if `name` is None."""
    if name:
        Path(name).write_bytes(text.encode())
    content = DocumentText.from_path(Path(name)) if name else DocumentText.from_string("", text)
    document = read_document(content)
    segments = (p for p in document.parts if isinstance(p, Segment) and p.kind != "plain")
    return ["".join(document.source.text[p.start : p.end].split()) for p in segments]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "From $5 to $10, and $a = b$.", ["a=b"]),
        ("a.md", "US$ 5 or 6$ each, so $a = b$.", ["a=b"]),
        ("a.md", "$20,000 and $30,000: $2 np = b$", ["2np=b"]),
        ("a.md", r"A \$ sign, a $ sign and $(a) = b$", ["(a)=b"]),
        ("a.md", "Padded: $ a = b $, and $c = d$.", ["a=b", "c=d"]),
        ("a.md", "`df$x` and ``a ` $b$`` but $a = b$", ["a=b"]),
        ("a.md", "The % of cases is $a = b$.", ["a=b"]),
        ("a.md", "$$\na % note\n= b\n$$", ["a=b"]),
        ("a.md", "> $$\n> a = b\n> + c\n> $$", ["a=b+c"]),
        ("a.md", "$$\na\n> b\n$$", ["a>b"]),
        ("a.md", "$$\na = b\n\n    + c\n$$", ["a=b+c"]),
        ("a.md", "Stray $$ here.\n\nThen we have\n\n$$a = b$$", ["a=b"]),
        ("a.md", "Code:\n\n    $c = d$\n\n$a = b$", ["a=b"]),
        ("a.md", "**1.** Expand:\n\n    $$a = b$$", ["a=b"]),
        ("a.md", "## Solution\n    $$\n    a % note\n\n    = b\n    $$", ["a=b"]),
        ("a.Rmd", "Q1\n\n\t$$a = b$$\n\tdf$x + df$y\n\tSo $$c = d$$.", ["a=b", "c=d"]),
        ("a.md", "<div>\n\n    \\[ a = b \\]\n\n</div>", ["a=b"]),
        ("a.md", "Text\n\n    \\begin{align} a = b \\end{align}", ["a=b"]),
        ("a.md", "> Text\n>\n>     $$\n>     a = b\n>     $$", ["a=b"]),
        ("a.md", "Code:\n\n    echo $$; kill $$\n\n$a = b$", ["a=b"]),
        ("a.md", "```{note}\n$$a = b$$\n```\n```{code-cell}\n$$c = d$$\n```", ["a=b"]),
        ("a.md", "1. Item\n\n    $a = b$", ["a=b"]),
        ("a.md", "a. Part\n\n    $a = b$\n\n(ii) Part\n\n     $c = d$", ["a=b", "c=d"]),
        ("a.md", "Text[^1]\n\n[^1]: Note\n\n    $a = b$", ["a=b"]),
        ("a.md", "Term\n\n:   Meaning\n\n    $a = b$", ["a=b"]),
        ("a.md", '!!! note "Title"\n\n    $a = b$', ["a=b"]),
        ("a.md", "- ```\n  $c = d$\n  ```\n\n$a = b$", ["a=b"]),
        ("a.md", "- ```math\n  a = b\n  ```", ["a=b"]),
        ("a.md", "So $`a = b`$ holds.", ["a=b"]),
        ("a.md", r"$\def\z{b}$ Let $a = \z$. $$c = d$$", ["a=b", "c=d"]),
        ("a.md", "<pre>$c = d$</pre> <!-- $c = d$ --> $a = b$", ["a=b"]),
        ("a.qmd", "---\ntitle: $c = d$\n---\n$$\na = b\n$$ {#eq-a}\n\n$e = f$", ["a=b", "e=f"]),
        ("a.tex", "``One'' $a = b$ and `two' $ c = d $1 ``three''", ["a=b", "c=d"]),
        ("a.tex", "$a = b$$c = d$", ["a=b", "c=d"]),
        ("a.tex", "$a\n% note\n= b$", ["a=b"]),
        ("a.tex", r"\verb|$| \url{a%20b} $a = b$", ["a=b"]),
        ("a.tex", r"\iffalse \ifx ab $c = d$ \fi $c = d$ \else $a = b$ \fi", ["a=b"]),
        ("a.tex", r"\let\ifdraft\iffalse $a = b$ \ifdraft\fi", ["a=b"]),
        ("a.tex", "\\begin{BVerbatim}\n$c = d$\n\\end{BVerbatim} $a = b$", ["a=b"]),
        ("a.tex", r"\def\be{\begin{equation}}\def\ee{\end{equation}}\be a = b \ee", ["a=b"]),
        (None, "\n    Indented text:\n\n    $a = b$\n", ["a=b"]),
        ("a.tex", r"\def\y{b}\providecommand\y{c}\providecommand\z{a}$\z = \y$", ["a=b"]),
        (None, "A $95$% interval has $a = b$.", ["95", "a=b"]),
        (None, "``One'' $a = b$ and ``two''", ["a=b"]),
    ],
)
def test_formulas_are_found(name, text, expected, line_end, folder):
    assert find_formulas(name, text.replace("\n", line_end)) == expected


@pytest.mark.parametrize("opener", ["$$", "```", "<!--", "\\[", "<pre>", "\\iffalse", "$x"])
def test_each_notebook_cell_is_read_alone(opener, folder):
    sources = [r"$\def\z{b}$" + f"\n\n{opener}", "$$a = \\z$$", "``` \n```\n\\] --> </pre> \\fi"]
    cells = [{"cell_type": "markdown", "source": source} for source in sources]
    assert find_formulas("a.ipynb", json.dumps({"cells": cells})) == ["a=b"]


@pytest.mark.parametrize("name", ["a.md", "a.tex"])
@pytest.mark.parametrize(
    "unit",
    ["$ ", "\\[", "<!-- ", "<pre>", "` ``", "> ", "\\verb|", "\\verb{", "% symstat: mle\n", " "],
)
def test_repeated_openers_take_linear_time(name, unit, folder):
    start = time.process_time()
    with suppress(ParseError):
        find_formulas(name, "x " + unit * 50_000)
    assert time.process_time() - start < 15
