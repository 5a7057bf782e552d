"""Notation, detail, worksheets and pictures."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import stats

import symstat
from symstat.render.plots import build_plot

mle, posterior = cache(symstat.mle), cache(symstat.posterior)
BERNOULLI, BETA = "X_i ~ Bernoulli(theta)", "X_i ~ Bernoulli(theta); theta ~ Beta(r, s)"
NORMAL = "X_i ~ N(mu, sigma^2); known sigma; mu ~ N(m, tau^2)"


def derived(model):
    return (posterior if model.count("~") > 1 else mle)(model)


@pytest.mark.parametrize(
    ("model", "settings", "present", "absent"),
    [
        (BERNOULLI, {"log": "ln"}, r"k \ln \theta + (n - k) \ln(1 - \theta)", r"\log"),
        (BERNOULLI, {"estimate": "star"}, r"k &= n {\theta^*}", r"\hat"),
        ("X_i ~ N(0, sigma^2)", {"estimate": "star"}, r"{\sigma^*}^2", r"\hat"),
        (BERNOULLI, {"given": "mid"}, r"f(x \mid \theta)", "; \\theta"),
        (BETA, {"given": "semicolon"}, r"\pi(\theta \mid x)", r"f(x \mid"),
        (NORMAL, {"prior_letter": "p"}, r"p(\mu) = \frac{1}{\sqrt{2 \pi \tau^2}}", r"\pi("),
        (BERNOULLI, {"totals": "mean"}, r"n \bar{x} \log \theta", " k "),
        (BERNOULLI, {"totals": "sum"}, r"\left( \sum_{i=1}^n x_i \right) \log \theta", r"\bar"),
        (BERNOULLI, {"names": {"sum(x)": "t"}}, r"t \log \theta + (n - t)", " k "),
        (BETA, {"macros": {r"\operatorname{E}": r"\mathbb{E}"}}, r"\mathbb{E}[\theta]", "name{E}"),
        (BERNOULLI, {"verification": False}, "boxed", "checked"),
        # A name is never given to two things.
        ("X_i ~ Bernoulli(p); p ~ Beta(r, s)", {"prior_letter": "p"}, r"\pi(p)", "p(p)"),
        (BETA, {"names": {"sum(x)": "s"}}, "s + n - k", "s + n - s"),
        ("X_i ~ Laplace(m, 1)", {"estimate": "tilde"}, r"\hat{m} = \tilde{x}", r"\tilde{m}"),
        (BETA, {"names": {"r": "u"}}, "r + k", "u + k"),
    ],
)
def test_notation(model, settings, present, absent):
    text = " ".join(derived(model).latex(**settings).split())
    assert (present in text, absent in text) == (True, False)


@pytest.mark.parametrize("model", [BERNOULLI, "X_i ~ Exponential(r)", BETA, NORMAL])
@pytest.mark.parametrize(
    "settings",
    [
        {"totals": "mean", "detail": "brief", "estimate": "star"},
        {"totals": "sum", "detail": "brief"},
    ],
)
def test_the_checker_finds_rewritten_algebra_sound(model, settings):
    report = symstat.check(derived(model).latex(**settings), model=model)
    assert (report.counts["wrong"], report.counts["correct"] > 2) == (0, True), repr(report)


def test_macros_are_kept_in_latex_and_written_out_elsewhere(folder, pdflatex):
    (folder / "macros.tex").write_text("\\newcommand{\\E}{\\mathbb{E}} % mean\n")
    (folder / "symstat.toml").write_text(
        "preamble = 'macros.tex'\npaper = 'letter'\n[macros]\n'\\operatorname{E}' = '\\E'\n"
    )
    result = posterior(BETA)
    source = result.document("tex").decode()
    assert all(part in source for part in (r"\E[\theta]", r"\newcommand{\E}", "letterpaper"))
    assert result.document("pdf").startswith(b"%PDF")
    assert r"\mathbb{E}[\theta]" in result.document("markdown").decode()
    assert "𝔼" in result.document("html").decode()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('detial = "brief"', "Did you mean detail?"),
        ('log = "lg"', "log or ln"),
        ('plots = "no"', "true or false"),
        ("log = ln", "line 1"),
        ("preamble = 'none.tex'", "none.tex"),
        ("[names]\nk = 'a + b'", "not a symbol"),
    ],
)
def test_slips_in_the_course_file_are_named(text, words, folder):
    (folder / "symstat.toml").write_text(text)
    with pytest.raises(symstat.SymstatError, match=re.escape(words)):
        mle(BERNOULLI).latex()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_course_file_as_people_save_it(encoding, folder):
    (folder / "symstat.toml").write_bytes('# año\r\nlog\xa0= "LN"\r\n'.encode(encoding))
    assert r"\ln L(\theta)" in mle(BERNOULLI).latex()


def test_each_level_of_detail_is_shorter_and_defines_its_names():
    full, brief, result = (mle(BERNOULLI).latex(detail=d) for d in ("full", "brief", "result"))
    assert len(full) > 1.3 * len(brief) > 2 * len(result)
    assert all(r"\boxed{\hat{\theta} = \frac{1}{n}" in text for text in (full, brief, result))
    alone = posterior(NORMAL).latex(detail="result")
    assert all(f"{name} =" in alone.replace("&", "") for name in ("m_n", r"{\tau_n^2}", r"\bar{x}"))


def test_a_result_alone_keeps_its_conditions_and_its_reason_for_having_none():
    assert "provided that $S_{xx} > 0$" in " ".join(
        mle("X_i ~ N(mu, sigma^2)").latex(detail="result").split()
    )
    assert "a maximiser" in mle("X_i ~ Uniform(t, t + 1)").latex(detail="result")
    assert "only through" in mle("X_i ~ N(a + b, 1)").latex(detail="result")


@pytest.mark.parametrize("model", [BERNOULLI, BETA, NORMAL, "X_i ~ Uniform(0, theta)"])
def test_a_worksheet_and_its_key_have_the_same_numbers(model, folder):
    sheet, key = (path.read_text() for path in derived(model).save("a.tex", worksheet=True))
    numbers = re.findall(r"\\text\{\[(\d+)\]", sheet)
    assert (
        numbers
        == re.findall(r"\\text\{\[(\d+)\]", key)
        == [str(k + 1) for k in range(len(numbers))]
    )
    assert sheet.count("Hint: ") > len(numbers) / 2 > 1
    assert all(r"\underline" in box for box in re.findall(r"\\boxed.*", sheet))
    assert (r"\underline" in key, "Hint" in key) == (False, False)


def curves(result):
    (figure,) = result.derivation.figures.computed
    return figure, np.array(figure.x_values), *(np.array(curve.y_values) for curve in figure.curves)


def test_the_log_likelihood_is_drawn_with_its_maximum():
    figure, rates, heights = curves(symstat.mle("X_i ~ Poisson(r)", {"x": [3, 0, 6]}))
    assert heights == pytest.approx(stats.poisson.logpmf([[3], [0], [6]], rates).sum(axis=0))
    assert figure.maximum == pytest.approx((3, stats.poisson.logpmf([3, 0, 6], 3).sum()))
    assert max(heights[0], heights[-1]) < figure.maximum[1] - 3


def test_a_likelihood_is_not_drawn_where_it_is_zero():
    figure, ends, heights = curves(symstat.mle("X_i ~ Uniform(0, theta)", {"x": [1, 4]}))
    assert list(np.isfinite(heights)) == list(ends >= 4)
    assert ends[0] < 4 == figure.maximum[0]


def test_prior_likelihood_and_posterior_are_drawn_together():
    result = symstat.posterior(BETA, {"x": [1] * 700 + [0] * 300}, {"r": 2, "s": 3})
    figure, places, after, before, likelihood = curves(result)
    assert after == pytest.approx(stats.beta.pdf(places, 702, 303))
    assert before == pytest.approx(stats.beta.pdf(places, 2, 3))
    assert likelihood == pytest.approx(stats.beta.pdf(places, 701, 301), rel=1e-3)
    points = np.array([p for trace in build_plot(figure).traces for run in trace.runs for p in run])
    assert ((points >= 0) & (points <= 1)).all()


def test_an_improper_prior_with_poles_is_scaled_into_sight():
    model = "X ~ Binomial(10, p); pi(p) propto 1/(p (1 - p))"
    _, places, _, prior, _ = curves(symstat.posterior(model, {"x": 3}))
    assert prior * places * (1 - places) == pytest.approx(prior[60] / 4)
    assert 0.2 < prior[60] < 1


def test_there_is_no_picture_without_numbers_or_of_what_floats_cannot_show():
    assert not symstat.mle("X_i ~ Poisson(r)", {"x": [1e15, 2e15]}).derivation.figures.computed
    assert "tikz" not in mle(BERNOULLI).document("tex").decode()
