"""Every format, extension, option and argument is honoured or refused."""

import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from rendering import extract_pdf_text

import symstat
from symstat.cli import main
from symstat.render import export

MODEL = "X_i ~ Poisson(r)"
SHEET = {"problem": {"task": "mle", "model": MODEL}}


@pytest.fixture(autouse=True)
def sheet_file(folder):
    Path("sheet.toml").write_text(f'[[problem]]\ntask = "mle"\nmodel = "{MODEL}"\n')


@pytest.fixture(scope="module")
def result():
    return symstat.mle(MODEL)


def run_command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize("command", [("mle", MODEL), ("build", "sheet.toml")])
def test_beamer_in_a_pdf_file_gives_the_slides(command, pdflatex):
    assert run_command(*command, "--format", "beamer", "-o", "one.pdf").exit_code == 0
    information = subprocess.run(["pdfinfo", "one.pdf"], capture_output=True, text=True).stdout
    assert "453.543 x 255.118 pts" in information  # 16 cm by 9 cm
    assert run_command(*command, "--format", "text", "-o", "two.PDF").exit_code == 2


@pytest.mark.parametrize("format", ["tex", "beamer"])
def test_save_compiles_latex_for_a_pdf_file(format, result, pdflatex):
    for run_index in range(2):  # the second replaces the first without force
        (path,) = result.save("a.pdf", format, detail="result", title=f"Run {run_index}")
    assert "Run 1" in extract_pdf_text(path.read_bytes())


def test_slides_as_a_pdf_need_tex(result, monkeypatch):
    monkeypatch.setattr(export, "has_tex", lambda: False)
    with pytest.raises(symstat.OutputError, match="need pdflatex"):
        result.save("a.pdf", "beamer")


@pytest.mark.parametrize(
    ("format", "name"),
    [
        *(("fragment", "a.pdf"), ("html", "a.pdf"), ("pdf", "a.tex"), ("markdown", "a.docx")),
        *(("docx", "a.txt"), ("tex", "a.HTML"), ("text", "a.json"), ("beamer", "a.pptx")),
        *(("docx", "a.doc"), ("json", "a.csv"), ("markdown", "a.ipynb")),
    ],
)
def test_a_format_that_contradicts_the_extension_is_refused(format, name, result):
    with pytest.raises(symstat.OutputError, match="does not match the extension"):
        result.save(name, format)
    with pytest.raises(symstat.OutputError, match="does not match the extension"):
        symstat.build(SHEET, name, format)
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["a.tex", "a.txt", "a.inc", "a"])
def test_a_neutral_extension_takes_the_named_format(name, result):
    assert result.save(name, "fragment")[0].read_text(encoding="utf-8").startswith("% Maximum")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mle", MODEL, "--target", "r^2", "--target", "1/r"], "--target takes one value"),
        (["mle", MODEL, "--answer", "xbar", "--answer", "1"], "--answer takes one value"),
        (["mle", MODEL, "-o", "a.tex", "-o", "a.html"], "--output takes one value"),
        (["mle", MODEL, "--preamble", "a", "--preamble", "b"], "--preamble takes one value"),
        (["mle", MODEL, "--names", "L=A", "--names", "L=B"], "'L' is given twice"),
        (["build", "sheet.toml", "--seed", "3"], "without --variants"),
    ],
)
def test_an_option_that_would_be_dropped_is_refused(arguments, message):
    result = run_command(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("format", "name", "exit_code"),
    [("html", "a.pdf", 2), ("csv", "a.xlsx", 2), ("csv", "a.csv", 0)],
)
def test_a_report_matches_its_extension(format, name, exit_code):
    Path("notes.md").write_text("$2 x = x + x$")
    assert run_command("check", "notes.md", "--format", format, "-o", name).exit_code == exit_code
    assert Path(name).exists() == (exit_code == 0)


def test_json_keeps_the_users_text(result):
    assert json.loads(result.document("json", title="Calls"))["title"] == "Calls"
    sheet = {
        "subtitle": "A",
        "introduction": "B",
        "problem": SHEET["problem"] | {"introduction": "C"},
    }
    content = json.loads(symstat.build(sheet, "a.json", progress=False)[0].read_text())
    texts = content["subtitle"], content["introduction"], content["problems"][0]["introduction"]
    assert texts == ("A", "B", "C")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.save(5), "path is 5"),
        (lambda result: result.save(None), "path is None"),
        (lambda result: result.save("a\0.tex"), "No file can have"),
        (lambda result: result.save("a.tex", title=5), "title is 5"),
        (lambda result: result.save("a.tex", ["tex"]), "Unknown format"),
        (lambda result: result.save("a.tex", force="no"), "force is 'no'"),
        (lambda result: result.save("a.tex", template="a\0"), "No file can have"),
        (lambda result: result.latex(title=["a"]), "title is"),
        (lambda result: result.document({}), "Unknown format"),
        (lambda _: symstat.build(5), "sheet is 5"),
        (lambda _: symstat.build(SHEET, 5), "output is 5"),
        (lambda _: symstat.build(SHEET, format=0), "Unknown format"),
        (lambda _: symstat.build(SHEET | {"prior-letter": "p", "prior_letter": "pi"}), "twice"),
    ],
)
def test_a_bad_python_argument_is_a_symstat_error(call, message, result):
    with pytest.raises(symstat.SymstatError, match=message):
        call(result)
