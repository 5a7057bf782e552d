"""The verifier's definition of the moments of an estimator that is a polynomial in the sample."""

from collections.abc import Sequence

from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.distributions.expectation import build_expectation, build_sample_expectation
from symstat.inference.estimation.estimator_forms import PolynomialForm, find_polynomial_form
from symstat.inference.estimation.estimators import Estimator
from symstat.model.model import Sample
from symstat.syntax.build import make_number
from symstat.syntax.tree import (
    IndexedReduction,
    Node,
    get_symbol,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.expectation.writer import ExpectationWriter


def map_single_observations(estimator: Estimator, builder: ScalarBuilder) -> dict[Node, Node]:
    """Map each single observation in `estimator`, such as `x_2`, to a sum from 2 to 2."""
    return {
        make_variable(single.name): IndexedReduction(
            "sum", make_variable(x.name), str(builder.scope[x].index), *[make_number(k)] * 2
        )
        for single, (x, k) in estimator.single_observations.items()
    }


def build_enumerated_moment(
    estimator: Estimator, order: int, writers: Sequence[ExpectationWriter]
) -> Node | None:
    """Return the mean of `estimator` to the power `order`, as an enumeration of samples.

    Return None if `estimator` is not a polynomial in one function of each sample's observations.
    """
    builder, expr = writers[0].builder, estimator.expr**order
    forms: list[tuple[Sample, ExpectationWriter, PolynomialForm | None]] = []
    for sample, writer in zip(builder.model.samples, writers, strict=True):
        x, form = sample.variables[0], None
        singles = [s for s, (column, _) in estimator.single_observations.items() if column == x]
        if not expr.has(*sample.variables, *singles):
            continue
        if sample.index is not None:
            if (form := find_polynomial_form(expr, x, singles)) is None:
                return None
            expr = form.expr
        forms.append((sample, writer, form))
    tree = substitute_variables(builder.to_tree(expr), map_single_observations(estimator, builder))
    for sample, writer, form in forms:
        tree = _build_sample_mean(tree, sample, writer, form)
    return tree


def _build_sample_mean(
    tree: Node, sample: Sample, writer: ExpectationWriter, form: PolynomialForm | None
) -> Node:
    """Return the mean of `tree` over `sample`. `form` is None for a single observation."""
    builder, distribution = writer.builder, writer.random_variable.distribution
    if form is None:
        return build_expectation(tree, distribution)

    def define_mean(polynomial: Node) -> Node:
        return builder.define_hidden_name(build_expectation(polynomial, distribution))

    base = get_symbol(make_variable(sample.variables[0].name)).base
    size, feature = builder.to_tree(sample.size), builder.to_tree(form.feature)
    return build_sample_expectation(tree, base, size, form.degree, define_mean, feature)
