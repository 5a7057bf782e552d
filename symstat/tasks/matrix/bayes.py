"""What the posterior and the full conditionals share: the prior, and Bayes' theorem."""

from symstat.algebra.matrix.polynomials import Polynomial, sum_polynomials
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message
from symstat.derivation.sections import SectionKind
from symstat.model.matrix_model import MatrixFactor
from symstat.syntax.build import make_product, make_relation
from symstat.syntax.tree import Apply, ConditionalNode, Node, Sym, get_symbol, list_symbols
from symstat.tasks.matrix.introduction import assume_positivity, write_likelihood, write_model
from symstat.verify.claims import Claim, ProportionalityClaim


def write_joint_density(builder: MatrixBuilder, goal: Message) -> tuple[Polynomial, Node]:
    """Write the model and `goal`; return the log of prior times likelihood, and that product."""
    write_model(builder, goal)
    assume_positivity(builder)
    prior = Apply(builder.pi, builder.parameters)
    logarithm = _write_prior(prior, builder) + write_likelihood(builder)
    builder.begin_section(SectionKind.POSTERIOR)
    joint = make_product([prior, Apply(Sym("L"), builder.parameters)])
    posterior = builder.build_posterior_node(*builder.parameters)
    kernel = builder.algebra.build_exponential(_select_parameter_terms(logarithm, builder))
    builder.add_step(
        Message("matrix_bayes.theorem", parameters=builder.parameters),
        ProportionalityClaim(make_relation(posterior, "propto", kernel), builder.parameters, joint),
    )
    return logarithm, joint


def _write_prior(prior: Apply, builder: MatrixBuilder) -> Polynomial:
    """Define and write the joint density `prior`, and return its logarithm."""
    algebra, priors = builder.algebra, builder.model.priors
    builder.begin_section(SectionKind.PRIOR)
    builder.define_function(prior, make_product(block.density for block in priors))
    logarithm = sum_polynomials(algebra.expand_logarithm(block.density) for block in priors)
    constant = logarithm - _select_parameter_terms(logarithm, builder)
    is_proper = all(block.distribution_node for block in priors)
    formula = algebra.build_exponential(logarithm, constant)
    density = Claim(make_relation(prior, "=" if is_proper else "propto", formula))
    if len(priors) == 1 and not is_proper:
        builder.add_step(Message("matrix_bayes.unnormalized_prior", density=density))
    else:
        statements = (_build_prior_statement(block, builder) for block in priors)
        builder.add_step(Message("matrix_bayes.prior", statements=statements), density)
    if conditions := dict.fromkeys(builder.conditions):
        builder.add_remark(Message("matrix_bayes.conditions", conditions=conditions))
    return logarithm


def _select_parameter_terms(logarithm: Polynomial, builder: MatrixBuilder) -> Polynomial:
    unknowns = builder.model.unknowns
    return Polynomial(
        term for term in logarithm if any(map(Polynomial([term]).has_unknown, unknowns))
    )


def _build_prior_statement(block: MatrixFactor, builder: MatrixBuilder) -> Node:
    if block.distribution_node is None:
        return make_relation(Apply(builder.pi, block.names), "propto", block.density)
    given = tuple(
        p for p in builder.parameters if get_symbol(p) in list_symbols(block.distribution_node)
    )
    return make_relation(
        ConditionalNode(block.variable, given) if given else block.variable,
        "~",
        block.distribution_node,
    )
