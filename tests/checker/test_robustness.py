"""`check` loses neither a document to one failure, nor an input to its report."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import symstat
from symstat.checker import diagnosis, judge
from symstat.cli import main

SOUND, FALSE = "$(a + b)^2 = a^2 + 2ab + b^2$\n", "$(c - d)^2 = c^2 + 2cd + d^2$\n"


def run_check(*arguments):
    return CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


def get_steps(text):
    return symstat.check(text).to_dict()["steps"]


def raise_error(*_):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    ("variable", "function", "false_root"),
    [
        (r"\sigma", r"-n \log \sigma - \frac{s}{2\sigma^2}", r"7 s + n^3"),
        (r"\sigma^2", r"-\frac n2 \log \sigma^2 - \frac{s}{2\sigma^2}", r"7 s + n^3"),
        ("p", r"k \log p + (n - k) \log(1 - p)", "3 k^2 + n"),
        ("x", "x^2 - 2 a x", "a^3 + 5"),
        ("t", r"n \log t - s t", "n/s + s^2"),
    ],
)
def test_a_false_root_of_a_derivative_is_refuted(variable, function, false_root):
    """One of the repairs that are tried multiplies the whole equation, and is no equation."""
    equation = rf"\frac{{d}}{{d{variable}}} \left({function}\right) = 0"
    steps = get_steps(f"Set $${equation}$$ so $${variable} = {false_root}$$")
    assert [step["verdict"] for step in steps] == ["given", "wrong"]


@pytest.mark.parametrize(
    "formula", [r"M^{U + V}(t) = M^U(t) M^V(t)", r"\phi(x - 1) - \phi(x + 1) = 2 e^{-x^2}"]
)
def test_a_function_is_not_refuted_as_a_product(formula):
    assert symstat.check(f"$${formula}$$").counts["wrong"] == 0


def test_a_failing_repair_loses_only_its_hint(monkeypatch):
    assert "hint" in get_steps(FALSE)[0]
    monkeypatch.setattr(diagnosis, "repair", raise_error)
    (step,) = get_steps(FALSE)
    assert (step["verdict"], "counterexample" in step, "hint" in step) == ("wrong", True, False)


def test_a_formula_with_an_unread_include_is_unchecked():
    assert [step["verdict"] for step in get_steps(r"$$2 + 2 = 1 \input{rest}$$")] == ["unchecked"]


def test_a_failing_claim_is_only_unchecked(monkeypatch):
    monkeypatch.setattr(judge, "refuted", raise_error)
    steps = get_steps(FALSE + SOUND)
    assert [step["verdict"] for step in steps] == ["unchecked", "correct"]
    assert "ZeroDivisionError" in steps[0]["reason"]


@pytest.mark.parametrize(
    ("name", "text", "output"),
    [
        ("main.tex", r"\input{part}", "part.tex"),
        ("main.tex", r"\include{middle}", "./part.tex"),
        ("main.tex", r"\subfile{part}", "link.txt"),
        ("main.tex", r"\usepackage{course}", "course.sty"),
        ("main.tex", r"\input{part}" + r"\[" * 100, "part.tex"),
        ("main.qmd", "{{< include part.tex >}}", "part.tex"),
    ],
)
def test_an_included_file_is_never_overwritten(name, text, output, folder):
    files = {name: text, "middle.tex": r"\input{part}", "part.tex": SOUND, "course.sty": SOUND}
    for file_name, file_text in files.items():
        Path(file_name).write_text(file_text)
    Path("link.txt").hardlink_to("part.tex")
    result = run_check(name, "-o", output, "--format", "text", "--force")
    assert (result.exit_code, "one of the inputs" in result.stderr) == (2, True)
    assert Path(output).read_text() == SOUND


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs /dev/stdin")
def test_redirected_input_is_never_overwritten(folder):
    (path := Path("a.txt")).write_text(SOUND)
    with path.open() as file:
        command = [sys.executable, "-m", "symstat", "check", "-o", path, "--force"]
        exit_code = subprocess.run(command, stdin=file, capture_output=True).returncode
    assert (exit_code, path.read_text()) == (2, SOUND)


@pytest.mark.parametrize("format", ["text", "json", "html", "csv"])
def test_an_unread_include_is_reported(format, folder):
    Path("a.tex").write_text(SOUND + r"\input{absent}\input{../private}")
    result = run_check("a.tex", "--format", format)
    assert (result.exit_code, run_check("a.tex", "--strict").exit_code) == (0, 1)
    assert "a.tex:2: The included file absent was not found" in result.stdout
    assert "put a symstat.toml" in result.stdout
    if format == "json":
        assert set(json.loads(result.stdout)) == {"file", "counts", "steps", "warnings"}


def test_median_of_a_random_variable_is_an_unknown_and_not_a_sample_median():
    text = r"Let $\mathrm{median}(X) = e^a$. Then $$\ln[\mathrm{median}(X)] = a + 1$$"
    assert symstat.check(text).to_dict()["steps"][-1]["verdict"] == "wrong"
