"""Data drawn from a model, by inverting the distribution function of each declared density."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import Any

from sympy import Symbol

from symstat.algebra.display_trees import build_display_tree, build_ordered_sum
from symstat.distributions.distribution import Distribution
from symstat.distributions.formulas import get_limits
from symstat.errors import CannotDerive
from symstat.model.model import Model, Sample
from symstat.numeric.calculator import Calculator
from symstat.numeric.sampling import Numbers, Sampler
from symstat.probability.log_densities import expand_log_density
from symstat.syntax.tree import (
    INFINITY,
    Neg,
    Node,
    Pow,
    Sym,
    get_symbol,
    list_symbols,
    make_variable,
)
lazy from symstat.numeric.density import NumericDensity, NumericMassFunction
lazy from symstat.numeric.optimise import Axis
lazy from symstat.numeric.vectorized import BatchEvaluator

QuantileFunction = Callable[[float], float]  # maps a probability to a value
MAX_OBSERVATIONS = 1000
MIN_TAIL_PROBABILITY = 0.001  # no value is drawn from further out in a tail


def check_tail_mass(density: NumericDensity | NumericMassFunction, probability: float) -> None:
    """Raise `ArithmeticError` if a tail of `density` has at least `probability` of its mass.

    A vague gamma has most of its mass too near zero for its quantiles to be computed.
    """
    if isinstance(density, NumericDensity) and max(density.tails) >= probability * density.total:
        raise ArithmeticError("a distribution is heaped at an end of its range")


def get_data_key(symbol: Symbol, model: Model) -> str:
    """Return the data key of `symbol`: `x` for `x_i`."""
    return get_symbol(make_variable(symbol.name)).base if model.scope[symbol].index else symbol.name


class Simulator:
    """A data simulator. An unset parameter is drawn from its central prior, or its range."""

    def __init__(self, model: Model, given: Calculator, hint: str) -> None:
        if model.probability_vector:
            raise CannotDerive(
                "symstat cannot draw data with a symbolic number of cells.", hint=hint
            )
        self.model, self.inputs, self.hint = model, given, hint
        self._quantile_cache: dict[str, tuple[QuantileFunction, QuantileFunction]] = {}

    def sample_data(self, random: Random) -> dict[str, Any]:
        """Return a simulated data set, keyed by name as a task expects."""
        numbers = {k: v for k, v in self.inputs.numbers.items() if not isinstance(v, Sequence)}
        columns = {k: v for k, v in self.inputs.numbers.items() if isinstance(v, Sequence)}
        data: dict[str, Any] = {}
        try:
            self._choose_parameters(numbers, random)
            for sample in self.model.samples:
                rows = [
                    self._sample_observation(sample, row, random)
                    for row in self._iterate_covariate_rows(sample, numbers, columns)
                ]
                for name in rows[0]:
                    key, column = (
                        get_data_key(Symbol(name), self.model),
                        [row[name] for row in rows],
                    )
                    if sample.index is None:
                        data[key] = numbers[name] = column[0]
                    else:
                        data[key] = columns[f"{key}[{sample.index}]"] = column
        except (ArithmeticError, ValueError) as error:
            raise CannotDerive(f"symstat cannot draw data here: {error}.", hint=self.hint) from None
        return data

    def _is_missing(self, variable: Node, numbers: Numbers) -> bool:
        return bool(self._create_calculator(numbers).find_missing_names([variable]))

    def _create_calculator(self, numbers: Numbers) -> Calculator:
        return Calculator(self.inputs.definitions, numbers | {"": 0})

    def _choose_parameters(self, numbers: Numbers, random: Random) -> None:
        model, calculator = self.model, self._create_calculator
        for prior in sorted(model.priors, key=lambda p: model.scope.rank[p.parameter]):
            variable, *others = prior.distribution.variables
            is_drawable = prior.is_proper and not others and not model.scope[prior.parameter].index
            is_fixed = not calculator(numbers).find_missing_names(
                [prior.distribution.density], excluding=[variable]
            )
            if is_drawable and is_fixed and self._is_missing(variable, numbers):
                _assign_value(
                    variable,
                    self._get_quantile_functions(prior.distribution, numbers)[0](
                        random.uniform(0.2, 0.8)
                    ),
                    numbers,
                )
        latent = (p.distribution.node for p in model.priors if model.scope[p.parameter].index)
        hyperparameters = {symbol for node in latent for symbol in list_symbols(node)}
        scalars = (
            make_variable(s.name)
            for s, domain in model.scope.domains.items()
            if not domain.index
            and (s in model.parameters or get_symbol(make_variable(s.name)) in hyperparameters)
        )
        if unset := [variable for variable in scalars if self._is_missing(variable, numbers)]:
            point = {name: float(value) for name, value in numbers.items()}
            try:
                values = Sampler(model.space).resample_variables(unset, point, 0)
            except KeyError as error:
                raise ValueError(f"{error.args[0]} has no value") from None
            for variable, value in zip(unset, values, strict=True):
                _assign_value(variable, value, numbers)

    def _iterate_covariate_rows(
        self, sample: Sample, numbers: Numbers, columns: Numbers
    ) -> Iterator[Numbers]:
        """Yield the constants and covariates of each observation of `sample`."""
        size = int(self._compute_value(build_display_tree(sample.size, self.model.scope), numbers))
        if size > MAX_OBSERVATIONS:
            raise ValueError(f"a sheet lists at most {MAX_OBSERVATIONS} observations")
        end = f"[{sample.index}]"
        covariates = {
            f"{k.removesuffix(end)}_{sample.index}": v
            for k, v in columns.items()
            if k.endswith(end)
        }
        if sample.index and Sym(sample.index.name) in list_symbols(sample.distribution.density):
            covariates[sample.index.name] = range(1, size + 1)
        for index in range(size):
            yield numbers | {name: column[index] for name, column in covariates.items()}

    def _sample_observation(self, sample: Sample, numbers: Numbers, random: Random) -> Numbers:
        distribution, names = sample.distribution, [variable.name for variable in sample.variables]

        def draw_probability() -> float:
            return random.uniform(MIN_TAIL_PROBABILITY, 1 - MIN_TAIL_PROBABILITY)

        for prior in self.model.priors:
            variable = prior.distribution.variables[0]
            is_latent = sample.index and self.model.scope[prior.parameter].index == sample.index
            if is_latent and self._is_missing(variable, numbers):
                _assign_value(
                    variable,
                    self._get_quantile_functions(prior.distribution, numbers)[0](
                        draw_probability()
                    ),
                    numbers,
                )
        if distribution.trials is not None:
            weights = [self._compute_value(cell, numbers) for cell in distribution.probabilities]
            draws = random.choices(
                names, weights, k=int(self._compute_value(distribution.trials, numbers))
            )
            return {name: draws.count(name) for name in names}
        if distribution.censoring is None:
            return {
                names[0]: self._get_quantile_functions(distribution, numbers)[1](draw_probability())
            }
        # The censoring time is independent of the lifetime.
        compute_rounded_quantile = self._get_quantile_functions(
            distribution.censoring.lifetime, numbers
        )[1]
        lifetime, follow_up = draw_probability(), random.uniform(0.4, 1 - MIN_TAIL_PROBABILITY)
        flag = distribution.censoring.indicator.name
        return {
            names[0]: compute_rounded_quantile(min(lifetime, follow_up)),
            flag: int(lifetime <= follow_up),
        }

    def _compute_value(self, node: Node, numbers: Numbers) -> float:
        if node in (INFINITY, Neg(INFINITY)):
            return math.inf if node == INFINITY else -math.inf
        self._require_values(node, numbers)
        if (value := self._create_calculator(numbers).compute_value(node)) is None:
            raise ValueError("the model is undefined at these values")
        return float(value)

    def _require_values(self, node: Node, numbers: Numbers, *excluded: Node) -> None:
        if missing := sorted(self._create_calculator(numbers).find_missing_names([node], excluded)):
            hint = "Put it in the problem's data or values; or say simulate = false."
            raise CannotDerive(f"To draw data, symstat needs a value for {missing[0]}.", hint=hint)

    def _get_quantile_functions(
        self, distribution: Distribution, numbers: Numbers
    ) -> tuple[QuantileFunction, QuantileFunction]:
        """Return the exact quantile function and one rounded to a tenth of the IQR or finer."""
        key = repr((distribution.node, distribution.variables, numbers))
        if key not in self._quantile_cache:
            self._require_values(distribution.density, numbers, *distribution.variables)
            build_quantiles = (
                self._build_table_quantiles
                if distribution.choices
                else self._build_density_quantiles
            )
            self._quantile_cache[key] = build_quantiles(distribution, numbers)
        return self._quantile_cache[key]

    def _build_table_quantiles(
        self, distribution: Distribution, numbers: Numbers
    ) -> tuple[QuantileFunction, QuantileFunction]:
        values = [self._compute_value(choice, numbers) for choice in distribution.choices]
        weights = [self._compute_value(cell, numbers) for cell in distribution.probabilities]

        def compute_quantile(probability: float) -> float:
            value = values[min(bisect(list(accumulate(weights)), probability), len(values) - 1)]
            return int(value) if value.is_integer() else value

        return compute_quantile, compute_quantile

    def _build_density_quantiles(
        self, distribution: Distribution, numbers: Numbers
    ) -> tuple[QuantileFunction, QuantileFunction]:
        variable, scope = distribution.variables[0], self.model.scope
        (low, has_low), (high, has_high) = (
            (self._compute_value(end, numbers), closed)
            for end, closed in get_limits(distribution.support[0], variable)
        )
        evaluator = BatchEvaluator([variable], self._create_calculator(numbers))
        evaluate_log_density = evaluator.compile_formulas(
            [build_ordered_sum(expand_log_density(distribution.density, scope), scope)]
        )
        if distribution.discrete:
            axis = Axis(low + (not has_low), high - (not has_high))
            masses = NumericMassFunction(
                lambda x: evaluate_log_density(x[:, None])[:, 0], axis, evaluator.scales
            )
            return (lambda probability: int(masses.compute_quantile(probability)),) * 2
        density = NumericDensity(
            lambda x: evaluate_log_density(x[:, None])[:, 0], Axis(low, high), evaluator.scales
        )
        check_tail_mass(density, MIN_TAIL_PROBABILITY)
        interquartile_range = density.compute_quantile(0.75) - density.compute_quantile(0.25)
        decimals = max(0, -math.floor(math.log10(interquartile_range / 10)))

        def compute_rounded_quantile(probability: float) -> float:
            """Return the rounded quantile, with extra digits if needed to stay in the support."""
            value = density.compute_quantile(probability)
            rounded = (round(value, digits) for digits in range(decimals, decimals + 17))
            value = next((candidate for candidate in rounded if low < candidate < high), value)
            return int(value) if value.is_integer() else value

        return density.compute_quantile, compute_rounded_quantile


def _assign_value(variable: Node, value: float, numbers: Numbers) -> None:
    numbers[get_symbol(variable).name] = math.sqrt(value) if isinstance(variable, Pow) else value
