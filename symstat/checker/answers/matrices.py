"""Judging an answer for a model of vectors and matrices."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from symstat.checker.answers.parsing import Answer
from symstat.checker.array_readings import judge_shapes
from symstat.checker.arrays import find_arrays
from symstat.checker.compare import Attempt, Comparer, Link, claim_of
from symstat.checker.context import Context, Form
from symstat.checker.declarations import declared_by
from symstat.checker.diagnosis import false_link
from symstat.checker.diagnostics import Diagnostic
from symstat.checker.notation import law_as_density
from symstat.checker.premises import Premises
from symstat.derivation.results import Derivation, Quantity
from symstat.distributions.matrices import find_matrix_family
from symstat.model.matrix_model import MatrixModel
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import decorate_variable
from symstat.syntax.tree import Apply, Call, DistributionNode, Node, Sym, get_name, walk_tree
from symstat.verify.claims import Verdict

RESCALED_POINT_COUNT = 12
_CASE_FUNCTIONS = ("max", "min", "floor", "ceiling", "indicator")


def judge_matrix_answer(answer: Answer, derivation: Derivation, model: MatrixModel) -> Diagnostic:
    """Compare at random matrices of several shapes, with entries of both signs and many scales."""
    premises = Premises(vectors=model)
    context, definitions = Context(premises), dict(derivation.notation)
    for parameter in premises.parameters() if derivation.task == "mle" else ():
        estimate = derivation.results[get_name(parameter)]
        if isinstance(estimate, Quantity) and get_name(parameter) != answer.key:
            definitions[decorate_variable(parameter, accent="hat")] = estimate.tree
    for name, value in definitions.items():
        context.remember(name, Form(value))
    link = _build_link(answer, premises)
    sides = [link.left, link.right, *definitions.values()]
    context.arrays = find_arrays(sides, list(declared_by(model)), "")
    comparer = Comparer(context, frozenset(), doubts_signs=True)
    attempt = comparer.confirm(link)
    if attempt and attempt.verdict is Verdict.HOLDS:
        return _judge_at_other_scales(link, attempt, comparer)
    if misfit := judge_shapes((link.left, link.right), context.arrays):
        return misfit
    if attempt is None or (doubt := comparer.doubt(link, attempt)):
        return Diagnostic("unchecked", doubt if attempt else "It is too long.")
    known = {
        symbol.name.partition("^")[0].removesuffix("_i").removesuffix("_j")
        for symbol in (*derivation.scope.domains, *derivation.scope.arrays)
    }
    if unknown := sorted(attempt.symbols()[1] - known):
        return Diagnostic("unchecked", f"{unknown[0]} is not in the model.")
    return false_link(link, attempt, comparer)


def _build_link(answer: Answer, premises: Premises) -> Link:
    expected, actual = answer.result.tree, answer.tree
    if not (isinstance(expected, DistributionNode) and isinstance(actual, DistributionNode)):
        return Link(expected, "=", actual)
    name, parameters = (
        answer.key.removeprefix("posterior[").removesuffix("]"),
        premises.parameters(),
    )
    variable = next((p for p in parameters if get_name(p) == name), parameters[0])

    def build_density(law: DistributionNode) -> Node:
        if find_matrix_family(expected.name):
            return Apply(Sym(law.name), (variable,), law.args, ";")
        return law_as_density(law, variable)

    return Link(build_density(expected), "=", build_density(actual))


def _judge_at_other_scales(link: Link, attempt: Attempt, comparer: Comparer) -> Diagnostic:
    """Only a formula with cases can agree at moderate scales and differ at others."""
    parts = (part for part in walk_tree(attempt.link.right) if isinstance(part, Call))
    if not any(part.name in _CASE_FUNCTIONS for part in parts):
        return Diagnostic("correct", "It equals the derived answer.")
    verifier, claim = attempt.verifier(), claim_of(attempt.link)
    for point in _draw_rescaled_points(attempt):
        if verifier.decide_claim(replace(claim, point=point)).verdict is Verdict.FAILS:
            return false_link(link, replace(attempt, verdict=Verdict.FAILS, point=point), comparer)
    reason = "It agrees wherever it was tried, but symstat could not reach all of its cases."
    return Diagnostic("unchecked", reason)


def _draw_rescaled_points(attempt: Attempt) -> Iterator[Numbers]:
    sampler, arrays = attempt.verifier().sampler, attempt.ground.arrays
    for serial in range(RESCALED_POINT_COUNT):
        random, point = Random(serial), sampler.sample_point(serial) or {}
        for key, value in point.items():
            entries = value if isinstance(value, list) else [value]
            if arrays and not isinstance(entries[0], int | float):
                factor = 10.0 ** random.randint(-5, 5)
                scaled = [entry * factor for entry in entries]
                point[key] = scaled if isinstance(value, list) else scaled[0]
        yield point
