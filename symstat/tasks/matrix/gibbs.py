"""The full conditionals of a model of vectors."""

from symstat.algebra.matrix.polynomials import Atom
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.results import Derivation
from symstat.derivation.sections import SectionKind
from symstat.distributions.matrices import NORMAL
from symstat.inference.matrix.kernels import is_vector, match_quadratic_kernel, match_scale_kernel
from symstat.model.matrix_data import MatrixInputs
from symstat.model.matrix_model import MatrixModel
from symstat.syntax.build import make_relation
from symstat.syntax.tree import ConditionalNode, get_name
from symstat.tasks.matrix.bayes import write_joint_density
from symstat.tasks.matrix.conditionals import (
    ConditionalWriter,
    write_normal_conditional,
    write_scale_conditional,
)
from symstat.tasks.matrix.numbers import write_values
from symstat.tasks.matrix.ranks import describe_null_direction
from symstat.tasks.matrix.summaries import assume_propriety

TITLE = Message("matrix_bayes.gibbs_title")


def derive_gibbs(model: MatrixModel, inputs: MatrixInputs) -> Derivation:
    """Derive the full conditional distribution of each unknown of `model`."""
    builder, draws = MatrixBuilder(model, inputs), []
    goal = Message("matrix_bayes.gibbs_goal", parameters=builder.parameters)
    logarithm, joint = write_joint_density(builder, goal)
    statistics = list(builder.aliases)
    for unknown in model.unknowns:
        node = model.get_node(unknown)
        given = list(map(model.get_node, builder.list_other_unknowns(unknown)))
        heading = Message("matrix_bayes.full_conditional_heading", variable=node)
        builder.begin_section(SectionKind.CONDITIONAL, heading)
        target = ConditionalWriter(builder, unknown, given, joint, (node,))
        if isinstance(unknown, Atom) and is_vector(unknown):
            quadratic = match_quadratic_kernel(logarithm, unknown)
            if not quadratic.is_definite and builder.is_singular(quadratic.matrix):
                reason = describe_null_direction(builder, quadratic, node, "density")
                builder.add_step(join_sentences(reason, Message("matrix_bayes.no_conditional")))
                return builder.build_derivation("gibbs", TITLE, "none")
            distribution = builder.build_distribution_node(
                NORMAL.name, write_normal_conditional(target, logarithm, quadratic)
            )
        else:
            lead = Message("matrix_bayes.keep_factors", variable=node)
            kernel = match_scale_kernel(logarithm, unknown, builder.algebra)
            if not assume_propriety(builder, unknown, kernel, is_conditional=True):
                return builder.build_derivation("gibbs", TITLE, "none")
            distribution, _ = write_scale_conditional(target, logarithm, kernel, lead)
        builder.results[get_name(node)] = builder.build_distribution(distribution)
        draws.append(
            make_relation(ConditionalNode(node, (*given, *builder.data)), "~", distribution)
        )
    builder.begin_section(SectionKind.SAMPLER)
    builder.add_step(Message("matrix_bayes.sampler"), *draws)
    if not all(block.distribution_node for block in model.priors):
        builder.add_remark(Message("matrix_bayes.sampler_caveat"))
    write_values(builder, statistics, [name for name in builder.aliases if name not in statistics])
    return builder.build_derivation("gibbs", TITLE, "closed_form")
