"""Which comments are directives, which are only text, and which are mistakes."""

from pathlib import Path

import pytest

from symstat.documents.directives import find_directives
from symstat.documents.reader import read_document_files
from symstat.errors import SettingsError
from symstat.tasks.registry import TASK_NAMES

DIRECTIVE = 'symstat: mle "X_i ~ Poisson(r)"'


def find_directive_lines(name, text):
    """Write `text`, with a directive for each @@, and return the lines of those found."""
    comment = f"% {DIRECTIVE}" if name.endswith(".tex") else f"<!-- {DIRECTIVE} -->"
    Path(name).write_bytes(text.replace("@@", comment).encode())
    file = read_document_files(Path(name)).files[0]
    return [directive.line for directive in find_directives(file, TASK_NAMES)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "1. ```r\n   x\n   ```\n\n@@", [5]),
        ("a.md", "> ```\n> x\n> ```\n\n@@", [5]),
        ("a.md", "> ```\n> never closed\n\n@@", [4]),
        ("a.md", "- ```\n  never closed\n\n@@", [4]),
        ("a.md", "> - ~~~\n>   x\n>   ~~~\n@@", [4]),
        ("a.md", "(a) ```\n    x\n    ```\n\n    @@", [5]),
        ("a.md", "- a\n  - b\n\n    @@", [4]),
        ("a.md", "> Note\n>\n> @@", [3]),
        ("a.md", "A stray ` tick\n@@\nand ` another", [2]),
        ("a.md", "It costs $$ and\n@@\n$$x$$", [2]),
        ("a.md", "Type `<pre>` or `<!--`.\n\n@@\n\nThen `</pre>`.", [3]),
        ("a.md", "Type `\\begin{verbatim}`.\n\n@@\n\nThen `\\end{verbatim}`.", [3]),
        ("a.md", "<details>\n```\na\n\nb\n```\n</details>\n\n@@", [9]),
        ("a.md", "<!--\n```\n-->\n@@", [4]),
        ("a.md", "<div>\n@@\n</div>", [2]),
        ("a.md", "\ufeff@@", [1]),
        ("a.qmd", "::: {.callout-note}\n@@\n:::", [2]),
        ("a.Rmd", "```{r}\nx <- '```'\n```\n@@", [4]),
        ("a.md", "1. ```\n   @@\n   ```", []),
        ("a.md", "- a\n\n  ~~~html\n  @@\n  ~~~", []),
        ("a.md", "Text\n\n    @@", []),
        ("a.md", "Text\n\n\t@@", []),
        ("a.md", "> ```\n> @@\n> ```", []),
        ("a.md", "<pre>\n\n@@\n\n</pre>\n@@", [6]),
        ("a.md", "<div><PRE class='x'><code>\n@@\n</code></PRE></div>", []),
        ("a.md", "<textarea>\n@@\n</textarea>\n<script>\n@@\n</script>", []),
        ("a.md", "Write `@@` for that.", []),
        ("a.md", "```\n```not a closer\n@@\n```", []),
        ("a.qmd", "---\nabstract: |\n  @@\n---\n@@", [5]),
        ("a.tex", "\\verb|\\begin{verbatim}|\n@@\n\\verb|\\end{verbatim}|", [2]),
        ("a.tex", "\\lstinline[language=TeX]!\\begin{minted}!\n@@", [2]),
        ("a.tex", "\\mintinline{tex}{\\begin{Verbatim}}\n@@", [2]),
        ("a.tex", "\\MakeShortVerb{\\|}\n|\\begin{verbatim}|\n@@\n|\\end{verbatim}|", [3]),
        ("a.tex", "\\\\% \\begin{verbatim}\n@@", [2]),
        ("a.tex", "\\begin{verbatim}\n50% \\end{verbatim}\n@@", [3]),
        (
            "a.tex",
            "\\newenvironment{a}{\\begin{center}}{\\end{center}}\n\\begin{a}\n@@\n\\end{a}",
            [3],
        ),
        ("a.tex", "\\newenvironment{a}{}{}\\let\\v\\verbatim\\begin{a}\n@@\n\\end{a}", [2]),
        ("a.md", "Start with \\begin{verbatim}.\n\n@@", [3]),
        ("a.tex", "\\iffalse\n@@\n\\fi", [2]),
        ("a.tex", "%@@\n% @@\n  @@", [3]),
        ("a.tex", "x % symstat: a tool that I like", []),
        ("a.tex", "5\\% \\begin{verbatim}\n@@\n\\end{verbatim}", []),
        ("a.tex", "\\verb|%| \\begin{verbatim}\n@@\n\\end{verbatim}", []),
        ("a.tex", "\\begin{BVerbatim}\n@@\n\\end{BVerbatim}", []),
        ("a.tex", "\\begin{tcblisting}{listing only}\n@@\n\\end{tcblisting}", []),
        ("a.tex", "\\begin{filecontents*}[force]{b.tex}\n@@\n\\end{filecontents*}", []),
        ("a.tex", "\\begin {Verbatim*}\n\\end{Verbatim}\n@@\n\\end{Verbatim*}", []),
    ],
)
def test_a_directive_is_found_only_outside_code(name, text, expected, line_end, folder):
    assert find_directive_lines(name, text.replace("\n", line_end)) == expected


@pytest.mark.parametrize("declaring_file", ["a.tex", "setup.tex", "course.sty", "main.tex"])
@pytest.mark.parametrize(
    "declaration",
    [
        r"\DefineVerbatimEnvironment{texcode}{Verbatim}{frame=single}",
        r"\lstnewenvironment{texcode}[1][]{}{}",
        r"\newtcblisting[auto counter]{texcode}{}",
        r"\NewTCBListing{texcode}{O{}}{}",
        r"\newminted{tex}{}",
        r"\NewDocumentEnvironment{texcode}{O{}} {\Verbatim[#1]}{\endVerbatim}",
        r"\newminted[texcode]{latex}{}",
        r"\newenvironment{texcode}{\small\verbatim}{\endverbatim}",
        r"\newenvironment{texcode}{\VerbatimEnvironment\begin{minted}{r}}{\end{minted}}",
    ],
)
def test_a_declared_verbatim_environment_hides_a_directive(declaration, declaring_file, folder):
    texts = {
        "a.tex": "\\input{setup}\\usepackage{course}\n\\begin{texcode}\n@@\n\\end{texcode}\n@@",
        "setup.tex": "",
        "course.sty": "",
        "main.tex": r"\documentclass{book}\input{a}",
    }
    texts[declaring_file] = declaration + texts[declaring_file]
    for name, text in texts.items():
        Path(name).write_text(text)
    assert find_directive_lines("a.tex", texts["a.tex"]) == [5]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tex", "\nText @@", "own line"),
        ("a.tex", '\n% symstat mle "X_i ~ Poisson(r)"', "own line"),
        ("a.tex", f"\n<!-- {DIRECTIVE} -->", "in the form %"),
        ("a.tex", "\\begin{verbatim}\n@@", "opens on line 1"),
        ("a.md", f"\n% {DIRECTIVE}", "in the form <!--"),
        ("a.md", "\nText @@", "own line"),
        ("a.md", "\n@@ Text", "own line"),
        ("a.md", "\n# @@", "own line"),
        ("a.md", f"\n<!-- {DIRECTIVE}\n  --detail brief -->", "own line"),
        ("a.md", f"\n<!--\n{DIRECTIVE}\n-->", "own line"),
        ("a.md", f"\n<!-- {DIRECTIVE}", "own line"),
        ("a.md", "```r\n@@", "code block that opens on line 1"),
        ("a.md", "<!-- to do\n@@", "comment that opens on line 1"),
    ],
)
def test_a_directive_that_cannot_be_filled_is_an_error(name, text, message, folder):
    with pytest.raises(SettingsError, match=f"(?s){name}:2: .*{message}"):
        find_directive_lines(name, text)
