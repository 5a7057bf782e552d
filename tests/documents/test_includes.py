"""Which files a document includes, and to which project it belongs."""

from pathlib import Path

import pytest

from symstat.documents.reader import read_document_files

MAIN = r"\documentclass{book}\begin{document}"


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def list_files(document):
    return [
        file.content.path.resolve().relative_to(Path.cwd()).as_posix() for file in document.files
    ]


# Each file is included in the order listed, except those whose text is "decoy".
@pytest.mark.parametrize(
    "files",
    [
        {"m.tex": r"\include{c/a}", "c/a.tex": r"\input{b}", "b.tex": "", "c/b.tex": "decoy"},
        {
            "m.tex": r'\input a \input{ b.tex }\input{"c d"}',
            "a.tex": "",
            "b.tex": "",
            "c d.tex": "",
        },
        {"m.tex": r"\input{a.1}\input{t.pgf}", "a.1.tex": "", "t.pgf": "", "a.1": "decoy"},
        {"m.tex": r"\subfile{c/a}", "c/a.tex": r"\input{b}", "c/b.tex": "", "b.tex": "decoy"},
        {"m.tex": r"\import{c/}{a}", "c/a.tex": r"\subimport{d/}{b}", "c/d/b.tex": ""},
        {"m.tex": r"\def\d{c}\input{\d/a}", "c/a.tex": ""},
        {"m.tex": r"\newcommand{\week}[1]{\input{w#1}}\week{2}\week1", "w2.tex": "", "w1.tex": ""},
        {"m.tex": r"\makeatletter\def\input@path{{c/}{d/}}\input{a}", "d/a.tex": ""},
        {"m.tex": r"\InputIfFileExists{x}{}{}\IfFileExists{y.tex}{\input{y}}{}"},
        {"m.tex": r"\input{a}\input{./a.tex}\includegraphics{b}", "a.tex": "", "b.tex": "decoy"},
        {"m.tex": "% \\input{a}\n\\verb|\\input{a}|\\iffalse\\input{a}\\fi", "a.tex": "decoy"},
        {"m.tex": r"\end{document}\input{a}", "a.tex": "decoy"},
        {"m.tex": r"\subfile{a}\input{b}", "a.tex": r"\end{document}", "b.tex": ""},
        {"m.qmd": "{{< include c/_a.qmd >}}", "c/_a.qmd": "{{<include _b.md>}}", "_b.md": ""},
        {"c/m.qmd": '{{< include "/_a b.qmd" >}}', "_a b.qmd": "", "_quarto.yml": "decoy"},
        {"m.qmd": "```\n{{< include a.qmd >}}\n```\n{{{< include a.qmd >}}}", "a.qmd": "decoy"},
        {"m.qmd": r"Use \input{a} or `\input{b}`.", "a.tex": "", "b.tex": "decoy"},
        {"m.Rmd": "```{r, child=c('a.Rmd', 'b.Rmd')}\n```", "a.Rmd": "", "b.Rmd": ""},
        {"m.Rmd": "```{r}\n#| child: a.Rmd\n```\n```{r}\nchild = 1\n```", "a.Rmd": ""},
    ],
)
def test_includes_are_followed(files, folder):
    write_files(files)
    document = read_document_files(Path(next(iter(files))))
    assert list_files(document) == [name for name, text in files.items() if text != "decoy"]
    assert document.problems == ()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (r"\input{../secret}", "outside"),
        (r"\input{link}", "outside"),
        (r"\import{../}{secret}", "outside"),
        (r"\def\up{..}\include{\up/secret}", "outside"),
        (r"\InputIfFileExists{../secret}{}{}", "outside"),
        (r"\input{../absent}", "outside"),
        (r"\input{absent}", "unreadable"),
        (r"\input{\unknown}", "unreadable"),
        ("\\input{a%s}" % ("a" * 300), "unreadable"),
        (r"\input{binary}", "unreadable"),
        (r"\input{m}", "circular"),
    ],
)
def test_an_include_that_is_not_followed_is_reported(text, kind, folder):
    write_files({"course/m.tex": f"\n{text}", "secret.tex": "", "course/binary.tex": "\0" * 9})
    Path("course/link.tex").symlink_to("../secret.tex")
    document = read_document_files(Path("course/m.tex"))
    (problem,) = document.problems
    assert (list_files(document), problem.kind, problem.line) == (["course/m.tex"], kind, 2)
    assert ("symstat.toml" in problem.message) == (kind == "outside")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "book/c"),
        ({"book/m.tex": MAIN + r"\input{c/a}"}, "book"),
        ({"book/m.tex": MAIN + r"\subfile{c/a}"}, "book"),
        ({"book/m.tex": MAIN + r"\input{p}", "book/p.tex": r"\input{c/a.tex}"}, "book"),
        ({"m.tex": MAIN + r"\import{book/c/}{a}"}, "."),
        ({"book/m.tex": MAIN + r"\input{c/other}"}, "book/c"),
        ({"book/m.tex": MAIN + r"% \input{c/a}"}, "book/c"),
        ({"book/m.tex": r"\input{c/a}"}, "book/c"),
        ({"book/m.tex": MAIN + r"\input{c/a}", "book/c/symstat.toml": ""}, "book/c"),
        ({"book/m.tex": MAIN + r"\input{c/a}", "symstat.toml": ""}, "."),
    ],
)
def test_the_project_directory_of_a_chapter(files, expected, folder):
    write_files({"book/c/a.tex": "", **files})
    assert read_document_files(Path("book/c/a.tex")).project_directory == Path(expected).resolve()


def test_the_includes_of_a_chapter_start_from_its_main_file(folder):
    write_files({"m.tex": MAIN + r"\input{c/a}", "c/a.tex": r"\input{d/b}", "d/b.tex": ""})
    assert list_files(read_document_files(Path("c/a.tex"))) == ["c/a.tex", "d/b.tex"]
