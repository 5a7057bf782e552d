"""The end of a maximum likelihood handout in which some estimates have no closed form."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Eq, Expr, Le, S, Symbol

from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.number_nodes import to_literal
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.errors import CannotDerive
from symstat.inference.likelihood.profile import (
    ProfileSolution,
    compute_estimates,
    list_assumptions,
)
from symstat.syntax.build import make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Apply, Relation, get_name, make_variable
from symstat.tasks.mle.nonsmooth_maxima import write_ratio
from symstat.tasks.sections.likelihood.estimates import (
    EstimationResult,
    PreciseEvaluator,
    check_feasibility,
    describe_boundary_data,
)
from symstat.tasks.sections.likelihood.maximization import MaximumWriter, add_hat
from symstat.tasks.sections.likelihood.score_equations import ScoreEquationWriter
from symstat.tasks.sections.likelihood.unbounded_paths import write_scale_collapse
from symstat.tasks.sections.numbers import build_value_claim, check_summaries, list_input_claims

# These import NumPy, which is slow to load.
lazy from symstat.numeric.optimise import OptimizationResult
lazy from symstat.tasks.mle.integer_maximum import write_integer_maximum
lazy from symstat.tasks.mle.no_maximum import NoMaximumWriter
lazy from symstat.tasks.mle.numerical_search import NumericalSearch


def write_implicit_estimates(
    solution: ProfileSolution,
    stage_writers: Sequence[MaximumWriter],
    likelihood: Apply,
    objective: Apply,
    assumptions: tuple[Relation, ...],
    builder: ScalarBuilder,
) -> EstimationResult:
    """Write the estimates of `solution` that have no closed form, with their values if possible."""
    problem, stages = solution.implicit_problem, solution.stages
    assert problem is not None
    unknowns = {p: Symbol(get_name(add_hat(make_variable(p.name)))) for p in problem.parameters}
    for parameter, symbol in unknowns.items():
        builder.extra_symbols[symbol] = builder.model.scope[parameter]
        builder.statistics.scope = builder.scope.declare_symbol(
            symbol, replace(builder.scope[parameter], lower_bounds=(), upper_bounds=())
        )
    equation_writer, sides = None, list[tuple[Expr, Expr]]()
    if problem.ratio_maximum is not None:
        builder.begin_section(
            SectionKind.MAXIMISATION, Message("mle.method_heading", method="ratios")
        )
        is_only_parameter = len(builder.parameters) == 1
        ratio = write_ratio(
            MaximumWriter(
                builder, problem.ratio_maximum, objective, assumptions, is_only_parameter
            ),
            problem.ratio_maximum,
            likelihood,
        )
        sides.append((Add(*problem.ratio_maximum.log_ratio), S.Zero))
        characterization_evidence = builder.find_evidence(ratio)
    else:
        equation_writer = ScoreEquationWriter(builder, problem, objective, assumptions)
        equations = equation_writer.write_equations()
        write_scale_collapse(builder)
        characterization_evidence = builder.find_evidence(equations[0].operands[0])
        sides += [
            (Add(*equation.left), Add(*equation.right)) for equation in equation_writer.equations
        ]

    explicit_estimates = {
        p: estimate.xreplace(unknowns) for p, estimate in compute_estimates(stages).items()
    }
    if explicit_estimates:
        builder.add_step(
            Message("score_equations.other_estimates", count=len(explicit_estimates)),
            *(
                builder.define_name(add_hat(make_variable(p.name)), builder.to_tree(e))
                for p, e in explicit_estimates.items()
            ),
            boxed=True,
        )

    conditions = chain_conditions(builder.to_relations(list_assumptions(stages)))
    formulas = [builder.to_tree(t) for t in problem.terms if t.has(*unknowns)] + [
        builder.to_tree(limit.difference) for limit in problem.constraints
    ]
    check_summaries(formulas, builder)
    has_maximum, is_on_boundary, evaluate = True, False, None
    if builder.calculator.numbers and not builder.calculator.find_missing_names(
        formulas, excluding=builder.parameters
    ):
        check_feasibility(stages, builder)
        builder.begin_section(SectionKind.DATA)
        if not _check_stage_conditions(stage_writers, builder):
            return EstimationResult("none", conditions=conditions)
        if equation_writer is not None:
            maximum, evaluate = _write_numerical_maximum(equation_writer, solution)
            has_maximum, is_on_boundary = (
                maximum is not None,
                maximum is not None and maximum.kind == "edge",
            )
        elif problem.ratio_maximum is not None:
            writer = NoMaximumWriter(builder, problem, objective)
            has_maximum = write_integer_maximum(problem.ratio_maximum, ratio, writer)
        if not has_maximum:
            return EstimationResult("none", conditions=conditions)
        claims = list(
            filter(None, (build_value_claim([add_hat(p)], builder) for p in builder.parameters))
        )
        builder.add_step(
            Message("numerical_maximum.estimates"),
            Row(claims[0], side_formulas=tuple(claims[1:])),
            boxed=True,
        )

    results = {}
    for parameter in builder.model.parameters:
        if parameter in explicit_estimates:
            quantity = builder.build_quantity(explicit_estimates[parameter])
        else:
            left, right = (
                side.xreplace(unknowns) for side in sides[problem.parameters.index(parameter)]
            )
            quantity = _build_relation_quantity(
                left, "=" if equation_writer else "<=", right, builder
            )
        value = builder.calculator.compute_value(add_hat(make_variable(parameter.name)))
        evidence = quantity.evidence or characterization_evidence
        results[parameter.name] = replace(
            quantity, value=None if value is None else float(value), evidence=evidence
        )
    return EstimationResult(
        "implicit", results, conditions, unknowns | explicit_estimates, is_on_boundary, evaluate
    )


def _build_relation_quantity(
    left: Expr, operator: str, right: Expr, builder: ScalarBuilder
) -> Quantity:
    """Return the equation or inequality that characterises an estimate, as a result."""
    first, second = builder.build_quantity(left), builder.build_quantity(right)
    relation = Eq if operator == "=" else Le
    return Quantity(
        relation(first.expr, second.expr, evaluate=False),
        make_relation(first.tree, operator, second.tree),
    )


def _write_numerical_maximum(
    equation_writer: ScoreEquationWriter, solution: ProfileSolution
) -> tuple[OptimizationResult | None, PreciseEvaluator | None]:
    """Run the search, and return its maximum with a function that evaluates formulas there."""
    builder, search = equation_writer.builder, NumericalSearch(equation_writer)
    if (maximum := search.write_result()) is None or maximum.precise_point is None:
        return maximum, None
    formulas = compute_estimates(solution.stages)

    def evaluate(formula: Expr) -> float | None:
        return search.evaluate_at_maximum(formula.xreplace(formulas), maximum)

    for parameter in formulas:
        if (value := evaluate(parameter)) is not None:
            builder.register_value(add_hat(make_variable(parameter.name)), to_literal(value))
    return maximum, evaluate


def _check_stage_conditions(stage_writers: Sequence[MaximumWriter], builder: ScalarBuilder) -> bool:
    """Return whether the data meet the stages' conditions; if not, write why no maximum exists."""
    for stage_writer in stage_writers:
        for condition, relation in zip(
            stage_writer.maximum.conditions, stage_writer.conditions, strict=True
        ):
            if builder.calculator.evaluate_condition(relation) is False:
                case = next(
                    (
                        c
                        for c in stage_writer.maximum.boundary_cases
                        if c.violated_condition == condition
                    ),
                    None,
                )
                if case is None or case.estimate is not None:
                    raise CannotDerive(
                        f"The derivation needs {to_text(relation)}, which these data break."
                    )
                inputs = list_input_claims([relation], builder)
                builder.add_step(
                    describe_boundary_data(
                        inputs, stage_writer.describe_case(case), has_estimate=False
                    )
                )
                return False
    return True
