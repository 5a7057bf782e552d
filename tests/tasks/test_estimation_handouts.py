"""One or two handouts of each task, in every format."""

import doctest
import json
from pathlib import Path

import pytest
from course import TIMES, run_verified_task
from rendering import build_sheet, find_format_errors

import symstat


@pytest.fixture(scope="module")
def results():
    return [
        run_verified_task("moments", "X ~ Normal(mu, sigma^2)"),
        run_verified_task("moments", "X ~ Cauchy(0, 1)"),
        run_verified_task("mom", "X_i ~ Beta(a, b)", data={"x": [0.2, 0.5, 0.7]}),
        run_verified_task("sufficient", "X_i ~ Normal(mu, sigma^2)", data={"x": TIMES}),
        run_verified_task("sufficient", "X_i ~ Cauchy(theta, 1)"),
        run_verified_task("fisher", "X_i ~ Gamma(a, b)", target="a/b"),
        run_verified_task("risk", "X_i ~ Exponential(lambda)", values={"n": 6, "lambda": 2}),
        run_verified_task("lrt", "X ~ Binomial(n, p); Y ~ Binomial(m, q)", null="p = q"),
    ]


def test_latex_compiles_without_overfull_lines(pdflatex, results):
    assert find_format_errors(build_sheet([result.derivation for result in results]), "tex") == []


@pytest.mark.parametrize("format", ["fragment", "html", "markdown", "text"])
def test_format_contains_section_heading(format, results):
    headings = ["Variance", "Mean", "Equate and solve", "Factorisation", "Factorisation"]
    headings += ["Information", "Removing the bias", "Under the null"]
    for heading, result in zip(headings, results, strict=True):
        assert heading in result.document(format).decode()


def test_json_contains_each_result(results):
    for result in results:
        assert json.loads(result.document("json"))["results"].keys() == result.results.keys()


def test_each_scalar_or_matrix_result_has_evidence(results):
    derivations = [r.derivation for r in results if r.derivation.task != "sufficient"]
    quantities = [pair for derivation in derivations for pair in derivation.results.items()]
    assert len(quantities) > len(derivations)
    assert [key for key, quantity in quantities if quantity.evidence is None] == []


def test_manual_examples_pass():
    page = Path(__file__).parents[2] / "docs" / "estimation.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (outcome.failed, bool(outcome.attempted)) == (0, True)


def test_checker_sums_past_consecutive_zero_terms():
    text = "E[(X - 1)(X - 2)(X - 3)(X - 4)] = r^4 - 4 r^3 + 12 r^2 - 24 r + 24"
    report = symstat.check(text, model="X ~ Poisson(r)").to_dict()
    assert [step["verdict"] for step in report["steps"]] == ["correct"]
