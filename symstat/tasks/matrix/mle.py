"""Maximum likelihood for vectors: the means first, and then their variance or covariance."""

from fractions import Fraction

from symstat.algebra.matrix.polynomials import Atom
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation
from symstat.derivation.sections import SectionKind
from symstat.inference.matrix.kernels import is_vector
from symstat.model.matrix_data import MatrixInputs
from symstat.model.matrix_model import MatrixModel, Unknown
from symstat.syntax.tree import get_name
from symstat.tasks.matrix.intervals import write_intervals
from symstat.tasks.matrix.introduction import assume_positivity, write_likelihood, write_model
from symstat.tasks.matrix.means import write_mean_estimate
from symstat.tasks.matrix.numbers import write_values
from symstat.tasks.matrix.profile import ProfileLikelihood
from symstat.tasks.matrix.scales import write_scale_estimate


def derive_mle(
    model: MatrixModel, inputs: MatrixInputs, level: Fraction | None = None
) -> Derivation:
    """Derive the estimates of `model`, with Wald intervals if a confidence `level` is given."""
    builder = MatrixBuilder(model, inputs)
    write_model(builder, Message("matrix_mle.goal", parameters=builder.parameters))
    assume_positivity(builder)
    profile = ProfileLikelihood(builder, write_likelihood(builder))
    profile.write_log_likelihood()
    ordered = sorted(model.unknowns, key=lambda unknown: not is_vector(unknown))
    has_estimates = all(_write_estimate(profile, unknown) for unknown in ordered)
    if has_estimates:
        write_values(builder, profile.intermediate_nodes, profile.estimates.values())
        builder.results = {
            get_name(p): builder.build_quantity(profile.formulas[p]) for p in builder.parameters
        }
        if level is not None:
            write_intervals(profile, level)
    is_normal = all(
        block.distribution_node and "Normal" in block.distribution_node.name
        for block in model.samples
    )
    kind = "other" if not is_normal else "regression" if model.is_regression else "normal"
    title = Message("matrix_mle.title", kind=kind)
    return builder.build_derivation("mle", title, "closed_form" if has_estimates else "none")


def _write_estimate(profile: ProfileLikelihood, unknown: Unknown) -> bool:
    """Write the section on `unknown`, and return whether it has an estimate."""
    heading = Message("matrix_mle.heading", parameter=profile.builder.model.get_node(unknown))
    profile.builder.begin_section(SectionKind.MAXIMISATION, heading)
    if isinstance(unknown, Atom) and is_vector(unknown):
        return write_mean_estimate(profile, unknown)
    return write_scale_estimate(profile, unknown)
