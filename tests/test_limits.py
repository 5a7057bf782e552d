"""Input past a limit is refused at once, by an error that names the cause and the place."""

import math
import re
from itertools import pairwise

import pytest

import symstat
from symstat.service.batch import check_file

ABSURD = [
    ("9^9^9^9", "too large"),
    ("(10^9)!", "too large"),
    ("sum_{j=1}^{10^12} j", "more than 1000 terms"),
    ("sum_{j=1}^{1000} prod_{k=1}^{1000} 1", "more than 1000 terms"),
    ("(" * 5000 + "1" + ")" * 5000, "nested more than 40 deep"),
    ("9" * 5000, "at most 120 digits"),
    ("(1 + 10^-9)^(10^9)", "at most 1000"),
    ("2^(p + 10^9)", "at most 1000"),
    ("exp(10^9 log(p + 2))", "at most 1000"),
    ("((1 + 10^-9)^100)^100", "more than 3000 digits"),
    ("+".join(["p"] * 2000), "the limit is 1000"),
]
POISSON, BAYES = "X_i ~ Poisson(p)", "X_i ~ Poisson(p); p ~ Exp(1)"
PLACES = {
    "model": lambda f: symstat.mle(f"X_i ~ Poisson(p ({f}))"),
    "density": lambda f: symstat.mle(f"f(x) propto exp(-p x ({f})), x > 0"),
    "prior": lambda f: symstat.posterior(f"X_i ~ Poisson(r); r ~ Gamma({f}, 1)"),
    "vectors": lambda f: symstat.mle(f"Y ~ MVN(X beta, ({f}) sigma^2 I); known X"),
    "target": lambda f: symstat.mle(POISSON, target=f"p ({f})"),
    "event": lambda f: symstat.posterior(BAYES, event=f"p > {f}"),
    "bayes-null": lambda f: symstat.posterior(BAYES, null=f"p = {f}"),
    "null": lambda f: symstat.lrt(POISSON, null=f"p = {f}"),
    "estimator": lambda f: symstat.risk(POISSON, estimator=f"mean(X_i) ({f})"),
    "assume": lambda f: symstat.check("1 + 1 = 2", assume=f"p > {f}"),
    "comment": lambda f: symstat.check(f"% symstat assume: p > {f}\n1 + 1 = 2"),
}


def _name(value):
    return str(value)[:24]


@pytest.mark.parametrize("place", PLACES)
def test_an_absurd_formula_is_refused_wherever_it_stands(place):
    for formula, words in ABSURD:
        with pytest.raises(symstat.SymstatError, match=words) as caught:
            PLACES[place](formula)
        assert "^" in str(caught.value).splitlines()[2]
        assert len(str(caught.value)) < 500


@pytest.mark.parametrize(("formula", "_"), ABSURD[:7], ids=_name)
def test_an_absurd_formula_is_left_unchecked_and_the_rest_is_checked(formula, _):
    steps = symstat.check(f"$2 ({formula}) = {formula} + 1$ and $1 + 1 = 2$").to_dict()["steps"]
    assert (steps[0]["verdict"] != "correct", steps[1]["verdict"]) == (True, "correct")


@pytest.mark.parametrize(
    ("task", "model", "options", "words"),
    [
        ("mle", POISSON + " " * 20_000, {}, "the limit is 20000"),
        ("mle", ";".join(f"X_{k} ~ Exp(a_{k})" for k in range(60)), {}, "may have 100 symbols"),
        ("mle", "X_i ~ Poisson((((p + 1)^20 + 1)^20 + 1)^20)", {}, "too large|3000 digits"),
        ("mle", "p(x) propto a^x, x = 0, 1, ..., 10^12", {}, "grows too large"),
        ("moments", "X ~ DiscreteUniform(1, 10^12)", {}, "grows too large"),
        ("mle", "X_i ~ Categorical(p)", {"data": {"x": [1, 10**12]}}, "10000 categories"),
        ("mle", POISSON, {"values": {"sum(9^9^9^9 x)": 1}}, "too large"),
        ("mle", POISSON, {"data": {"x": [1, 1e300]}}, "Observation 2 of x has the size"),
        ("mle", POISSON, {"data": {"x": [1] * 600 + [1e300]}}, "Observation 601 of x has"),
        ("mle", "X_i ~ N(m, v); known m", {"values": {"m": 1e300}}, "too large"),
        ("mle", POISSON, {"level": 1 - 1e-16}, "The level is"),
        ("mle", POISSON, {"answer": 1}, "text, not int"),
        ("check", "1 = 1", {"assume": ["a > 0"]}, "text, not list"),
        ("sync", "a\0.tex", {}, "No file can have the name"),
        ("build", {"problem": [{}] * 501}, {}, "may have 500 problems"),
        ("risk", POISSON, {"estimator": "X_99999999999"}, "observations 1 to 100"),
        ("posterior", "X ~ Exp(a); a ~ Exp(b); b ~ Exp(c); c ~ Exp(a)", {}, "in a circle"),
        ("gibbs", "Y ~ MVN(a, I); a ~ MVN(b, I); b ~ MVN(a, I)", {}, "in a circle"),
    ],
    ids=_name,
)
def test_a_problem_past_a_limit_is_refused(task, model, options, words):
    with pytest.raises(symstat.SymstatError, match=words):
        getattr(symstat, task)(model, **options)


def test_the_limits_are_above_real_problems():
    def value(result, key):
        return result.to_dict()["results"][key]["value"]

    flips = {"x": [1, 0, 0, 0]}
    kernel = symstat.posterior("X_i ~ Bernoulli(p); pi(p) propto p^30 (1 - p)^70", flips)
    assert value(kernel, "mean") == pytest.approx(32 / 106)
    year = symstat.mle("X_i ~ Bernoulli(p)", flips, target="(1 - p)^365")
    assert math.log(value(year, "target")) == pytest.approx(365 * math.log(0.75))
    interest = symstat.mle("X_i ~ Poisson(r 1.05^360)", {"x": [3]})
    assert value(interest, "r") * 1.05**360 == pytest.approx(3)


def test_a_result_too_small_for_a_float_is_still_shown():
    bound = symstat.fisher("X_i ~ Exponential(r)", values={"n": 4, "r": 1e-200})
    assert re.search(r"2\.50*e-401", repr(bound))  # r^2/n


LAUGHS = "".join(rf"\def\{b}{{" + rf"\{a}" * 10 + "}" for a, b in pairwise("abcdefghij"))


@pytest.mark.parametrize("macros", [r"\def\j{\j\j}", r"\def\j{\k}\def\k{\j}", LAUGHS], ids=_name)
def test_an_endless_macro_spoils_only_its_own_formula(macros):
    counts = symstat.check(macros + r" $\j = 1$, $1 + 1 = 2$").counts
    assert (counts["unchecked"], counts["correct"]) == (1, 1)


def test_a_macro_may_wrap_a_long_solution():
    text = r"\def\two{2}\newcommand{\solution}[1]{#1}\solution{" + r"\two " * 300
    assert symstat.check(text + r"$1 + 1 = \two$}").counts["correct"] == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n" + r"\def\a#1{\a{#1#1#1#1}} $\a{x} = 1$", "a.tex:2: This expands to too much"),
        (r"\input{empty}" * 1001, r"may \input 1000 files"),
        (r"\( " * 100, "never closed"),
        (r"\begin{align}" * 100, "never closed"),
        (r"\def\a{\[}" + r"\a " * 100, "never closed"),
        ("x" * 2_000_001, "more than 2,000,000 characters"),
    ],
    ids=_name,
)
def test_a_document_past_a_limit_is_refused(text, words, tmp_path):
    (tmp_path / "empty.tex").touch()
    (tmp_path / "a.tex").write_text(text)
    assert words in check_file(tmp_path / "a.tex", None, None)["error"]


@pytest.mark.parametrize(
    "trouble",
    ["$x = " + r"\text{a}" * 60, "$$" + "x, " * 5000 + "$$", "$I_{1000000} = A^T$"],
    ids=_name,
)
def test_a_search_that_could_take_for_ever_ends(trouble):
    assert symstat.check(trouble + "\n\n$1 + 1 = 2$").counts["correct"] == 1


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_error_shows_the_part_of_a_long_line_that_is_at_fault(end):
    with pytest.raises(symstat.ParseError) as caught:
        symstat.mle(f"# counts{end}X_i ~ Poisson({'a + ' * 100}@{' + a' * 100}){end}")
    _, line, carets = str(caught.value).splitlines()
    assert (line[:13], line[-3:], line[carets.index("^")]) == ("  line 2: ...", "...", "@")
