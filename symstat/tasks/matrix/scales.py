"""The maximum likelihood estimate of a variance or a covariance matrix, or of its inverse."""

from sympy import Expr, S, Symbol

from symstat.algebra.display_trees import build_ordered_sum
from symstat.algebra.matrix.calculus import compute_gradient
from symstat.algebra.matrix.polynomials import Atom, Polynomial, from_scalar
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.steps import Row
from symstat.errors import CannotDerive
from symstat.inference.matrix.kernels import (
    ScaleKernel,
    list_scalar_score_terms,
    match_scale_kernel,
)
from symstat.model.matrix_model import Unknown
from symstat.syntax.build import make_call, make_equation, make_product, make_relation, make_sum
from symstat.syntax.tree import ONE, ZERO, Deriv, Neg, Node, Sym, get_symbol, make_variable
from symstat.tasks.matrix.profile import ProfileLikelihood
from symstat.verify.claims import Claim


def write_scale_estimate(profile: ProfileLikelihood, unknown: Unknown) -> bool:
    """Write the estimate of the scale parameter `unknown`, and return whether it exists."""
    kernel = match_scale_kernel(profile.log_likelihood, unknown, profile.builder.algebra)
    profile.reject_coupled_estimate(unknown, kernel.rate)
    if profile.estimates:
        text = Message("matrix_scales.substitute", estimates=profile.estimates.values())
        profile.builder.add_step(text, profile.build_expansion_claim())
    if reason := _describe_degeneracy(profile.builder, unknown, kernel.rate):
        unbounded = Message("matrix_scales.unbounded", is_matrix=isinstance(unknown, Atom))
        profile.builder.add_step(join_sentences(reason, unbounded))
        return False
    if isinstance(unknown, Atom):
        _write_covariance_estimate(profile, unknown, kernel)
    else:
        _write_variance_estimate(profile, unknown, kernel)
    return True


def _describe_degeneracy(
    builder: MatrixBuilder, unknown: Unknown, rate: Polynomial
) -> Message | None:
    """Return why `rate`, the sum of squares for `unknown`, is singular; None if it is not."""
    if not rate:
        return Message("matrix_scales.saturated")
    if builder.is_singular(rate):
        if isinstance(unknown, Atom):
            return Message("matrix_scales.singular", matrix=builder.to_tree(rate))
        return Message("matrix_scales.exact_fit")
    if isinstance(unknown, Atom) and all(len(factors) > 1 for _, factors in rate):
        if builder.calculator.can_evaluate(builder.to_tree(rate)):
            hint = "Write a model of numbers, with Normal."
            raise CannotDerive("These vectors have only one entry.", hint=hint)
        return Message("matrix_scales.low_rank", matrix=builder.to_tree(rate), rank=len(rate))
    return None


def _solve_score_equation(rate: Polynomial, count: Expr, is_inverse: bool) -> Polynomial:
    """Return `rate / count` if the kernel `is_inverse`, and else its inverse."""
    if is_inverse:
        return rate.scale_coefficients(1 / count)
    return rate.inverse.scale_coefficients(count)


def _write_variance_estimate(
    profile: ProfileLikelihood, unknown: Symbol, kernel: ScaleKernel
) -> None:
    builder, to_tree, node = profile.builder, profile.builder.to_tree, make_variable(unknown.name)
    logarithm, rate = profile.log_likelihood, kernel.rate
    if rate.scalar_value is None:
        coefficient = rate.terms[0][0] if len(rate) == 1 else S.Half
        squares, definition = builder.define_alias(
            builder.create_symbol(Sym("RSS"), Sym("Q")), rate.scale_coefficients(1 / coefficient)
        )
        builder.add_step(Message("matrix_scales.residual_sum"), definition)
        positive = make_relation(to_tree(squares), ">", ZERO)
        builder.add_remark(Message("matrix_scales.inexact_fit", condition=positive))
        builder.conditions.append(positive)
        profile.intermediate_nodes.append(to_tree(squares))
        power = -1 if kernel.is_inverse else 1
        logarithm += (rate - squares.scale_coefficients(coefficient)).scale_coefficients(
            unknown**power
        )
        rate = squares.scale_coefficients(coefficient)
    count = (-kernel.power if kernel.is_inverse else kernel.power).expand()
    log_unknown = builder.algebra.expand_scalar_log(unknown)
    terms = list_scalar_score_terms(logarithm, unknown, log_unknown)
    derivative = Deriv(profile.build_function_node(), node)
    claim = Claim(make_equation(derivative, build_ordered_sum(terms, builder.algebra.scope)))
    builder.add_step(Message("matrix_scales.differentiate"), claim)
    value = _solve_score_equation(rate, count, kernel.is_inverse)
    hat, definition = profile.define_estimate(node, value)
    builder.add_step(Message("matrix_scales.root"), Claim(definition), boxed=True)
    assert hat.scalar_value is not None
    factor = count / (unknown**2 if kernel.is_inverse else unknown * hat.scalar_value)
    difference = make_sum([to_tree(hat), Neg(node)])
    factored = make_product([builder.algebra.build_scalar_tree(factor), difference])
    claim = Claim(make_equation(derivative, factored))
    builder.add_step(Message("matrix_scales.unimodal", score=claim, estimate=to_tree(hat)))
    profile.estimates[node] = to_tree(hat)
    profile.information[unknown] = from_scalar(count / unknown**2)


def _write_covariance_estimate(
    profile: ProfileLikelihood, matrix: Atom, kernel: ScaleKernel
) -> None:
    builder, to_tree, node = profile.builder, profile.builder.to_tree, matrix.tree
    count = (-2 * kernel.power if kernel.is_inverse else 2 * kernel.power).expand()
    score = compute_gradient(profile.log_likelihood, matrix)
    first, second = _build_derivative_rules(builder, matrix, kernel)
    lead = Message("matrix_scales.derivative_rules", matrix=node)
    builder.add_step(lead, Row(first, side_formulas=(second,)), punctuation=",")
    builder.add_step(
        Message("matrix_scales.derivative"),
        Claim(make_relation(Deriv(profile.build_function_node(), node), "=", to_tree(score))),
    )
    rate = to_tree(kernel.rate)
    value = _solve_score_equation(kernel.rate, count, kernel.is_inverse)
    hat, definition = profile.define_estimate(node, value)
    left = (hat if kernel.is_inverse else hat.inverse).scale_coefficients(count)
    builder.add_step(
        Message(
            "matrix_scales.score_equation", is_inverse=kernel.is_inverse, estimate=to_tree(hat)
        ),
        Claim(make_relation(to_tree(left), "=", rate)),
    )
    builder.conditions.append(make_relation(make_call("det", rate), ">", ZERO))
    expanded = builder.expand_aliases(definition.operands[1], keep_means=True)
    condition = _build_size_condition(profile, matrix)
    builder.add_step(
        Message("matrix_scales.definite", matrix=rate, condition=condition),
        Claim(make_equation(*definition.operands, expanded)),
        boxed=True,
        summary=Message("matrix_scales.estimate_summary"),
    )
    ratio = (
        matrix.polynomial.inverse * hat if kernel.is_inverse else matrix.polynomial * hat.inverse
    )
    _write_maximum_check(profile, matrix, to_tree(hat), ratio, count)
    profile.estimates[node] = to_tree(hat)


def _write_maximum_check(
    profile: ProfileLikelihood, matrix: Atom, estimate: Node, ratio: Polynomial, count: Expr
) -> None:
    """Write that `estimate` is the maximum, by the eigenvalues of its `ratio` to `matrix`."""
    builder, to_tree = profile.builder, profile.builder.to_tree
    log_determinant = make_call("log", make_call("det", to_tree(ratio)))
    size = make_variable(matrix.shape[0])
    divergence = make_sum([to_tree(ratio.trace), Neg(log_determinant), Neg(size)])
    excess = make_product([builder.algebra.build_scalar_tree(count / 2), divergence])
    builder.add_step(
        Message("matrix_scales.comparison", matrix=matrix.tree),
        profile.build_maximum_claim(matrix.tree, estimate, excess),
    )
    eigenvalue = builder.create_symbol(Sym("lambda", "j"), Sym("gamma", "j"))
    builder.add_remark(
        Message(
            "matrix_scales.eigenvalues",
            term=make_sum([eigenvalue, Neg(make_call("log", eigenvalue)), Neg(ONE)]),
            eigenvalue=eigenvalue,
            matrix=to_tree(ratio),
            root=make_relation(eigenvalue, "=", ONE),
        )
    )


def _build_size_condition(profile: ProfileLikelihood, matrix: Atom) -> Node | None:
    """Return `n >= d + m`, for the order d of `matrix` and m estimated means; None without n."""
    builder = profile.builder
    if not (sizes := builder.model.sample_sizes):
        return None
    mean_count = sum(get_symbol(name).accent == "bar" for name in builder.aliases)
    minimum = Symbol(matrix.shape[0]) + min(mean_count, len(profile.estimates))
    total = make_sum(map(make_variable, sizes.values()))
    return make_relation(total, ">=", builder.algebra.build_scalar_tree(minimum))


def _build_derivative_rules(
    builder: MatrixBuilder, matrix: Atom, kernel: ScaleKernel
) -> list[Claim]:
    """Return the derivatives in `matrix` of its log-determinant and of the trace term."""
    operand = matrix.polynomial.inverse if kernel.is_inverse else matrix.polynomial
    terms = (
        builder.algebra.expand_log_determinant(matrix.polynomial),
        (operand * kernel.rate.single_term).trace,
    )
    return [
        Claim(
            make_relation(
                Deriv(builder.to_tree(part), matrix.tree),
                "=",
                builder.to_tree(compute_gradient(part, matrix)),
            )
        )
        for part in terms
    ]
