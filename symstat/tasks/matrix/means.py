"""The maximum likelihood estimate of a mean vector, through the normal equations."""

from symstat.algebra.matrix.calculus import compute_gradient
from symstat.algebra.matrix.polynomials import Atom, Polynomial
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, join_sentences
from symstat.inference.matrix.kernels import QuadraticKernel, match_quadratic_kernel
from symstat.syntax.build import make_product, make_relation, make_transpose
from symstat.syntax.tree import TWO, Call, Deriv, Sym
from symstat.tasks.matrix.profile import ProfileLikelihood
from symstat.tasks.matrix.ranks import assume_definiteness, describe_null_direction
from symstat.verify.claims import Claim


def write_mean_estimate(profile: ProfileLikelihood, vector: Atom) -> bool:
    """Write the estimate of `vector`, and return whether it is unique."""
    builder, to_tree, node = profile.builder, profile.builder.to_tree, vector.tree
    quadratic = match_quadratic_kernel(profile.log_likelihood, vector)
    profile.reject_coupled_estimate(vector, quadratic.center)
    score = compute_gradient(profile.log_likelihood, vector)
    builder.add_step(
        _describe_gradient_rule(builder),
        Claim(make_relation(Deriv(profile.build_function_node(), node), "=", to_tree(score))),
    )
    if not quadratic.is_definite and builder.is_singular(quadratic.matrix):
        reason = describe_null_direction(builder, quadratic, node, "likelihood")
        builder.add_step(join_sentences(reason, Message("matrix_mle.unidentified", vector=node)))
        return False
    hat, definition = profile.define_estimate(node, quadratic.center)
    builder.add_step(
        Message("matrix_mle.score_equation", is_definite=quadratic.is_definite),
        Claim(make_relation(to_tree(quadratic.matrix * hat), "=", to_tree(quadratic.vector))),
    )
    inversion = Message("matrix_mle.invert")
    text = join_sentences(assume_definiteness(builder, quadratic), inversion)
    builder.add_step(text, Claim(definition), boxed=True, summary=inversion)
    _write_maximum_check(profile, vector, quadratic, hat)
    if not quadratic.is_definite:
        profile.intermediate_nodes += [to_tree(quadratic.matrix), to_tree(quadratic.vector)]
    is_short = len(quadratic.center) == len(quadratic.center.terms[0][1]) == 1
    profile.log_likelihood = profile.log_likelihood.substitute_atom(
        vector, quadratic.center if is_short else hat
    )
    profile.estimates[node] = to_tree(hat)
    profile.information[vector] = quadratic.matrix.scale_coefficients(quadratic.scale)
    return True


def _write_maximum_check(
    profile: ProfileLikelihood, vector: Atom, quadratic: QuadraticKernel, hat: Polynomial
) -> None:
    """Write that the log-likelihood at `hat` exceeds that at any other value of `vector`."""
    builder, node, estimate = profile.builder, vector.tree, profile.builder.to_tree(hat)
    offset = (vector.polynomial - hat).single_term
    form = offset.transpose * quadratic.matrix.single_term * offset
    excess = builder.to_tree(form.scale_coefficients(quadratic.scale / 2))
    others = map(builder.model.get_node, builder.list_other_unknowns(vector))
    builder.add_step(
        Message("matrix_mle.quadratic_maximum", others=others, vector=node),
        profile.build_maximum_claim(node, estimate, excess),
        punctuation=",",
    )
    builder.add_remark(Message("matrix_mle.equality", equation=make_relation(node, "=", estimate)))
    if kind := _classify_least_squares(quadratic.matrix):
        builder.add_remark(Message("matrix_mle.least_squares", kind=kind))


def _describe_gradient_rule(builder: MatrixBuilder) -> Message:
    r = builder.create_symbol(Sym("r", is_array=True), Sym("z", is_array=True))
    a = builder.create_symbol(Sym("A", is_array=True), Sym("M", is_array=True))
    form, gradient = make_product([make_transpose(r), a, r]), make_product([TWO, a, r])
    return Message("matrix_mle.gradient", form=form, gradient=gradient, matrix=a)


def _classify_least_squares(matrix: Polynomial) -> str | None:
    """Return the kind of least squares whose normal equations have `matrix`, if there is one."""
    (_, factors), *others = matrix
    if others or len(factors) < 2:
        return None
    is_weighted = any(isinstance(f.atom.tree, Call) for f in factors)
    return "ordinary" if len(factors) == 2 else "weighted" if is_weighted else "generalised"
