"""The end of a maximum likelihood handout: the boxed estimates, and their values for the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sympy import Expr, Symbol

from symstat.algebra.inequalities import Inequality
from symstat.derivation.messages import Message, Prose, Text, chain_conditions, join_sentences
from symstat.derivation.results import Quantity, Status
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.errors import CannotDerive, DataError
from symstat.inference.likelihood.boundary import BoundaryCase
from symstat.inference.likelihood.estimate_forms import classify_estimate, list_estimate_forms
from symstat.inference.likelihood.maximum import Maximum
from symstat.inference.likelihood.nonsmooth_maxima import RatioMaximum
from symstat.inference.likelihood.profile import ProfileStage, compute_estimates, list_assumptions
from symstat.syntax.build import make_equation, make_number
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    Apply,
    Relation,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.likelihood.likelihood_function import define_statistics
from symstat.tasks.sections.likelihood.maximization import MaximumWriter, add_hat, map_to_hats
from symstat.tasks.sections.numbers import build_value_claim, check_summaries, list_input_claims
from symstat.verify.claims import Claim, MaximumClaim

# Evaluates a formula in the parameters at the estimates, in high precision.
type PreciseEvaluator = Callable[[Expr], float | None]


@dataclass(frozen=True)
class EstimationResult:
    status: Status
    results: Mapping[str, Quantity] = field(default_factory=dict)
    conditions: Sequence[Relation] = ()
    estimates: Mapping[Symbol, Expr] = field(default_factory=dict)
    is_on_boundary: bool = False  # for the user's data
    evaluate_precisely: PreciseEvaluator | None = None


def write_closed_form(
    stages: Sequence[ProfileStage],
    writers: Sequence[MaximumWriter],
    likelihood: Apply,
    builder: ScalarBuilder,
) -> EstimationResult:
    conditions = _write_estimates(stages, writers, likelihood, builder)
    at_data = _write_data_estimates(stages, writers, builder)
    if at_data is None:
        return EstimationResult("none", conditions=conditions)
    general = compute_estimates(stages)
    results = {
        p.name: builder.build_quantity(general[p], at_data[p]) for p in builder.model.parameters
    }
    is_on_boundary = any(
        builder.calculator.evaluate_condition(c) is False
        for writer in writers
        for c in writer.conditions
    )
    return EstimationResult("closed_form", results, conditions, general, is_on_boundary)


def check_feasibility(stages: Sequence[ProfileStage], builder: ScalarBuilder) -> None:
    for relation in builder.to_relations(
        limit for stage in stages for limit in stage.feasibility_conditions
    ):
        if builder.calculator.evaluate_condition(relation) is False:
            message = "No value of the parameters puts all of these data inside the support."
            raise DataError(message, hint=f"The model needs {to_text(relation)}.")


def _write_estimates(
    stages: Sequence[ProfileStage],
    writers: Sequence[MaximumWriter],
    likelihood: Apply,
    builder: ScalarBuilder,
) -> list[Relation]:
    """Write the boxed estimates, and return the conditions under which they hold."""
    estimates, assumptions = (
        compute_estimates(stages),
        builder.to_relations(list_assumptions(stages)),
    )
    for parameter, estimate in estimates.items():
        builder.define_name(add_hat(make_variable(parameter.name)), builder.to_tree(estimate))

    existing, rows = list(builder.statistics.by_definition.values()), list[Row]()
    for writer in _sort_by_dependency(writers):
        exprs = list_estimate_forms(
            writer.maximum.estimate,
            estimates[writer.maximum.parameter],
            builder.statistics,
            include_named=not writer.is_only_parameter,
        )
        forms = map(builder.to_tree, exprs)
        statement = make_equation(
            add_hat(writer.variable),
            *(substitute_variables(f, map_to_hats(builder.parameters)) for f in forms),
        )
        others = tuple((p, add_hat(p)) for p in builder.parameters if p != writer.variable)
        joint = MaximumClaim(
            statement, likelihood, writer.variable, others, assumptions=assumptions
        )
        rows.append(Row(Claim(statement, assumptions=assumptions) if rows else joint))
    new = (
        statistic
        for statistic in builder.statistics.by_definition.values()
        if statistic not in existing
    )
    means = [mean.operands[0] for mean in define_statistics(new, builder)]

    conditions, first = chain_conditions(assumptions), writers[0]
    if first.is_only_parameter:
        kind = classify_estimate(estimates[first.maximum.parameter], builder.statistics)
        description = Message("mle_estimates.description", kind=kind) if kind else None
        text = Message("mle_estimates.estimate", description=description)
        if any(map(first.is_case_shown, first.maximum.boundary_cases)):
            text = Message(
                "mle_estimates.estimate_by_case", conditions=conditions, description=description
            )
        means = [] if kind else means
    else:
        builder.begin_section(SectionKind.RESULT)
        text = Message("mle_estimates.joint_maximum")
    builder.add_step(text, *rows, boxed=True, punctuation="," if means else ".")
    if means:
        builder.add_remark(Message("mle_estimates.means", means=means))
    return conditions


def _sort_by_dependency(writers: Sequence[MaximumWriter]) -> list[MaximumWriter]:
    """Return `writers` with each estimate after those on which it depends."""
    ordered: list[MaximumWriter] = []
    for writer in reversed(writers):
        symbols = list_symbols(writer.to_tree(writer.maximum.estimate))
        indices = [
            k + 1 for k, later in enumerate(ordered) if get_symbol(later.variable) in symbols
        ]
        ordered.insert(max(indices, default=0), writer)
    return ordered


def _write_data_estimates(
    stages: Sequence[ProfileStage], writers: Sequence[MaximumWriter], builder: ScalarBuilder
) -> dict[Symbol, Expr] | None:
    """Write the estimates for the data. Return their formulas, or None if there is no maximum."""
    check_feasibility(stages, builder)
    writer, case = _find_boundary_case(stages, writers, builder) or (None, None)
    estimates = compute_estimates(stages, case and case.estimate)
    formulas = {
        add_hat(make_variable(p.name)): builder.to_tree(estimates[p])
        for p in builder.model.parameters
    }
    check_summaries(formulas.values(), builder)
    if (
        not (case or all(map(builder.calculator.can_evaluate, formulas.values())))
        or not builder.calculator.numbers
    ):
        return estimates

    builder.begin_section(SectionKind.DATA)
    inputs = list_input_claims(
        [*formulas.values(), *(writer.conditions if writer else ())], builder
    )
    has_estimate = not case or case.estimate is not None
    text: Text = Message("mle_estimates.from_inputs", inputs=inputs, has_estimate=has_estimate)
    if writer and case and not writer.is_case_shown(case):
        text = describe_boundary_data(inputs, writer.describe_case(case), has_estimate=has_estimate)
    if not has_estimate:
        builder.add_step(text)
        return None
    for name, formula in formulas.items():
        (builder.register_value if case else builder.register_formula)(name, formula)
    claims = [build_value_claim([name, formula], builder) for name, formula in formulas.items()]
    if None in claims and all(map(builder.calculator.can_evaluate, formulas.values())):
        raise DataError("The estimate for these data is not a number that a float can hold.")
    first, *rest = (
        claim or make_equation(*pair) for claim, pair in zip(claims, formulas.items(), strict=True)
    )
    builder.add_step(text, Row(first, side_formulas=tuple(rest)))
    for stage in stages:
        _write_tie(stage.maximum, estimates, builder)
    return estimates


def describe_boundary_data(inputs: Sequence[Claim], case: Message, *, has_estimate: bool) -> Prose:
    """Return the sentences that apply the boundary `case` to data with the values `inputs`."""
    return join_sentences(
        Message("mle_estimates.inputs", inputs=inputs) if inputs else None,
        case,
        Message("mle_estimates.case_conclusion", has_estimate=has_estimate),
    )


def _write_tie(maximum: Maximum, formulas: Mapping[Symbol, Expr], builder: ScalarBuilder) -> None:
    """Name both maximisers if the ratio `L(k + 1)/L(k)` is exactly 1 at an integer in the range."""
    if not isinstance(maximum, RatioMaximum) or maximum.threshold is None:
        return
    threshold = maximum.threshold.xreplace(formulas)
    value = builder.calculator.compute_value(builder.to_tree(threshold))
    if value is None or abs(value - (lower := round(value))) > 1e-25:
        return
    limits = [
        Inequality(difference.xreplace(formulas), not end.closed)
        for end, difference in (
            (maximum.low, lower - maximum.low.value),
            (maximum.high, maximum.high.value - lower - 1),
        )
        if not end.value.is_infinite
    ]
    if all(map(builder.calculator.evaluate_condition, builder.to_relations(limits))):
        first, second = make_number(lower), make_number(lower + 1)
        equation = make_equation(make_variable(maximum.parameter.name), first)
        text = Message("mle_estimates.tie", equation=equation, first=first, second=second)
        builder.add_remark(text, is_caveat=True)


def _find_boundary_case(
    stages: Sequence[ProfileStage], writers: Sequence[MaximumWriter], builder: ScalarBuilder
) -> tuple[MaximumWriter, BoundaryCase] | None:
    """Return the boundary case of the data with its stage, or None if the general formula holds."""
    evaluate_condition = builder.calculator.evaluate_condition
    for writer in writers:
        for condition, relation in zip(writer.maximum.conditions, writer.conditions, strict=True):
            if evaluate_condition(relation) is not False:
                continue
            case = next(
                (
                    case
                    for case in writer.maximum.boundary_cases
                    if case.violated_condition == condition
                ),
                None,
            )
            if case and all(map(evaluate_condition, builder.to_relations(case.assumptions))):
                is_covered = condition not in list_assumptions(stages)
                is_last = writer is writers[-1] and (is_covered or len(writers) == 1)
                if case.estimate is None or (is_last and not (is_covered and case.is_equality)):
                    return writer, case
                if is_covered:
                    continue
            raise CannotDerive(f"The derivation needs {to_text(relation)}, which these data break.")
    return None
