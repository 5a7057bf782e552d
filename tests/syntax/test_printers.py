import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.syntax.latex import to_inline_latex, to_latex
from symstat.syntax.parser import parse_expression
from symstat.syntax.printer import to_text, to_unicode
from symstat.syntax.tree import (
    Add,
    Call,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Num,
    Pow,
    Sym,
    make_variable,
)


@pytest.mark.parametrize(
    ("text", "in_latex", "in_unicode"),
    [
        ("q - (p + q)", "q - (p + q)", "q − (p + q)"),
        ("k log(theta)", r"k \log \theta", "k log θ"),
        ("log(x) y", r"(\log x) y", "(log x) y"),
        ("log(x)^2", r"(\log x)^2", "(log x)²"),
        ("e^(-x/theta)", r"e^{-x/\theta}", "e^(−x/θ)"),
        ("exp(-x^2/2)", r"\exp\left\{ -\frac{x^2}{2} \right\}", "exp(−x²/2)"),
        ("(sigma^2)^a", r"(\sigma^2)^a", "(σ²)^a"),
        ("2 * 3^x", r"2 \cdot 3^x", "2 · 3^x"),
        ("(sum_i x_i) t", r"\left( \sum_i x_i \right) t", "(∑ᵢ xᵢ) t"),
        ("x_(n) - hat(mu)_0", r"x_{(n)} - \hat{\mu}_0", "x₍ₙ₎ − μ̂₀"),
        ("rate x_new", r"\mathit{rate} x_{\mathrm{new}}", "rate x_new"),
    ],
)
def test_textbook_forms(text, in_latex, in_unicode):
    assert (to_latex(parse_expression(text)), to_unicode(parse_expression(text))) == (
        in_latex,
        in_unicode,
    )


@pytest.mark.parametrize("name", ["x", "x_(n)", "bar(x)_w", "hat(sigma)_1^2", "S_xx"])
def test_a_name_is_its_own_spelling(name):
    assert make_variable(name) == parse_expression(name)


POINT = {"a": 1.3, "n": 2.0, "theta": 0.7, "x_0": 2.9, "y[i]": [0.4, 1.9], "#i": 2}
leaves = st.sampled_from([Num("2"), Num("0.5"), Sym("a"), Sym("n"), Sym("theta"), Sym("x", "0")])


def branches(tree):
    several = st.lists(tree, min_size=2, max_size=3).map(tuple)
    return st.one_of(
        several.map(Add),
        several.map(Mul),
        tree.map(Neg),
        st.builds(Div, tree, tree),
        st.builds(Pow, tree, tree),
        st.builds(
            Call, st.sampled_from(["log", "exp", "sqrt", "factorial", "Gamma"]), st.tuples(tree)
        ),
        tree.map(lambda t: IndexedReduction("prod", Mul((Sym("y", "i"), t)), "i")),
        tree.map(lambda t: IndexedReduction("sum", Add((t, Sym("y", "i"))), "i")),
    )


def value(tree):
    try:
        return Evaluator(Definitions(), FAST).compile_tree(tree)(dict(POINT))
    except EVALUATION_ERRORS:
        return None


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.recursive(leaves, branches, max_leaves=7))
@pytest.mark.parametrize(
    "printer",
    [to_text, to_unicode, to_latex, to_inline_latex],
    ids=["plain", "unicode", "latex", "inline"],
)
def test_printing_then_parsing_keeps_the_meaning(printer, tree):
    expected = value(tree)
    if expected is not None and abs(expected) < 1e100:
        assert value(parse_expression(printer(tree))) == pytest.approx(
            expected, rel=1e-9, abs=1e-12
        ), printer(tree)
