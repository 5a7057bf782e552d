"""The posterior of a mean vector, of its variance or covariance, or of both."""

from dataclasses import dataclass, replace

from sympy import Symbol

from symstat.algebra.matrix.polynomials import Atom, Polynomial, from_scalar
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.results import Derivation
from symstat.derivation.sections import SectionKind
from symstat.distributions.matrices import NORMAL, STUDENT_T
from symstat.errors import CannotDerive
from symstat.inference.matrix.kernels import (
    ScaleKernel,
    is_vector,
    match_quadratic_kernel,
    match_scale_kernel,
)
from symstat.model.matrix_data import MatrixInputs
from symstat.model.matrix_model import MatrixModel, Unknown
from symstat.syntax.build import make_call, make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Apply, DistributionNode, Div, Node, Pow, Sym
from symstat.tasks.matrix.bayes import write_joint_density
from symstat.tasks.matrix.conditionals import (
    ConditionalWriter,
    build_scale_distribution,
    write_normal_conditional,
    write_scale_conditional,
)
from symstat.tasks.matrix.numbers import write_values
from symstat.tasks.matrix.ranks import describe_null_direction
from symstat.tasks.matrix.summaries import (
    assume_propriety,
    write_mean_interpretation,
    write_summaries,
)
from symstat.verify.claims import Claim

_GIBBS_HINT = "Use gibbs for the full conditionals."


def derive_posterior(model: MatrixModel, inputs: MatrixInputs) -> Derivation:
    """Derive the posterior of `model`, which has at most one vector and one scale parameter."""
    builder = MatrixBuilder(model, inputs)
    vectors = [u for u in model.unknowns if isinstance(u, Atom) and is_vector(u)]
    scales = [u for u in model.unknowns if not is_vector(u)]
    if len(vectors) > 1 or len(scales) > 1:
        raise CannotDerive(
            "symstat finds the joint posterior of one vector and one scale parameter.",
            hint=_GIBBS_HINT,
        )
    goal = Message("matrix_bayes.posterior_goal", parameters=builder.parameters)
    writer = _PosteriorWriter(builder, *write_joint_density(builder, goal))
    statistics = list(builder.aliases)
    is_proper = all(map(writer.write_mean_posterior, vectors)) and all(
        map(writer.write_scale_posterior, scales)
    )
    if is_proper:
        result_nodes = [
            name for name in builder.aliases if name not in statistics
        ] + writer.result_nodes
        evidence = (
            writer.write_evidence()
            if all(block.distribution_node for block in model.priors)
            else []
        )
        write_values(builder, statistics, result_nodes + evidence)
    title = Message("matrix_bayes.posterior_title", is_regression=model.is_regression)
    return builder.build_derivation("posterior", title, "closed_form" if is_proper else "none")


@dataclass
class _NormalPosterior:
    vector: Atom
    mean: Polynomial
    covariance: Polynomial


class _PosteriorWriter:
    """`definition` is the marginal density of what remains, and `log_density` its logarithm."""

    def __init__(self, builder: MatrixBuilder, logarithm: Polynomial, joint: Node) -> None:
        self.builder, self.log_density = builder, logarithm
        self.joint = self.definition = joint
        self.normal: _NormalPosterior | None = None
        self.result_nodes: list[Node] = []

    def write_mean_posterior(self, vector: Atom) -> bool:
        """Write the posterior of `vector` given the scale, and return whether it is proper."""
        builder, others = self.builder, self.builder.list_other_unknowns(vector)
        quadratic = match_quadratic_kernel(self.log_density, vector)
        for other in filter(quadratic.center.has_unknown, others):
            names = f"{to_text(vector.tree)} and {to_text(builder.model.get_node(other))}"
            hint = f"{_GIBBS_HINT} Or scale the prior's covariance by the unknown one."
            raise CannotDerive(f"The joint posterior of {names} has no closed form.", hint=hint)
        if not quadratic.is_definite and builder.is_singular(quadratic.matrix):
            reason = describe_null_direction(builder, quadratic, vector.tree, "posterior")
            builder.add_step(join_sentences(reason, Message("matrix_bayes.improper")))
            return False
        given = list(map(builder.model.get_node, others))
        if given:
            heading = Message("matrix_bayes.conditional_heading", variable=vector.tree, given=given)
            builder.begin_section(SectionKind.CONDITIONAL, heading)
        target = ConditionalWriter(builder, vector, given, self.joint, (vector.tree,))
        mean, covariance = write_normal_conditional(target, self.log_density, quadratic)
        self.normal = _NormalPosterior(vector, mean, covariance)
        distribution = builder.build_distribution_node(NORMAL.name, [mean, covariance])
        if not given:
            self.result_nodes += write_summaries(builder, vector.tree, distribution)
        write_mean_interpretation(builder, quadratic, mean)
        is_average = all(len(word) == 1 for _, word in quadratic.center)
        at_mode = self.log_density.substitute_atom(vector, quadratic.center if is_average else mean)
        self._divide_by_density(
            at_mode,
            vector.tree,
            distribution,
            self._build_log_density(vector.tree, distribution).substitute_atom(vector, mean),
        )
        return True

    def write_scale_posterior(self, unknown: Unknown) -> bool:
        """Write the marginal posterior of the scale `unknown`; return whether it is proper."""
        builder, node = self.builder, self.builder.model.get_node(unknown)
        lead = Message("matrix_bayes.function_of", variable=node)
        if self.normal:
            self._begin_marginal_section(node)
            vector, mean = self.normal.vector.tree, builder.to_tree(self.normal.mean)
            lead = Message("matrix_bayes.integrate_vector", vector=vector, mean=mean)
        kernel = match_scale_kernel(self.log_density, unknown, builder.algebra)
        target = ConditionalWriter(builder, unknown, (), self.definition, builder.parameters)
        if not assume_propriety(builder, unknown, kernel):
            return False
        distribution, kernel = write_scale_conditional(target, self.log_density, kernel, lead)
        self.result_nodes += write_summaries(builder, node, distribution)
        if self.normal:
            self._write_student_marginal(self.normal, unknown, kernel, distribution)
        marginal = self._build_log_density(node, distribution)
        joint_constant = self.log_density - self.log_density.select_terms(unknown)
        self._divide_by_density(
            joint_constant, node, distribution, marginal - marginal.select_terms(unknown)
        )
        return True

    def write_evidence(self) -> list[Node]:
        """Write the evidence, and return the nodes to evaluate at the data."""
        builder = self.builder
        evidence = Apply(Sym("p"), builder.data)
        builder.define_reference(evidence, self.definition)
        builder.begin_section(SectionKind.EVIDENCE)
        formula = builder.algebra.build_exponential(self.log_density, self.log_density)
        claim = Claim(make_relation(evidence, "=", formula))
        builder.add_step(Message("matrix_bayes.evidence"), claim)
        quantity = builder.build_quantity(self.log_density)
        builder.results["log_evidence"] = replace(quantity, evidence=builder.find_evidence(formula))
        builder.register_formula(make_call("log", evidence), builder.to_tree(self.log_density))
        return [make_call("log", evidence)]

    def _begin_marginal_section(self, variable: Node) -> None:
        heading = Message("matrix_bayes.marginal_heading", variable=variable)
        self.builder.begin_section(SectionKind.MARGINAL, heading)

    def _build_log_density(self, variable: Node, distribution: DistributionNode) -> Polynomial:
        return self.builder.algebra.expand_logarithm(
            self.builder.build_density(variable, distribution)
        )

    def _divide_by_density(
        self, joint: Polynomial, variable: Node, distribution: DistributionNode, density: Polynomial
    ) -> None:
        self.log_density = joint - density
        self.definition = Div(self.definition, self.builder.build_density(variable, distribution))

    def _write_student_marginal(
        self,
        normal: _NormalPosterior,
        unknown: Unknown,
        kernel: ScaleKernel,
        marginal: DistributionNode,
    ) -> None:
        """Write the marginal of the vector: the joint density over that of `unknown` given it."""
        builder, algebra, vector = self.builder, self.builder.algebra, normal.vector
        node = builder.model.get_node(unknown)
        distribution = builder.build_distribution_node(
            NORMAL.name, [normal.mean, normal.covariance]
        )
        log_joint = self._build_log_density(node, marginal) + self._build_log_density(
            vector.tree, distribution
        )
        given = match_scale_kernel(log_joint, unknown, algebra)
        conditional, family = build_scale_distribution(given, unknown, builder)
        reference = Div(self.joint, builder.build_density(node, conditional))
        target = ConditionalWriter(builder, vector, (), reference, builder.parameters)
        shape, conditional_shape = (
            algebra.to_polynomial(node.args[0]).scalar_value for node in (marginal, conditional)
        )
        assert shape is not None and conditional_shape is not None
        base = builder.to_tree(given.rate)
        if isinstance(unknown, Atom):
            df = shape - Symbol(vector.shape[0]) + 1
            scale_estimate = kernel.rate.scale_coefficients(1 / df)
            scale = normal.covariance.substitute_atom(
                unknown, scale_estimate if kernel.is_inverse else scale_estimate.inverse
            )
            marginal_kernel = Pow(
                make_call("det", base), algebra.build_exponent(-conditional_shape / 2)
            )
        else:
            df = 2 * shape
            scale_estimate = kernel.rate.scale_coefficients(1 / shape)
            scale = scale_estimate * normal.covariance.scale_coefficients(
                unknown ** (-1 if kernel.is_inverse else 1)
            )
            marginal_kernel = Pow(base, algebra.build_exponent(-conditional_shape))
        self._begin_marginal_section(vector.tree)
        builder.add_step(
            Message("matrix_bayes.integrate_scale", vector=vector.tree, family=family, scale=node),
            *target.build_rows((marginal_kernel, None)),
        )
        student = builder.build_distribution_node(
            STUDENT_T.name, [from_scalar(df.expand()), normal.mean, scale]
        )
        target.write_conclusion(STUDENT_T.display_name, student)
        builder.add_remark(Message("matrix_bayes.student_arguments"))
        self.result_nodes += write_summaries(builder, vector.tree, student)
