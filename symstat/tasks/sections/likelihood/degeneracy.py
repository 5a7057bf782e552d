"""The paragraphs that show why a model has no maximum likelihood estimate."""

from sympy import Expr, Symbol

from symstat.algebra.inequalities import Inequality
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import DataError
from symstat.inference.likelihood.degeneracy import (
    Confounding,
    MixtureSingularity,
    find_confounding,
    find_mixture_singularity,
)
from symstat.inference.likelihood.pole_constraints import list_pole_constraints
from symstat.inference.likelihood.poles import DISTANCE, DensityPole, find_poles
from symstat.probability.data_context import build_context
from symstat.syntax.build import make_equation, make_product, make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    Apply,
    Div,
    IndexedReduction,
    Node,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.likelihood.unbounded_paths import write_path_pole
from symstat.verify.claims import Claim


def find_degeneracy(
    builder: ScalarBuilder,
) -> Confounding | DensityPole | MixtureSingularity | None:
    return (
        find_confounding(builder.model)
        or _find_reachable_pole(builder)
        or find_mixture_singularity(builder.model)
    )


def _find_reachable_pole(builder: ScalarBuilder) -> DensityPole | None:
    """Return a pole that can coincide with an observation within its parameter's range."""
    context = build_context(builder.scope, builder.calculator, builder.to_tree)
    for pole in find_poles(builder.model, context):
        extreme = _get_order_statistic(pole, builder)
        constraints = (
            Inequality(pole.side * (bound - extreme), strict=False) for bound in pole.bounds
        )
        if all(map(builder.calculator.evaluate_condition, builder.to_relations(constraints))):
            _check_feasibility(pole, extreme, builder)
            return pole
    return None


def _get_order_statistic(pole: DensityPole, builder: ScalarBuilder) -> Expr:
    """Return the observation that the pole meets, as a formula in the data."""
    statistics = builder.statistics
    return statistics.expand_names(
        statistics.define_order_statistic(pole.sample.variables[0], pole.side < 0)
    )


def _check_feasibility(pole: DensityPole, extreme: Expr, builder: ScalarBuilder) -> None:
    """Raise `DataError` if the data leave the support even with the pole on an observation."""
    for constraint in list_pole_constraints(pole, extreme, builder.likelihood, builder.scope):
        (relation,) = builder.to_relations([constraint])
        if builder.calculator.evaluate_condition(relation) is False:
            message = "No value of the parameters puts all of these data inside the support."
            raise DataError(message, hint=f"The model needs {to_text(relation)}.")


def write_degeneracy(
    degeneracy: Confounding | DensityPole | MixtureSingularity,
    likelihood: Apply,
    builder: ScalarBuilder,
) -> None:
    """Write why `degeneracy` leaves the function `likelihood` without a unique maximum."""
    if isinstance(degeneracy, Confounding):
        builder.begin_section(SectionKind.EXISTENCE, Message("degeneracy.non_unique_heading"))
        parameters = map(builder.to_tree, degeneracy.parameters)
        combinations = map(builder.to_tree, degeneracy.combinations)
        builder.add_step(
            Message("degeneracy.confounding", parameters=parameters, combinations=combinations)
        )
        return
    builder.begin_section(SectionKind.EXISTENCE)
    if isinstance(degeneracy, DensityPole):
        _write_pole(degeneracy, builder)
    else:
        _write_mixture_singularity(degeneracy, likelihood, builder)


def _define_order_statistic(x: Symbol, is_minimum: bool, builder: ScalarBuilder) -> Node:
    statistics = builder.statistics
    symbol = statistics.define_order_statistic(x, is_maximum=not is_minimum)
    if builder.get_definition(name := make_variable(symbol.name)) is None and symbol != x:
        builder.define_name(name, builder.to_tree(statistics.expand_names(symbol)))
    return name


def _write_pole(pole: DensityPole, builder: ScalarBuilder) -> None:
    x, location = pole.sample.variables[0], builder.to_tree(pole.location)
    extreme = _define_order_statistic(x, pole.side > 0, builder)
    if pole.path is not None:
        write_path_pole(pole, pole.path, extreme, builder)
        return
    distance = pole.side * (builder.to_sympy(extreme) - pole.location)
    factor = builder.to_tree(pole.order.xreplace({DISTANCE: distance}))
    fixed = [
        make_equation(builder.to_tree(p), builder.to_tree(value))
        for p, value in pole.fixed_values.items()
    ]
    approach = Message(
        "degeneracy.pole_approach",
        fixed_values=fixed,
        location=location,
        is_increasing=bool(pole.side > 0),
        extreme=extreme,
    )
    builder.add_step(
        join_sentences(
            approach,
            Message("degeneracy.pole_factor", factor=factor),
            Message("degeneracy.two_sided_pole") if pole.is_two_sided else None,
            Message("degeneracy.unbounded"),
        )
    )


def _write_mixture_singularity(
    singularity: MixtureSingularity, likelihood: Apply, builder: ScalarBuilder
) -> None:
    scale = builder.to_tree(singularity.scale)
    limit = make_relation(scale, "to", builder.to_tree(singularity.scale_limit))
    if builder.model.scope.find_columns() - {singularity.sample.variables[0]}:
        equation = make_equation(
            builder.to_tree(singularity.center), builder.to_tree(singularity.location)
        )
        builder.add_step(Message("degeneracy.center_on_any", equation=equation))
        density = builder.to_tree(singularity.peak_density)
        growth = Message("degeneracy.density_growth", limit=limit, density=density)
    else:
        _write_mixture_bound(singularity, likelihood, builder)
        growth = Message("degeneracy.factor_growth", limit=limit)
    remedy = Message("degeneracy.scale_bound", is_lower=singularity.scale_limit == 0, scale=scale)
    builder.add_remark(join_sentences(growth, Message("degeneracy.unbounded"), remedy))


def _write_mixture_bound(
    singularity: MixtureSingularity, likelihood: Apply, builder: ScalarBuilder
) -> None:
    """Write a lower bound on `likelihood` with one component centred on the sample minimum."""
    sample = singularity.sample
    minimum = _define_order_statistic(sample.variables[0], True, builder)
    at_minimum = {make_variable(sample.variables[0].name): minimum}
    center = substitute_variables(builder.to_tree(singularity.location), at_minimum)
    at_center = {builder.to_tree(singularity.center): center}
    other_density = substitute_variables(builder.to_tree(singularity.other_density), at_center)
    product = IndexedReduction(
        "prod", other_density, str(sample.index), ONE, builder.to_tree(sample.size)
    )
    peak_factor = substitute_variables(builder.to_tree(singularity.peak_density), at_minimum)
    bound = make_product(
        [peak_factor, Div(product, substitute_variables(other_density, at_minimum))]
    )
    builder.add_step(
        Message("degeneracy.center_on_minimum", minimum=minimum),
        Claim(make_relation(substitute_variables(likelihood, at_center), ">=", bound)),
    )
