"""pdflatex finds the project's files, resolves references, and reaches nothing outside."""

import re
from pathlib import Path

import pytest
from rendering import extract_pdf_text

import symstat
from symstat.render import pdflatex as pdflatex_module

pytestmark = pytest.mark.usefixtures("pdflatex")


def write_handout_template(body, preamble=""):
    Path("templates/handout.tex.j2").write_text(
        "\\documentclass{article}\\usepackage{graphicx,verbatim}\n"
        f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    )


@pytest.mark.parametrize(
    "code",
    [
        r"\input{ROOT/private.tex}",
        r"\input ../../private ",
        r"\input{link}",
        r"\csname @@input\endcsname ROOT/private.tex ",
        r"\verbatiminput{ROOT/private.tex}",
        r"\newread\f\openin\f=ROOT/private.tex \read\f to\x \x",
        r"\newread\f\openin\f=ROOT/private.tex \read\f to\x \errmessage{\x}",
        r"\pdffiledump length 12 {ROOT/private.tex}",
        r"\pdfmdfivesum file {link.tex}",
        r"\immediate\pdfobj stream file {ROOT/private.tex}",
        r"\includegraphics{ROOT/private.png}",
        r"\includegraphics{link.png}",
        r"\pdfmapfile{+ROOT/private.tex}",
        r"\input{link}\immediate\openout5=\jobname.fls \immediate\closeout5",
        r"\input{link}\immediate\openout5=.symstat.fls \immediate\closeout5",
        r"\input{link}\immediate\openout5=./.symstat.fls \immediate\closeout5",
        r"\IfFileExists{flag.aux}{\input{link}}{\immediate\openout5=flag.aux \immediate\write5{a}}",
    ],
)
def test_a_file_outside_the_project_is_not_read_into_a_pdf(code, course, poisson):
    write_handout_template("Text " + code.replace("ROOT", "../.."))
    with pytest.raises(symstat.SettingsError, match="outside the project directory") as caught:
        poisson.document("pdf")
    assert "CONFIDENTIAL" not in str(caught.value)


@pytest.mark.parametrize(
    "settings",
    [
        "[macros]\n'\\lambda' = '\\input{PATH}'\n'\\hat' = '\\mbox{\\input{PATH}}\\hat'",
        "preamble = 'title.tex'\nmath = true",
    ],
)
def test_a_macro_cannot_input_an_absolute_path(settings, course, tmp_path, poisson):
    (tmp_path / "private.tex").write_text("CONFIDENTIAL")
    path = (tmp_path / "private.tex").as_posix()
    Path("title.tex").write_text(rf"\AtBeginDocument{{\input{{{path}}}}}")
    Path("symstat.toml").write_text(settings.replace("PATH", path))
    with pytest.raises(symstat.SettingsError, match="outside the project directory"):
        poisson.document("pdf")


def test_a_line_break_in_a_file_name_does_not_hide_a_link(course, poisson):
    Path("tex/a\nb").symlink_to("../../private.tex")
    write_handout_template(r"Text \immediate\pdfobj stream file {a^^Jb}")
    with pytest.raises(symstat.OutputError, match="line break"):
        poisson.document("pdf")


@pytest.mark.parametrize("name", ["{root}/made.tex", "../../made.tex", "./made.tex"])
def test_latex_writes_nothing_outside_its_build_directory(name, course, tmp_path, poisson):
    name = name.format(root=tmp_path.as_posix())
    shell_escape = rf"\immediate\write18{{touch {tmp_path.as_posix()}/made.txt}}"
    write_handout_template(rf"Text {shell_escape}\immediate\openout5={name} \immediate\write5{{a}}")
    if name.startswith("./"):
        assert poisson.document("pdf").startswith(b"%PDF")
    else:
        with pytest.raises(symstat.OutputError, match="can't write on file"):
            poisson.document("pdf")
    assert list(tmp_path.rglob("made*")) == []


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("tex/course.sty", r"\usepackage{course}"),
        ("templates/course.sty", r"\usepackage{course}"),
        ("course.sty", r"\usepackage{course}"),
        ("tex/more.tex", r"\input{more}"),
        ("tex/more.tex", r"\input{tex/more.tex}"),
        ("common/more.tex", r"\input{../common/more}"),
    ],
)
def test_a_preamble_loads_files_from_its_project(file, command, course, poisson):
    Path(file).write_text(r"\AtBeginDocument{STAT 201 \includegraphics{logo}}")
    Path("tex/macros.tex").write_text(command)
    paths = sorted(course.rglob("*"))
    content = poisson.document("pdf")
    assert ("STAT 201" in extract_pdf_text(content), b"/Subtype /Image" in content) == (True, True)
    assert sorted(course.rglob("*")) == paths


def test_a_template_names_a_picture_by_its_own_directory(course, poisson):
    write_handout_template(r"\includegraphics{<< style.template >>/logo.png}")
    assert b"/Subtype /Image" in poisson.document("pdf")


@pytest.mark.parametrize(
    ("preamble", "body", "expected"),
    [
        ("", r"See page \pageref{end}.\newpage End\label{end}", r"See page 2\."),
        ("", r"See \ref{b}.\section{A}\section{B}\label{b}", r"See 2\."),
        ("", r"\tableofcontents\newpage\section{Alpha}", "Contents 1 Alpha 2"),
        ("", r"Of \PreviousTotalPages.\newpage b\newpage c", r"Of 3\."),
        ("", r"\cite{b} \begin{thebibliography}{9}\bibitem{b} B\end{thebibliography}", r"^\[1\]"),
        (r"\usepackage{hyperref}", r"\autoref{a}.\section{A}\label{a}", r"section 1\."),
        (  # the contents move the label, so this takes three runs
            r"\AtEndDocument{\label{LastPage}}",
            r"Of \pageref{LastPage}.\tableofcontents"
            + r"\addcontentsline{toc}{section}{A}" * 30
            + "Z",
            r"Of 2\.",
        ),
    ],
)
def test_references_are_resolved(preamble, body, expected, course, poisson):
    write_handout_template(body, preamble)
    assert re.search(expected, extract_pdf_text(poisson.document("pdf")))


def test_an_undefined_reference_is_an_error(course, poisson):
    write_handout_template(r"\pageref{LastPage}")
    with pytest.raises(symstat.OutputError, match="label 'LastPage'"):
        poisson.document("pdf")


def test_a_handout_without_references_takes_one_run(folder, poisson, monkeypatch):
    programs, run_program = [], pdflatex_module.run_program

    def record_program(command, *arguments):
        programs.append(Path(command[0]).stem)
        return run_program(command, *arguments)

    monkeypatch.setattr(pdflatex_module, "run_program", record_program)
    assert poisson.document("pdf") == poisson.document("pdf")
    assert programs.count("pdflatex") == 2
