"""The distribution of one unknown given the rest, by recognising its kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import S

from symstat.algebra.matrix.polynomials import Atom, Polynomial, from_scalar
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, Rule
from symstat.derivation.steps import Row
from symstat.distributions.matrices import NORMAL
from symstat.inference.matrix.kernels import QuadraticKernel, ScaleKernel, identify_scale_family
from symstat.model.matrix_model import Unknown
from symstat.syntax.build import make_call, make_relation
from symstat.syntax.tree import (
    ConditionalNode,
    DistributionNode,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    walk_tree,
)
from symstat.tasks.matrix.ranks import assume_definiteness
from symstat.verify.claims import ProportionalityClaim


@dataclass
class ConditionalWriter:
    """A density that is proportional to `definition` as a function of `variables`."""

    builder: MatrixBuilder
    unknown: Unknown
    conditioning_variables: Sequence[Node]
    definition: Node
    variables: tuple[Node, ...]

    @property
    def node(self) -> Node:
        return self.builder.model.get_node(self.unknown)

    def build_rows(self, *kernels: tuple[Node, Rule | None]) -> list[Row]:
        """Return a chain of proportionality claims through `kernels`, without repetitions."""
        left: Node = self.builder.build_posterior_node(self.node, given=self.conditioning_variables)
        rows: list[Row] = []
        for kernel, reason in kernels:
            if kernel != left:
                claim = ProportionalityClaim(
                    make_relation(left, "propto", kernel), self.variables, self.definition
                )
                rows.append(Row(claim, reason or (), is_continuation=bool(rows)))
                left = kernel
        return rows

    def write_conclusion(self, family: str, distribution: DistributionNode) -> None:
        """Write the boxed statement of `distribution`, whose display name is `family`."""
        subject = ConditionalNode(self.node, (*self.conditioning_variables, *self.builder.data))
        claim = ProportionalityClaim(
            make_relation(subject, "~", distribution), self.variables, self.definition
        )
        self.builder.add_step(
            Message("matrix_conditionals.kernel", family=family), claim, boxed=True
        )


def write_normal_conditional(
    target: ConditionalWriter, logarithm: Polynomial, quadratic: QuadraticKernel
) -> tuple[Polynomial, Polynomial]:
    """Complete the square of `quadratic` in `logarithm`; return the mean and the covariance."""
    builder, vector, algebra = target.builder, target.unknown, target.builder.algebra
    assert isinstance(vector, Atom)
    v, scale = vector.polynomial, quadratic.scale

    def build_kernel(form: Polynomial) -> Node:
        factor = -scale / 2
        return make_call(
            "exp", algebra.build_factored_tree(form.scale_coefficients(factor), factor)
        )

    shift = quadratic.vector.single_term
    if len(quadratic.matrix) == 1:
        shift = quadratic.vector.scale_coefficients(scale).single_term.scale_coefficients(1 / scale)
    linear_term = (v.transpose * shift).scale_coefficients(S(2))
    expanded = v.transpose * quadratic.matrix.single_term * v - linear_term
    factors = algebra.build_exponential(logarithm.select_terms(vector))
    builder.add_step(
        Message("matrix_conditionals.expand", variable=target.node),
        *target.build_rows((factors, None), (build_kernel(expanded), None)),
    )
    builder.add_remark(assume_definiteness(builder, quadratic))
    mean, inverse, definitions = _define_normal_parameters(target, quadratic)
    if definitions:
        builder.add_step(Message("matrix_conditionals.definitions"), *definitions, punctuation=",")
    residual = (v - mean).single_term
    linear_term = (v.transpose * inverse.inverse * mean).scale_coefficients(S(2))
    square = residual.transpose * inverse.inverse * residual
    builder.add_step(
        Message("matrix_conditionals.complete_square", is_continuation=bool(definitions)),
        *target.build_rows(
            (build_kernel(v.transpose * inverse.inverse * v - linear_term), None),
            (build_kernel(square), Rule("matrix_conditionals.constant_factor")),
        ),
    )
    covariance = inverse.scale_coefficients(1 / scale)
    distribution = builder.build_distribution_node(NORMAL.name, [mean, covariance])
    target.write_conclusion(NORMAL.display_name, distribution)
    return mean, covariance


def _define_normal_parameters(
    target: ConditionalWriter, quadratic: QuadraticKernel
) -> tuple[Polynomial, Polynomial, list[Relation]]:
    """Return the mean and inverse matrix of `quadratic`, named if long, and their definitions."""
    builder = target.builder
    mean, inverse, definitions = quadratic.center, quadratic.matrix.inverse, []
    prior_symbols = _find_prior_symbols(builder, target.node)
    if inverse.terms[0][1][0].atom.kind == "bracket":
        inverse, definition = builder.define_alias(
            builder.create_symbol(*_list_updated_symbols(prior_symbols[1:], "V", "W")), inverse
        )
        definitions.append(definition)
        mean = inverse * quadratic.vector.single_term
    if len(mean) > 1 or any(len(factors) > 1 for _, factors in mean):
        is_flat = (
            not prior_symbols and len(quadratic.matrix) == 1 and len(builder.model.samples) == 1
        )
        hats = [Sym(get_symbol(target.node).base, "", "hat")] if is_flat else []
        symbol = builder.create_symbol(*hats, *_list_updated_symbols(prior_symbols[:1], "m", "mu"))
        mean, definition = builder.define_alias(symbol, mean)
        definitions.append(definition)
    return mean, inverse, definitions


def write_scale_conditional(
    target: ConditionalWriter, logarithm: Polynomial, kernel: ScaleKernel, lead: Message
) -> tuple[DistributionNode, ScaleKernel]:
    """Write the distribution with `kernel`; return it, and `kernel` with a named rate."""
    builder, unknown, algebra = target.builder, target.unknown, target.builder.algebra
    is_matrix = isinstance(unknown, Atom)
    before = algebra.build_exponential(logarithm.select_terms(unknown))
    rate, definitions = kernel.rate, []
    if len(rate) == 1 and not is_matrix and rate.scalar_value is None:
        coefficient = rate.terms[0][0]
        rate, definition = builder.define_alias(
            builder.create_symbol(Sym("RSS"), Sym("Q")), rate.scale_coefficients(1 / coefficient)
        )
        rate, definitions = rate.scale_coefficients(coefficient), [definition]
    elif len(rate) > 1 or len(rate.terms[0][1]) > 1:
        prior_symbols = (
            _find_prior_symbols(builder, target.node)[1:]
            if kernel.is_inverse or not is_matrix
            else []
        )
        symbol = builder.create_symbol(
            *_list_updated_symbols(prior_symbols, *(("Psi", "B") if is_matrix else ("b", "r")))
        )
        rate, definition = builder.define_alias(symbol, rate)
        definitions = [definition]
    named_kernel = ScaleKernel(kernel.power, rate, kernel.is_inverse)
    after = algebra.build_exponential(build_scale_log_kernel(named_kernel, unknown, builder))
    reason = Rule("matrix_model.cyclic_trace") if is_matrix else None
    builder.add_step(
        lead,
        *target.build_rows((before, None), (after, reason)),
        punctuation="," if definitions else ".",
    )
    if definitions:
        builder.add_step(Message("matrix_conditionals.where"), *definitions)
    distribution, family = build_scale_distribution(named_kernel, unknown, builder)
    target.write_conclusion(family, distribution)
    return distribution, named_kernel


def build_scale_log_kernel(
    kernel: ScaleKernel, unknown: Unknown, builder: MatrixBuilder
) -> Polynomial:
    """Return the log of `kernel`, as a function of `unknown`."""
    variable = unknown.polynomial if isinstance(unknown, Atom) else from_scalar(unknown)
    exponent = kernel.rate.single_term * (variable.inverse if kernel.is_inverse else variable)
    if isinstance(unknown, Atom):
        return builder.algebra.expand_log_determinant(variable).scale_coefficients(
            kernel.power
        ) - exponent.trace.scale_coefficients(S.Half)
    return builder.algebra.expand_scalar_log(unknown).scale_coefficients(kernel.power) - exponent


def build_scale_distribution(
    kernel: ScaleKernel, unknown: Unknown, builder: MatrixBuilder
) -> tuple[DistributionNode, str]:
    """Return the distribution of `unknown` with `kernel`, and its display name."""
    family, shape = identify_scale_family(kernel, unknown, builder.algebra)
    is_wishart = isinstance(unknown, Atom) and not kernel.is_inverse
    rate = kernel.rate.inverse if is_wishart else kernel.rate
    distribution = builder.build_distribution_node(family.name, [from_scalar(shape), rate])
    return distribution, family.display_name


def _find_prior_symbols(builder: MatrixBuilder, node: Node) -> list[Sym | None]:
    """Return the only known symbol in each argument of the prior of `node`, or else None."""
    distributions = (
        block.distribution_node
        for block in builder.model.priors
        if block.variable == node and block.distribution_node
    )
    unknown = {s for parameter in builder.parameters for s in list_symbols(parameter)}
    symbols = []
    for argument in next(distributions, DistributionNode("")).args:
        candidates = [
            s
            for s in list_symbols(argument)
            if s not in unknown and s.is_array == builder.algebra.has_arrays(argument)
        ]
        is_inverted = any(
            isinstance(p, Pow) and isinstance(p.exponent, Neg) for p in walk_tree(argument)
        )
        symbols.append(candidates[0] if len(candidates) == 1 and not is_inverted else None)
    return symbols


def _list_updated_symbols(prior_symbols: Sequence[Sym | None], *default_bases: str) -> list[Sym]:
    return [Sym(base, "n") for base in (*(s.base for s in prior_symbols if s), *default_bases)]
