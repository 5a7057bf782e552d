"""Judging whether the user's own formula is the one that was derived."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from symstat.algebra.scope import Scope
from symstat.checker.answers.comparison import Outcome, Report
from symstat.checker.answers.components import list_entries, list_other_conventions
from symstat.checker.answers.domain import MAX_SAMPLE_SIZE
from symstat.checker.answers.parsing import Answer, parse_answer
from symstat.checker.answers.problem import ESTIMATING_TASKS, Problem, collect_definitions
from symstat.checker.answers.resolution import UnresolvedName, get_key, list_keys
from symstat.checker.answers.sampling import draw_simple_points
from symstat.checker.answers.sufficiency import compare_statistics
from symstat.checker.answers.verdicts import build_finding, format_values, select_values
from symstat.checker.diagnostics import Diagnostic
from symstat.checker.hints import differing_term, repair
from symstat.derivation.number_nodes import to_literal
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.errors import SymstatError
from symstat.model.matrix_model import MatrixModel
from symstat.model.model import Model
from symstat.numeric.calculator import Calculator
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import decorate_variable, make_relation
from symstat.syntax.tree import (
    ONE,
    TWO,
    DistributionNode,
    Group,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    list_symbols,
    make_variable,
    substitute_variables,
    walk_tree,
)
lazy from symstat.checker.answers.matrices import judge_matrix_answer

MAX_REPAIR_SEARCHES = 4
_EMPTY_MODEL = Model((), (), Scope({}), (), {})
_VERDICT_ORDER = ("wrong", "unchecked", "correct")
_CONVENTIONAL_KEYS = ("natural_parameter", "log_partition")


def compare_answer(
    derivation: Derivation, model: Model | MatrixModel, inputs: Calculator, text: str
) -> Diagnostic:
    """Judge `text`: a formula, `key = formula` for one of several results, or a distribution."""
    answer = parse_answer(text, derivation, isinstance(model, MatrixModel))
    sides = answer.tree.operands if isinstance(answer.tree, Relation) else (answer.tree,)
    findings = [_judge_side(replace(answer, tree=s), derivation, model, inputs) for s in sides]
    return min(findings, key=lambda finding: _VERDICT_ORDER.index(finding.verdict))


def _judge_side(
    answer: Answer, derivation: Derivation, model: Model | MatrixModel, inputs: Calculator
) -> Diagnostic:
    """Judge one side of a chain such as `k/n = 3/7 approx 0.43`."""
    if isinstance(model, MatrixModel):
        value = _build_value_tree(answer.result)
        if value is None or list_symbols(answer.tree):
            return judge_matrix_answer(answer, derivation, model)
        model = _EMPTY_MODEL  # numbers are compared with numbers, whatever their shape
    expected = (
        make_variable(answer.key)
        if isinstance(answer.result.tree, Relation)
        else answer.result.tree
    )
    definitions = collect_definitions(derivation, model, answer.key)
    problem = Problem(model, derivation, answer.key, expected, answer.tree, definitions)
    try:
        if answer.key == "statistic":
            return _judge_statistic(problem)
        return _judge_formula(problem, answer, _collect_given_values(model, inputs))
    except UnresolvedName as error:
        return Diagnostic("unchecked", str(error))


def _judge_formula(problem: Problem, answer: Answer, given: Numbers) -> Diagnostic:
    """The answer is correct if any reading of it is, and wrong only if all of them are."""
    attempts = []
    for reading, qualifier in _list_readings(problem, answer, given):
        comparison, report = reading.search()
        finding = build_finding(report, list_keys(*comparison.list_trees()), qualifier)
        if report.is_correct:
            return finding
        attempts.append((reading, report, finding))
    if undecided := next((a for a in reversed(attempts) if not a[1].is_wrong), None):
        return undecided[2]
    reading, report, finding = attempts[-1]
    if doubt := _find_doubt(reading):
        return Diagnostic("unchecked", doubt)
    return _add_hint(finding, reading, report)


def _list_readings(
    problem: Problem, answer: Answer, given: Numbers
) -> Iterator[tuple[Problem, str]]:
    """Yield each reading with the words that qualify it. The last supplies the counterexample."""
    has_decimals = any(
        isinstance(part, Num) and "." in part.text for part in walk_tree(problem.actual)
    )
    value = _build_value_tree(answer.result)
    if value is not None and not list_symbols(problem.actual):
        numerical = replace(problem, expected=value, fixed=given, is_numerical=True)
        yield numerical, " for these numbers"
        if has_decimals:
            yield replace(numerical, rounded_digits=1), " for these numbers, to the digits shown"
        return
    if Pow(Sym("S"), TWO) in walk_tree(problem.actual) and Sym("S") in problem.definitions:
        conventional = {k: v for k, v in problem.definitions.items() if k != Sym("S")}
        with suppress(UnresolvedName):
            replace(problem, definitions=conventional).build_comparison()
            yield replace(problem, definitions=conventional), ", with S² as the sample variance"
    yield problem, ""
    qualifier = ""
    if fixed := _select_substituted_values(problem, given):
        values = format_values(select_values(dict(sorted(fixed.items())), fixed))
        problem, qualifier = replace(problem, fixed=fixed), f" for {values}"
        yield problem, qualifier
    if has_decimals:
        yield replace(problem, rounded_digits=2), f"{qualifier}, to the digits shown"


def _collect_given_values(model: Model, inputs: Calculator) -> Numbers:
    """Return the user's data and values, under their keys in a point."""
    given: Numbers = {}
    for range_ in model.space.ranges:
        key = get_key(range_)
        value = (
            inputs.compute_value(range_.variable)
            if range_.size is None
            else inputs.numbers.get(key)
        )
        if value is not None and (range_.size is None or len(value) <= MAX_SAMPLE_SIZE):
            given[key] = float(value) if range_.size is None else list(map(float, value))
    return given


def _select_substituted_values(problem: Problem, given: Numbers) -> Numbers:
    """Return the given values that the answer may have put in, as 3 is for n in `sum(x)/3`."""
    comparison, space = problem.build_comparison(), problem.model.space
    used = list_keys(*(component.actual for component in comparison.components))
    written = {symbol.name for symbol in list_symbols(problem.actual)}
    literals = [part for part in walk_tree(problem.actual) if isinstance(part, Num) and part != ONE]
    largest = max((math.inf if "." in n.text else float(n.text) for n in literals), default=0)
    sizes = comparison.domain.size_keys
    omitted = {key for key in given if key not in used and key not in sizes}
    omitted &= list_keys(*comparison.list_trees())
    omitted |= {key for key in (sizes & given.keys()) - written if given[key] <= 2 * largest}
    columns = (r.size for r in space.ranges if r.size is not None and get_key(r) in omitted)
    return {key: given[key] for key in omitted | (list_keys(*columns) & given.keys())}


def _build_value_tree(result: Quantity | NamedDistribution) -> Node | None:
    """Return `result` with its numerical values for its formulas, if it has them all."""

    def build_literal(value: float | list[Any]) -> Node:
        return (
            Group("()", tuple(map(build_literal, value)))
            if isinstance(value, list)
            else to_literal(value)
        )

    if isinstance(result, Quantity):
        return None if result.value is None else build_literal(result.value)
    values = [parameter.value for parameter in result.parameters if parameter.value is not None]
    if len(values) < len(result.parameters) or not isinstance(result.tree, DistributionNode):
        return None
    return replace(result.tree, args=tuple(map(build_literal, values)))


def _find_doubt(problem: Problem) -> str:
    """Return why a counterexample does not prove a mistake, or an empty string if it does."""
    if problem.key in _CONVENTIONAL_KEYS:
        return "It is not the derived one, but an exponential family has many equivalent forms."
    if isinstance(problem.actual, DistributionNode):
        for law in list_other_conventions(problem.actual):
            if replace(problem, actual=law).search()[1].is_correct:
                keyword = next(k for k in law.keywords if k not in problem.actual.keywords)
                return f"It holds in the other parameterisation; for that, write {keyword}=."
    others = [make_variable(p.name) for p in problem.model.parameters if p.name != problem.key]
    hats = {variable: decorate_variable(variable, accent="hat") for variable in others}
    with_hats = substitute_variables(problem.actual, hats)
    if problem.derivation.task in ESTIMATING_TASKS and with_hats != problem.actual:
        with suppress(UnresolvedName):
            if replace(problem, actual=with_hats).search()[1].is_correct:
                return "It holds if each parameter in it means its estimate; write hat(...)."
    return ""


def _add_hint(finding: Diagnostic, problem: Problem, report: Report) -> Diagnostic:
    """Add the first small edit of the answer that passes the whole search."""
    assert report.failure is not None
    point, searches = report.failure.point, iter(range(MAX_REPAIR_SEARCHES))

    def is_correct(candidate: Node) -> bool:
        edited = replace(problem, actual=candidate, rounded_digits=None)
        with suppress(UnresolvedName, SymstatError):
            comparison = edited.build_comparison()
            points = draw_simple_points(comparison.domain)
            outcomes = (comparison.compare_at(trial).outcome for trial in points)
            if comparison.is_equal_at(point) and Outcome.DIFFERENT not in outcomes:
                return next(searches, None) is not None and edited.search()[1].is_correct
        return False

    if problem.is_numerical:
        return finding
    source = make_relation(problem.expected, "=", problem.expected)
    if (fix := repair(problem.actual, source, is_correct)) is None:
        return replace(finding, term=differing_term(problem.expected, problem.actual))
    return replace(finding, hint=fix.hint, term=fix.term, repaired=fix.tree)


def _judge_statistic(problem: Problem) -> Diagnostic:
    resolver = problem.build_resolver()
    expected, actual = (
        [resolver.resolve(entry) for entry in list_entries(tree)]
        for tree in (problem.expected, problem.actual)
    )
    parameters = {parameter.name for parameter in problem.model.parameters}
    if unknown := sorted(list_keys(*actual) & parameters):
        return Diagnostic("unchecked", f"It is not a statistic, since it depends on {unknown[0]}.")
    if len(expected) == len(actual) and problem.search()[1].is_correct:
        return Diagnostic("correct", "It equals the derived answer.")
    domain = replace(problem, actual=problem.expected).build_comparison().domain
    return compare_statistics(expected, actual, domain)
