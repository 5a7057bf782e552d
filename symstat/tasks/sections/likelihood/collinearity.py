"""The paragraphs for a regression whose covariates are linearly dependent."""

from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.inference.likelihood.collinearity import Collinearity


def write_collinearity(collinearity: Collinearity, builder: ScalarBuilder) -> None:
    """Write why the parameters of `collinearity` have no unique estimate."""
    builder.begin_section(SectionKind.EXISTENCE, Message("degeneracy.non_unique_heading"))
    description = _describe_collinearity(collinearity, builder)
    builder.add_step(join_sentences(description, Message("degeneracy.not_identified")))


def write_collinear_posterior(collinearity: Collinearity, builder: ScalarBuilder) -> None:
    """Write why a flat prior on the parameters of `collinearity` gives an improper posterior."""
    description = _describe_collinearity(collinearity, builder)
    builder.add_step(join_sentences(description, Message("degeneracy.improper_posterior")))


def _describe_collinearity(collinearity: Collinearity, builder: ScalarBuilder) -> Message:
    return Message(
        "degeneracy.collinearity",
        parameters=map(builder.to_tree, collinearity.parameters),
        predictor=builder.to_tree(collinearity.predictor),
        regressors=map(builder.to_tree, collinearity.regressors),
    )
