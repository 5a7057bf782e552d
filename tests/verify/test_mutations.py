"""The verifier must refute a slip planted anywhere in a derivation's own formulas."""

from collections import Counter
from dataclasses import replace

import pytest

import symstat
from symstat.syntax.build import make_product, make_sum
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    Add,
    Mul,
    Neg,
    Pow,
    Sym,
    get_children,
    list_symbols,
    map_children,
)
from symstat.verify.claims import Verdict
from symstat.verify.verifier import Verifier

EQUALITIES = ("=", "propto", "~")


def flipped_signs(part):
    if isinstance(part, Add) and all(isinstance(term, Add) for term in part.terms):
        return  # in [(x - xbar) + (xbar - mu)]^2 either sign gives the same sum
    for place, term in enumerate(part.terms if isinstance(part, Add) else ()):
        flipped = term.body if isinstance(term, Neg) else Neg(term)
        yield term, Add((*part.terms[:place], flipped, *part.terms[place + 1 :]))


def dropped_factors(part):
    for place, factor in enumerate(part.factors if isinstance(part, Mul) else ()):
        yield factor, make_product(part.factors[:place] + part.factors[place + 1 :])


def exponents_off_by_one(part):
    if isinstance(part, Pow) and part.base != Sym("e"):
        yield part.base, Pow(part.base, make_sum([part.exponent, ONE]))


def mutants(tree, mutate):
    """Each tree with one slip in it, with the part that the slip touched."""
    yield from mutate(tree)
    own = get_children(tree)
    for place, child in enumerate(own):
        for touched, mutant in mutants(child, mutate):
            parts = iter([*own[:place], mutant, *own[place + 1 :]])
            yield touched, map_children(tree, lambda _, parts=parts: next(parts))


@pytest.fixture
def decided(monkeypatch):
    """Each claim that a derivation makes, with the verifier that judged it."""
    seen, decide = [], Verifier.decide_claim

    def spy(verifier, claim):
        seen.append((verifier, claim))
        return decide(verifier, claim)

    monkeypatch.setattr(Verifier, "decide_claim", spy)
    return seen


@pytest.mark.parametrize("mutate", [flipped_signs, dropped_factors, exponents_off_by_one])
@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("mle", "X_i ~ Bernoulli(theta)"),
        ("mle", "X_i ~ Normal(mu, v)"),
        ("mle", "X_i ~ Pareto(c, a)"),
        ("mle", "T_i ~ RightCensored(Exponential(mean=theta), d_i)"),
        ("posterior", "X_i ~ Bernoulli(theta); theta ~ Beta(r, s)"),
        ("posterior", "X_i ~ Poisson(lambda); lambda ~ Gamma(a, b)"),
        ("posterior", "X_i ~ Uniform(0, theta); theta ~ Pareto(c, a)"),
    ],
)
def test_every_mutant_is_refuted(decided, task, model, mutate):
    getattr(symstat, task)(model)
    verdicts, survivors = Counter(), []
    for verifier, claim in list(decided):
        sides = claim.statement.operands
        for place, op in enumerate(claim.statement.ops, 1):
            for touched, mutant in mutants(sides[place], mutate) if op in EQUALITIES else ():
                if op == "propto" and is_constant(touched, verifier.parameters):
                    continue
                statement = replace(
                    claim.statement, operands=(*sides[:place], mutant, *sides[place + 1 :])
                )
                verdict = verifier.decide_claim(replace(claim, statement=statement)).verdict
                verdicts[verdict] += 1
                survivors += [to_text(statement)] * (verdict is Verdict.HOLDS)
    assert not survivors, "\n".join(survivors)
    # A mutant that has no value anywhere, such as log(-1 - theta), is undecided.
    assert verdicts[Verdict.FAILS] >= max(1, 3 * verdicts[Verdict.UNDECIDED])


def is_constant(touched, parameters):
    """Under ∝ a factor without the parameter may go."""
    return not isinstance(touched, Sym) and set(list_symbols(touched)).isdisjoint(parameters)


def test_a_refuted_step_stops_the_derivation(monkeypatch):
    from symstat.inference.likelihood import score

    slope = score.compute_derivative
    monkeypatch.setattr(score, "compute_derivative", lambda term, symbol: 2 * slope(term, symbol))
    with pytest.raises(symstat.RefutedStep):
        symstat.mle("X_i ~ Poisson(lambda)")


def test_a_step_that_cannot_be_decided_says_so_in_the_handout(monkeypatch):
    from symstat.numeric import evaluate

    def diverges(*_):
        raise ArithmeticError

    monkeypatch.setattr(evaluate, "integrate_with_error", diverges)
    result = symstat.posterior("X_i ~ Poisson(r); r ~ Gamma(a, b)")
    assert "unverified" in {step["check"] for step in result.to_dict()["steps"]}
    assert "unverified" in result.latex()
