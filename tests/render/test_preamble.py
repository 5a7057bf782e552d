"""A preamble's macros in the formats that do not run TeX."""

import re
from pathlib import Path

import pytest
from rendering import run_pandoc

import symstat
from symstat.render.substitutions import LatexRewriter
from symstat.storage.settings import Style

# A preamble, a formula, and what TeX makes of it. Spaces are not compared.
EXPANSIONS = [
    (r"\def\E{\mathop{\rm E}\nolimits}", r"\E[x]", r"\operatorname{E}[x]"),
    (r"\newcommand{\V}{\mathop{\mathrm{Var}}\limits}", r"\V(x)", r"\operatorname{Var}(x)"),
    (r"\newcommand{\E}{\mathop{{}\mathbb{E}}\nolimits}", r"\E_a", r"\mathop{{}\mathbb{E}}_a"),
    (r"\newcommand{\E}{\operatorname{\mathsf{E}}}", r"\E x", r"\mathop{\mathsf{E}}x"),
    (r"\newcommand{\E}{\mbox{E}}", r"\E", r"\text{E}"),
    (r"\newcommand{\E}{\hbox{{\bf E}}}", r"\E", r"\textbf{E}"),
    (r"\newcommand{\E}{\text{\normalfont\sffamily E}}", r"\E", r"\textsf{E}"),
    (r"\newcommand{\E}{{\sf E}}", r"\E x", r"{\mathsf{E}}x"),
    (r"\newcommand{\N}{\ensuremath{{\cal N}}\xspace}", r"\N", r"{{\mathcal{N}}}"),
    (r"\def\E{{\rm I\kern-.3em E}}", r"\E", r"{\mathbb{E}}"),
    (r"\def\E{\ifmmode\mathds{E}\else$\mathds{E}$\fi}", r"\E", r"\mathbb{E}"),
    (r"\newcommand{\one}{\mathbbm{1}}", r"\one", r"\mathbb{1}"),
    (r"\def\iid{\overset{\mbox{\tiny iid}}{\sim}}", r"x\iid y", r"x\overset{\text{iid}}{\sim}y"),
    (r"\def\x{\mbox{the $\rm d$}}", r"\x", r"\text{the}{\mathrm{d}}"),
    (r"\def\x{\textcolor{red}{x}}", r"\x", r"{\color{red}{x}}"),
    (r"\DeclareRobustCommand{\E}{\textnormal{E}}", r"\E", r"\text{E}"),
    (r"\def\E{\mathop{\kern0pt\operator@font E\null}\displaylimits}", r"\E", r"\operatorname{E}"),
    (r"\DeclareMathOperator{\E}{\bf E\/}", r"\E x", r"{\mathbf{E}}x"),
    (r"\DeclareMathOperator{\am}{arg\,max}", r"\am", r"\operatorname{arg\,max}"),
    (r"\def\x{\mbox{\boldmath $x$}}", r"\x", r"\boldsymbol{{x}}"),
    (r"\def\E{\hbox{\rm I\kern-.2em E}}", r"\E", r"\mathbb{E}"),
    (r"\newcommand{\E}{\mbox{I\hspace{-.15em}E}}", r"\E", r"\mathbb{E}"),
    (r"\def\R{\mathrm{I\hspace*{-2pt}R}}", r"\R", r"\mathbb{R}"),
    (r"\def\x{\mathchoice{a}{b}{c}{d}}", r"\x", "{a}"),
    (r"\newcommand\E\Pr \providecommand{\E}{Q}", r"\E", r"\Pr"),
    (r"\let\eps=\varepsilon", r"\eps x", r"\varepsilon x"),
    (r"\let\old\phi \let\phi\varphi \let\varphi\old", r"\phi+\varphi", r"\varphi+\phi"),
    (r"\let\oldlog\log \renewcommand{\log}{\oldlog_e}", r"\log x", r"\log_e x"),
    (r"\def\a#1{#1^2}\let\b\a \def\a#1{#1^3}", r"\a x+\b y", "x^3+y^2"),
    (r"\let\Pr\relax \DeclareMathOperator{\Pr}{P}", r"\Pr(A)", r"\operatorname{P}(A)"),
    (r"\NewCommandCopy{\bb}{\mathbb}", r"\bb{E}", r"\mathbb{E}"),
    (r"\NewDocumentCommand{\E}{}{\mathbb{E}}", r"\E[x]", r"\mathbb{E}[x]"),
    (r"\NewDocumentCommand\s{O{n} m}{#2_{#1}}", r"\s{x}+\s[m]y", "x_{n}+y_{m}"),
    (
        "\\NewDocumentCommand{\\E}{o m}\n{% mean\n E\\IfValueT{#1}{_{#1}}[#2]}",
        r"\E{x}+\E[a[1]]{y}",
        "E[x]+E_{a[1]}[y]",
    ),
    (r"\NewDocumentCommand{\n}{s m}{\IfBooleanTF#1{[#2]}{(#2)}}", r"\n*{x}\n{y}", "[x](y)"),
    (r"\NewDocumentCommand{\p}{r()}{P\{#1\}}", r"\p(f(x))", r"P\{f(x)\}"),
    (r"\NewDocumentCommand{\E}{e{_}}{E\IfNoValueF{#1}{^{#1}}}", r"\E_{ab}+\E", "E^{ab}+E"),
    (
        r"\DeclarePairedDelimiter\abs{\lvert}{\rvert}",
        r"\abs{x}+\abs*{y}",
        r"\lvert x\rvert+\left\lvert y\right\rvert",
    ),
    (r"\usepackage{amsmath, course}", r"\E", r"\mathbf{E}"),
    (r"\input{more}\renewcommand{\V}{W}", r"\E\V", r"\mathbf{E}W"),
]


@pytest.fixture(autouse=True)
def loaded_files(course):
    Path("tex/course.sty").write_text(r"\ProvidesPackage{course}\input{more}")
    Path("tex/more.tex").write_text(r"\RequirePackage{course}\def\E{\mathbf{E}}\def\V{V}")


@pytest.mark.parametrize(("preamble", "formula", "expected"), EXPANSIONS)
def test_a_macro_is_written_out(preamble, formula, expected, poisson):
    Path("tex/macros.tex").write_text(preamble)
    expanded = LatexRewriter(Style.from_directory(Path())).to_portable(formula)
    assert "".join(expanded.split()) == expected.replace(" ", "")
    html = poisson.document("html", title=f"${formula}$", math=True).decode()
    assert re.search("<h1><math", html)
    assert run_pandoc(f"${expanded}$".encode(), "--mathml").stderr == b""


@pytest.mark.parametrize("format", ["html", "docx", "pdf"])
def test_a_respelling_uses_the_preambles_idiom(format, without_tex):
    Path("tex/macros.tex").write_text(r"\def\E{\mathop{\sf Mean}\nolimits}")
    result = symstat.moments("X ~ Bernoulli(p)")
    content = result.document(format, macros={r"\operatorname{E}": r"\E"})
    assert content != result.document(format)


def test_a_standard_command_redefined_by_internals_keeps_its_form(poisson):
    expected = poisson.document("html")
    Path("tex/macros.tex").write_text(r"\let\oldsum\sum \def\sum{\@ifstar\oldsum\oldsum}")
    assert poisson.document("html") == expected


def test_a_file_outside_the_project_defines_no_macro(poisson):
    Path("../private.tex").write_text(r"\def\secret{s}")
    Path("tex/macros.tex").write_text(r"\input{link}\input{../../private}")
    with pytest.raises(symstat.OutputError, match=r"Cannot typeset \\secret"):
        poisson.document("html", title=r"$\secret$", math=True)


@pytest.mark.parametrize("format", ["html", "docx"])
@pytest.mark.parametrize("replacement", [r"\input{link}", r"\secret"])
def test_a_macro_that_inputs_an_outside_file_is_an_error(replacement, format, poisson):
    Path("tex/macros.tex").write_text(r"\def\secret{\input{link}}")
    with pytest.raises(symstat.OutputError) as caught:
        poisson.document(format, macros={r"\hat": replacement})
    assert "unreadinput" in str(caught.value)


def test_the_checker_reads_the_same_declarations():
    preamble = r"\NewDocumentCommand{\sq}{m}{(#1)^2} \let\t\theta "
    report = symstat.check(preamble + r"\[ \sq{2\t} = 4\theta^2 = \sq{4\t} \]")
    assert [step["verdict"] for step in report.to_dict()["steps"]] == ["correct", "wrong"]
