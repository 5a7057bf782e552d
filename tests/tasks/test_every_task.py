"""Invariants of the derivations of every task, for scalars, probability vectors and matrices."""

from dataclasses import replace
from functools import cache

import pytest

import symstat
from symstat.derivation.messages import Message, find_formulas, to_prose
from symstat.render.detail import select_steps
from symstat.render.messages import Catalogue
from symstat.render.worksheet import insert_gaps
from symstat.syntax.tree import TWO, DistributionNode, Mul
from symstat.tasks.registry import TASK_NAMES
from symstat.verify.environment import Environment
from symstat.verify.evidence import Method

REGRESSION = "Y ~ MVN(X beta, sigma^2 I); known X"
# Each problem is a task, a model, its options, and the key of a result to corrupt. The results
# for a probability vector of symbolic length are stated, so they have no key here.
PROBLEMS = [
    ("mle", "X_i ~ Bernoulli(p)", {"level": 0.9}, "p"),
    ("mle", "X_i ~ Normal(m, v)", {}, "v"),
    ("mle", "X_i ~ Uniform(0, t)", {}, "t"),
    ("mle", "X_i ~ Categorical(p)", {}, None),
    ("mle", REGRESSION, {}, "beta"),
    ("posterior", "X_i ~ Poisson(r); r ~ Gamma(a, b)", {}, "mean"),
    ("posterior", "X_i ~ Poisson(r); r ~ Gamma(a, b)", {}, "variance"),
    ("posterior", "X_i ~ Categorical(p); p ~ Dirichlet(a)", {}, None),
    ("posterior", f"{REGRESSION}, sigma; beta ~ N(0, tau^2 I)", {}, "mean"),
    ("predictive", "X_i ~ Poisson(r); r ~ Gamma(a, b)", {}, "density"),
    ("conjugate", "X_i ~ Geometric(p)", {}, "posterior"),
    ("empirical_bayes", "X_i ~ Poisson(t_i); t_i ~ Gamma(a, b); known a", {}, "b"),
    ("gibbs", "X_i ~ N(m, v); m ~ N(0, 9); v ~ IG(2, 3)", {}, "v"),
    ("moments", "X ~ Beta(a, b)", {}, "variance"),
    ("mom", "X_i ~ Gamma(a, b)", {}, "a"),
    ("sufficient", "X_i ~ Poisson(r)", {}, "log_partition"),
    ("fisher", "X_i ~ Poisson(r)", {}, "information"),
    ("risk", "X_i ~ Uniform(0, t)", {}, "mse"),
    ("lrt", "X_i ~ Poisson(r)", {"null": "r = 1"}, "wald"),
]
for_each_problem = pytest.mark.parametrize(
    "index", range(len(PROBLEMS)), ids=lambda index: " ".join(map(str, PROBLEMS[index]))
)


def derive_problem(index):
    task, model, options, _ = PROBLEMS[index]
    return getattr(symstat, task)(model, **options)


derive_cached = cache(derive_problem)


def test_every_task_has_a_problem():
    assert {task.replace("_", "-") for task, *_ in PROBLEMS} == set(TASK_NAMES)


@for_each_problem
def test_every_claim_is_verified(index):
    evidence = [item for step in derive_cached(index).derivation.steps for item in step.evidence]
    assert {item.method for item in evidence if item.claim} == {Method.VERIFIED}


@for_each_problem
def test_steps_hold_no_words_outside_messages(index):
    derivation = derive_cached(index).derivation
    texts = [derivation.title]
    for step in derivation.steps:
        texts += [step.heading, step.text, step.trailing_text, *(row.reason for row in step.rows)]
    assert {part for text in texts for part in to_prose(text) if isinstance(part, str)} <= {" "}


def describe_structure(derivation):
    """Return the sections, gaps and formulas of `derivation` at each level of detail."""
    views = [select_steps(derivation, detail) for detail in ("full", "brief", "result")]
    views.append(insert_gaps(derivation.steps, False))
    return [
        (step.section, [row.gap_number for row in step.rows], list(step.iterate_formulas()))
        for steps in views
        for step in steps
    ]


@for_each_problem
def test_structure_does_not_depend_on_the_words(index, monkeypatch):
    expected = describe_structure(derive_cached(index).derivation)

    def format_marker(_, message: Message):
        yield "MARKER"
        yield from find_formulas(message)

    monkeypatch.setattr(Catalogue, "format_message", format_marker)
    result = derive_problem(index)
    assert describe_structure(result.derivation) == expected
    assert all(step["text"].startswith("MARKER") for step in result.to_dict()["steps"])


def double_formula(node):
    if isinstance(node, DistributionNode):
        return replace(node, args=(double_formula(node.args[0]), *node.args[1:]))
    return Mul((TWO, node))


@pytest.mark.parametrize("index", [index for index, problem in enumerate(PROBLEMS) if problem[-1]])
def test_result_that_is_wrong_wherever_it_is_stated_is_refuted(index, monkeypatch):
    """The doubled formula enters definitions too, so a check against itself would pass."""
    result = derive_cached(index).derivation.results[PROBLEMS[index][-1]]
    evidence = getattr(result, "parameters", [result])[0].evidence
    assert evidence.method is Method.VERIFIED
    formula = evidence.claim.statement.operands[-1]
    define_reference = Environment.define_reference

    def corrupt(node):
        return double_formula(node) if node == formula else node

    def corrupt_claim(claim):
        operands = tuple(map(corrupt, claim.statement.operands))
        return replace(claim, statement=replace(claim.statement, operands=operands))

    verify_claim = Environment.verify_claim
    monkeypatch.setattr(
        Environment,
        "verify_claim",
        lambda self, c, rule: verify_claim(self, corrupt_claim(c), rule),
    )
    monkeypatch.setattr(
        Environment, "define_reference", lambda self, n, m: define_reference(self, n, corrupt(m))
    )
    with pytest.raises(symstat.RefutedStep):
        derive_problem(index)
