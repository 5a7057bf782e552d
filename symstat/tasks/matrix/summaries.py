"""The propriety of a posterior, its moments, and the interpretation of its mean."""

from symstat.algebra.display_trees import build_inequality_tree
from symstat.algebra.inequalities import Inequality, make_inequality
from symstat.algebra.matrix.polynomials import Atom, Polynomial
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, Rule, join_sentences
from symstat.derivation.steps import Row
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import find_family
from symstat.distributions.family import instantiate_condition
from symstat.distributions.matrices import NORMAL, find_matrix_family
from symstat.inference.matrix.kernels import QuadraticKernel, ScaleKernel, identify_scale_family
from symstat.model.matrix_model import Unknown
from symstat.syntax.build import make_call, make_relation
from symstat.syntax.tree import (
    ZERO,
    Apply,
    DistributionNode,
    Node,
    Relation,
    Sym,
    get_name,
    make_variable,
)
from symstat.tasks.sections.bayes.family_summaries import SUMMARY_OPERATORS
from symstat.verify.claims import Claim


def assume_propriety(
    builder: MatrixBuilder, unknown: Unknown, kernel: ScaleKernel, is_conditional: bool = False
) -> bool:
    """Write the conditions for `kernel` to be integrable in `unknown`; return False if one fails.

    Proper priors inequality none. If `is_conditional`, only the prior of `unknown` matters.
    """
    node, priors = builder.model.get_node(unknown), builder.model.priors
    if any(block.distribution_node for block in priors if block.variable == node) and (
        is_conditional or all(block.distribution_node for block in priors)
    ):
        return True
    if not kernel.rate:
        builder.add_step(Message("matrix_summaries.saturated"))
        return False
    shape = builder.algebra.build_scalar_tree(
        identify_scale_family(kernel, unknown, builder.algebra)[1]
    )
    rate = builder.to_tree(kernel.rate.scale_coefficients(1 / kernel.rate.terms[0][0]))
    if isinstance(unknown, Atom):
        required = [
            instantiate_condition(
                "v > d - 1", {Sym("v"): shape, Sym("d"): make_variable(unknown.shape[0])}
            ),
            make_relation(make_call("det", rate), ">", ZERO),
        ]
    else:
        required = [make_relation(shape, ">", ZERO), make_relation(rate, ">", ZERO)]
    required[:1] = _filter_undecided_conditions(builder, required[:1]) or []
    builder.conditions += required
    text = Message("matrix_summaries.propriety", conditions=required)
    if builder.is_singular(kernel.rate) or False in map(
        builder.calculator.evaluate_condition, required
    ):
        builder.add_step(join_sentences(text, Message("matrix_summaries.improper")))
        return False
    builder.add_step(text)
    return True


def _filter_undecided_conditions(
    builder: MatrixBuilder, conditions: list[Relation]
) -> list[Relation] | None:
    """Return the unproved `conditions`, simplified, or None if one is refuted."""
    scope, undecided = builder.algebra.scope, []
    for left, op, right in (link for condition in conditions for link in condition.iterate_links()):
        inequality = make_inequality(
            builder.algebra.to_polynomial(left).scalar_value,
            op,
            builder.algebra.to_polynomial(right).scalar_value,
        )
        inequality = Inequality(inequality.difference.as_content_primitive()[1], inequality.strict)
        if inequality.is_refuted(scope):
            return None
        undecided += (
            [] if inequality.is_proved(scope) else [build_inequality_tree(inequality, scope)]
        )
    return undecided


def write_summaries(
    builder: MatrixBuilder, variable: Node, distribution: DistributionNode
) -> list[Node]:
    """Write the moments of `variable` under `distribution`; return the names to evaluate."""
    is_only_parameter, matrix_family = (
        len(builder.parameters) == 1,
        find_matrix_family(distribution.name),
    )
    suffix = "" if is_only_parameter else f"[{get_name(variable)}]"
    builder.results[f"posterior{suffix}"] = builder.build_distribution(distribution)
    family = matrix_family or find_family(distribution.name)
    assert family is not None
    if matrix_family:
        arguments = matrix_family.bind_arguments(
            distribution.args, make_variable(builder.algebra.atoms[variable].shape[0])
        )
    else:
        arguments = dict(resolve_distribution(distribution, [variable]).arguments)
    rows, names, values = [], list[Node](), {}
    for quantity, head in list(SUMMARY_OPERATORS.items())[: 3 if is_only_parameter else 2]:
        for conditions, formula in family.get_cases(quantity, arguments)[:1]:
            if (required := _filter_undecided_conditions(builder, conditions)) is None:
                continue
            name = Apply(head, (variable,), builder.data)
            value = builder.algebra.to_polynomial(formula)
            tree = builder.to_tree(value)
            builder.define_name(name, formula)
            claim = Claim(make_relation(name, "=", tree), assumptions=tuple(required))
            rule = Rule("matrix_summaries.condition", conditions=required) if required else ()
            rows.append(Row(claim, rule))
            if False not in map(builder.calculator.evaluate_condition, required):
                values[quantity + suffix] = value
                if not (isinstance(tree, Sym) and tree in builder.aliases):
                    names.append(name)
    if matrix_family is NORMAL:
        mean, covariance = distribution.args
        builder.add_remark(Message("matrix_summaries.normal", mean=mean, covariance=covariance))
        names = [name for name in names if getattr(name, "head", None) != Sym("mode")]
    else:
        builder.add_step(Message("matrix_summaries.moments", family=family.display_name), *rows)
    builder.results |= {key: builder.build_quantity(value) for key, value in values.items()}
    return names


def write_mean_interpretation(
    builder: MatrixBuilder, quadratic: QuadraticKernel, mean: Polynomial
) -> None:
    """Write `mean` as a ridge estimate, a weighted average or a least squares estimate."""
    matrix, vector, mean_tree = quadratic.matrix, quadratic.vector, builder.to_tree(mean)
    identity_terms = [term for term in matrix if term[1][0].atom.kind == "identity"]
    gram_terms = [term for term in matrix if len(term[1]) > 1]
    if len(matrix) == 2 and len(identity_terms) == len(gram_terms) == len(vector) == 1:
        scale = gram_terms[0][0]
        ridge = matrix.scale_coefficients(1 / scale).inverse * vector.scale_coefficients(1 / scale)
        penalty = builder.algebra.build_scalar_tree(identity_terms[0][0] / scale)
        claim = Claim(make_relation(mean_tree, "=", builder.to_tree(ridge)))
        builder.add_step(Message("matrix_summaries.ridge", penalty=penalty), claim)
    elif len(matrix) == 2:
        builder.add_remark(Message("matrix_summaries.precision_weights", mean=mean_tree))
    elif len(quadratic.center) == 2 and quadratic.is_definite:
        builder.add_remark(Message("matrix_summaries.weighted_average", mean=mean_tree))
    elif getattr(mean_tree, "accent", "") == "hat":
        builder.add_remark(Message("matrix_summaries.least_squares", mean=mean_tree))
