"""Whatever the text, the only exception that escapes is a `SymstatError`."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from exercises import MLE_EXERCISES, POSTERIOR_EXERCISES
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mutations import RANDOM_TOKEN_STRINGS, build_mutation_strategy

import symstat
from symstat.syntax.latex import to_latex
from symstat.syntax.parser import parse_statements
from symstat.syntax.printer import to_unicode
from symstat.tasks.registry import TASKS

MODELS = [
    *(exercise.model for exercise in (*MLE_EXERCISES, *POSTERIOR_EXERCISES)),
    "f(x) = a x^(a - 1), 0 < x < 1; pi(a) propto 1/a",
    r"p(x) = \begin{cases} a & x = 0 \\ 1 - a & x = 1 \end{cases}",
    "X_i ~ Poisson(t_i); t_i ~ Gamma(a, b); known a",
    "Y ~ MVN(X beta, sigma^2 I); known X, sigma; beta ~ MVN(0, S)",
]
OPTIONS = {
    "target": "exp(-p)/(1 + p)",
    "event": "1/4 < p <= 1/2",
    "null": "p = 1/2",
    "estimator": "(sum(X_i) + 1)/(n + 2)",
    "answer": "p = mean(x)",
}
PASSAGES = [
    passage
    for path in sorted((Path(__file__).parent / "checker" / "documents").iterdir())
    for passage in path.read_text(encoding="utf-8").split("\n\n")
]


def fuzzing(examples):
    length = int(os.environ.get("FUZZ", "1"))
    return settings(max_examples=examples * length, derandomize=True, deadline=None)


@fuzzing(200)
@given(build_mutation_strategy(MODELS) | RANDOM_TOKEN_STRINGS, st.sampled_from([(), ("T", "'")]))
def test_what_is_parsed_can_be_printed(text, transposes):
    with suppress(symstat.ParseError):
        for statement in parse_statements(text, transposes):
            assert all(to_latex(item) and to_unicode(item) for item in statement.items)


@fuzzing(150)
@given(build_mutation_strategy(MODELS), st.sampled_from(TASKS))
@example("X_i ~ Exp(a); a ~ BetaBinomial(r, sqrt(-s), s)", TASKS[1])
def test_a_model_is_derived_or_refused(model, task):
    with suppress(symstat.SymstatError):
        assert getattr(symstat, task.function_name)(model).latex()


@pytest.mark.parametrize(
    ("task", "option"),
    [
        ("fisher", "target"),
        ("posterior", "event"),
        ("lrt", "null"),
        ("risk", "estimator"),
        ("mle", "answer"),
    ],
)
@fuzzing(15)
@given(data=st.data())
def test_an_option_is_followed_or_refused(task, option, data):
    options = {option: data.draw(build_mutation_strategy([OPTIONS[option]]))}
    with suppress(symstat.SymstatError):
        assert getattr(symstat, task)("X_i ~ Bernoulli(p); p ~ Beta(1, 1)", **options).latex()


@fuzzing(100)
@given(build_mutation_strategy([p[:300] for p in PASSAGES]) | RANDOM_TOKEN_STRINGS | st.text())
@example("=")
@example("a = sum_{i=1}^{bar(x)} x_i + 1")
@example("(int_0^n x dx) beta = -n - n\nA^T = -n")
def test_a_document_is_checked_or_refused(text):
    with suppress(symstat.SymstatError):
        report = symstat.check(text)
        assert len(report.to_dict()["steps"]) == sum(report.counts.values())
        assert report.html() and repr(report)
