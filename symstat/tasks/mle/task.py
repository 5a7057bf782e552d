"""Maximum likelihood: the likelihood, the score equation, and why that is the maximum."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

from sympy import Expr

from symstat.algebra.display_trees import build_ordered_sum
from symstat.derivation.figures import LazyFigures
from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive, ModelError
from symstat.inference.likelihood.collinearity import find_collinearity
from symstat.inference.likelihood.log_likelihood import build_likelihood
from symstat.inference.likelihood.maximum import (
    BoundaryMaximum,
    FlatMaximum,
    Maximum,
    StationaryMaximum,
)
from symstat.inference.likelihood.nonsmooth_maxima import MedianMaximum, RatioMaximum
from symstat.inference.likelihood.profile import ProfileSolution, maximize_likelihood
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.syntax.build import make_call, make_equation
from symstat.syntax.tree import Apply, Node, Relation, Sym, map_children, substitute_variables
from symstat.tasks.mle.implicit_estimates import write_implicit_estimates
from symstat.tasks.mle.nonsmooth_maxima import write_median, write_ratio
from symstat.tasks.sections.figures import plot_log_likelihoods
from symstat.tasks.sections.introduction import (
    build_ranges,
    describe_data,
    write_constants,
    write_model,
)
from symstat.tasks.sections.likelihood.collinearity import write_collinearity
from symstat.tasks.sections.likelihood.degeneracy import find_degeneracy, write_degeneracy
from symstat.tasks.sections.likelihood.estimates import EstimationResult, write_closed_form
from symstat.tasks.sections.likelihood.likelihood_function import (
    build_density_product,
    define_statistics,
    write_likelihood,
)
from symstat.tasks.sections.likelihood.maximization import MaximumWriter
from symstat.tasks.sections.likelihood.simplex import write_simplex_mle
from symstat.tasks.sections.likelihood.standard_errors import (
    LikelihoodFit,
    write_intervals,
    write_target,
)
from symstat.verify.claims import Claim

_METHODS = frozendict(
    {
        StationaryMaximum: "score",
        MedianMaximum: "median",
        RatioMaximum: "ratios",
        BoundaryMaximum: "monotone",
        FlatMaximum: "flat",
    }
)


def derive_mle(
    model: Model, inputs: Inputs, target: Expr | None = None, level: Fraction | None = None
) -> Derivation:
    if not model.parameters:
        raise ModelError("The model has no unknown parameter to estimate.")
    title = Message("titles.mle", data=describe_data(model))
    builder = ScalarBuilder(build_likelihood(model), inputs)
    if model.probability_vector:
        if target is not None or level is not None:
            hint = "List the probabilities, as in [p, q, 1 - p - q]."
            raise CannotDerive("A target or a level needs a fixed number of cells.", hint=hint)
        return builder.build_derivation(
            "mle", title, "closed_form", write_simplex_mle(model.probability_vector, builder), ()
        )

    write_model(builder, separator=";")
    write_constants(builder)
    ranges = build_ranges(model.parameters, builder)
    builder.add_remark(Message("mle.goal", parameters=builder.parameters, ranges=ranges))
    outcome, fit = write_maximum(builder)
    results = dict(outcome.results)
    if fit is not None:
        subject = None
        if target is not None:
            name, results["target"] = write_target(target, fit)
            subject = target, name
        results |= write_intervals(level, subject, fit) if level is not None else {}
    derivation = builder.build_derivation("mle", title, outcome.status, results, outcome.conditions)
    if fit is None:
        return derivation
    figures = LazyFigures(
        partial(plot_log_likelihoods, fit.log_likelihood, outcome.results, builder)
    )
    return replace(derivation, figures=figures)


def write_maximum(builder: ScalarBuilder) -> tuple[EstimationResult, LikelihoodFit | None]:
    """Write the likelihood and its maximum. The returned fit is None if there is no maximum."""
    function = write_likelihood(builder)
    if (degeneracy := find_degeneracy(builder)) is not None:
        write_degeneracy(degeneracy, function, builder)
        return EstimationResult("none"), None
    if (collinearity := find_collinearity(builder.model, builder.calculator)) is not None:
        write_collinearity(collinearity, builder)
        return EstimationResult("none"), None
    solution = maximize_likelihood(builder.likelihood)
    if solution is None:
        names = ", ".join(parameter.name for parameter in builder.model.parameters)
        raise CannotDerive(
            f"symstat has no method that finds the maximum over {names} together.",
            hint="Declare any constant with 'known', and state any range, as in 'theta > 0'.",
        )
    log_likelihood = _write_log_likelihood(function, builder)
    writers, objective, assumptions = _write_stages(solution, function, log_likelihood, builder)
    if solution.implicit_problem is not None:
        outcome = write_implicit_estimates(
            solution, writers, function, objective, assumptions, builder
        )
    elif solution.stages[-1].maximum.estimate is None:
        outcome = EstimationResult("none", conditions=writers[-1].earlier_assumptions)
    else:
        outcome = write_closed_form(solution.stages, writers, function, builder)
    if outcome.status == "none":
        return outcome, None
    interior_conditions = tuple(condition for writer in writers for condition in writer.conditions)
    kind = _classify_irregularity(solution, outcome, builder)
    irregularity = Message("mle.irregularity", kind=kind) if kind else None
    return outcome, LikelihoodFit(
        builder,
        log_likelihood,
        outcome.estimates,
        solution.implicit_problem is None,
        interior_conditions,
        irregularity,
        outcome.evaluate_precisely,
    )


def _classify_irregularity(
    solution: ProfileSolution, outcome: EstimationResult, builder: ScalarBuilder
) -> str | None:
    """Return the regularity condition that `solution` violates, or None."""
    if builder.likelihood.support_conditions:
        return "support"
    if any(builder.scope[parameter].integer for parameter in builder.model.parameters):
        return "integer"
    if any(isinstance(stage.maximum, MedianMaximum) for stage in solution.stages):
        return "nonsmooth"
    if any(
        not isinstance(stage.maximum, StationaryMaximum) or not stage.maximum.steps
        for stage in solution.stages
    ):
        return "boundary"
    return "data_boundary" if outcome.is_on_boundary else None


def _write_log_likelihood(function: Apply, builder: ScalarBuilder) -> Apply:
    log_likelihood = Apply(builder.create_symbol("ell", "l"), builder.parameters)
    builder.define_function(log_likelihood, make_call("log", function))
    text = Message("likelihood.logarithm")
    if conditions := builder.to_relations(builder.likelihood.support_conditions):
        closure = replace(function, head=Sym("L", "closed"))
        builder.define_function(closure, _relax_strict_inequalities(build_density_product(builder)))
        builder.define_function(log_likelihood, make_call("log", closure))
        text = Message("likelihood.logarithm_on_support", conditions=conditions)
    terms = build_ordered_sum(builder.likelihood.terms, builder.scope)
    builder.add_step(text, Claim(make_equation(log_likelihood, make_call("log", function), terms)))
    return log_likelihood


def _relax_strict_inequalities(node: Node) -> Node:
    """Replace < and > in `node` by <= and >=; an estimate may be a limit at a bound."""
    if isinstance(node, Relation):
        return replace(node, ops=tuple(f"{op}=" if op in ("<", ">") else op for op in node.ops))
    return map_children(node, _relax_strict_inequalities)


def _get_method(maximum: Maximum) -> str:
    """Return the id of the method by which `maximum` was found."""
    if isinstance(maximum, BoundaryMaximum) and maximum.is_strict:
        return "no_stationary_point"
    if isinstance(maximum, StationaryMaximum) and not maximum.steps:
        return "no_stationary_point"
    return _METHODS[type(maximum)]


def _write_stages(
    solution: ProfileSolution, function: Apply, objective: Apply, builder: ScalarBuilder
) -> tuple[list[MaximumWriter], Apply, tuple[Relation, ...]]:
    """Write each stage. Return the stages' writers, the profiled objective and its assumptions."""
    stages, writers, assumptions = solution.stages, [], tuple[Relation, ...]()
    scopes = [s.maximum.scope for s in stages[1:]] + [
        solution.implicit_problem.scope if solution.implicit_problem else builder.scope
    ]
    profile_count = sum(stage.profile is not None for stage in stages)
    for index, stage in enumerate(stages):
        maximum = stage.maximum
        writer = MaximumWriter(
            builder, maximum, objective, assumptions, is_only_parameter=len(builder.parameters) == 1
        )
        heading = Message("mle.stage_heading", variable=writer.variable)
        if writer.is_only_parameter:
            heading = Message("mle.method_heading", method=_get_method(maximum))
        builder.begin_section(SectionKind.MAXIMISATION, heading)
        if isinstance(maximum, MedianMaximum):
            write_median(writer, maximum)
        elif isinstance(maximum, RatioMaximum):
            write_ratio(writer, maximum, function)
        else:
            writer.write_derivation()
        writers.append(writer)
        # A restricted estimate holds for every sample, so later stages omit its condition.
        covered = [
            case.violated_condition
            for case in maximum.boundary_cases
            if case.matches_formula and not case.is_equality
        ]
        assumptions += builder.to_relations(c for c in maximum.conditions if c not in covered)
        if stage.profile is not None and maximum.estimate is not None:
            substituted = substitute_variables(
                objective, {writer.variable: writer.to_tree(maximum.estimate)}
            )
            head = builder.create_symbol(f"ell_{index + 1}" if profile_count > 1 else "ell_p")
            objective = Apply(head, tuple(arg for arg in objective.args if arg != writer.variable))
            builder.define_function(objective, substituted)
            names = define_statistics(stage.named_statistics, builder)
            equation = make_equation(
                objective, substituted, build_ordered_sum(stage.profile, scopes[index])
            )
            builder.add_step(
                Message("mle.profile", definitions=names, variable=writer.variable),
                Claim(equation, assumptions=assumptions),
            )
    return writers, objective, assumptions
