"""Simulating the data of a problem's variants, and rejecting degenerate samples."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from sympy import Symbol

from symstat.algebra.scope import Role
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.errors import CannotDerive, DataError, SymstatError
from symstat.inference.model_completion import complete_model
from symstat.model.data import Inputs, bind_inputs
from symstat.model.model import Model
from symstat.model.sources import resolve_data_sources
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import Definitions
from symstat.probability.simulation import Simulator, get_data_key
from symstat.service.request import Request
from symstat.service.result import Result
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import Sym, get_symbol, is_variable

MAX_ATTEMPTS = 40
MAX_UNIQUE_ATTEMPTS = 20  # after which a small sample space may repeat itself
DEFAULT_SAMPLE_SIZE, DEFAULT_TRIAL_COUNT = 8, 40
SIMULATION_HINT = (
    "Give values to draw at, as in simulate = {n = 10, theta = 0.4}; or say simulate = false."
)


def is_data_dependent(request: Request, derivation: Derivation) -> bool:
    """Return whether the result depends on the observations, and so differs between variants."""
    results = derivation.results.values()
    quantities = [
        q for r in results for q in (r.parameters if isinstance(r, NamedDistribution) else [r])
    ]
    if not request.data and not derivation.scope.find_by_role(Role.DATA):
        return False
    model = _read_request_model(request)
    data_names = {_parse_symbol_name(key).lower() for key in request.data if isinstance(key, str)}
    has_observed_data = any(
        get_data_key(symbol, model).lower() in data_names for symbol in model.observed
    )
    return has_observed_data or any(quantity.expr.has(*model.observed) for quantity in quantities)


def _read_request_model(request: Request) -> Model:
    try:
        return complete_model(request.model, True)
    except SymstatError as error:
        message = f"symstat cannot draw data from this model. {error.message}"
        raise CannotDerive(message, error.span, "Say simulate = false.") from None


def _parse_symbol_name(key: object) -> str:
    """Return the base name of the symbol in `key`, or an empty string for a summary statistic."""
    node = parse_expression(str(key))
    if not is_variable(node):
        return node.name if isinstance(node, Sym) else ""
    symbol = get_symbol(node)
    is_summary = symbol.accent == "bar" or symbol.sub in ("(1)", "(n)", "xx", "xy", "yy")
    return "" if is_summary else symbol.name


class VariantGenerator:
    """Simulates samples for one problem.

    Unless `true_values` overrides them, the sample sizes and parameters are those of the problem's
    data and estimates.
    """

    def __init__(
        self, request: Request, derivation: Derivation, true_values: Mapping[str, Any]
    ) -> None:
        self.model = model = _read_request_model(request)
        self.names = self._collect_names(model.scope.domains)
        data = resolve_data_sources(model, request.resolved_data, request.values)
        original_numbers = self._bind_known_inputs(data, request.values).numbers
        sizes = [size.name for size in model.sizes.values() if size.is_Symbol]
        trials = [t.name for s in model.samples if isinstance(t := s.distribution.trials, Sym)]
        simulated_names = {
            "",
            *(name.lower() for name in self._collect_names(model.random_variables)),
        }
        data, values = (
            {
                k: v
                for k, v in arguments.items()
                if _parse_symbol_name(k).lower() not in simulated_names and k not in sizes
            }
            for arguments in (data, request.values)
        )
        self.request, self.seen_samples = replace(request, data=data, values=values), set[str]()

        results = ((s.name, derivation.results.get(s.name)) for s in model.scope.domains)
        defaults = (
            dict.fromkeys(trials, DEFAULT_TRIAL_COUNT)
            | dict.fromkeys(sizes, DEFAULT_SAMPLE_SIZE)
            | {
                name: original_numbers[name]
                for name in (*sizes, *trials)
                if name in original_numbers
            }
            | {name: q.value for name, q in results if isinstance(q, Quantity) and q.value}
        )
        bind_inputs(model, data, true_values, is_conditional=True)  # raises for an unknown name
        explicit_numbers = self._bind_known_inputs(data, {**values, **true_values}).numbers
        remaining_defaults = {
            k: v
            for k, v in defaults.items()
            if explicit_numbers.keys().isdisjoint((k, _parse_symbol_name(k)))
        }
        self.simulator = Simulator(
            model,
            self._bind_known_inputs(data, {**values, **remaining_defaults, **true_values}),
            SIMULATION_HINT,
        )

    def _collect_names(self, symbols: Iterable[Symbol]) -> set[str]:
        return {
            name
            for s in symbols
            for name in (
                _parse_symbol_name(get_data_key(s, self.model)),
                _parse_symbol_name(s.name),
            )
        }

    def _bind_known_inputs(self, data: Mapping[Any, Any], values: Mapping[str, Any]) -> Inputs:
        """Bind `data` and `values`, omitting task-specific values such as x_new."""
        model_values = {
            k: v
            for k, v in values.items()
            if _parse_symbol_name(k) and _parse_symbol_name(k) in self.names
        }
        return bind_inputs(self.model, data, model_values, is_conditional=True)

    def sample_variant(self, random: Random) -> tuple[Request, Result]:
        """Return a request with simulated data, and its result. Retry degenerate samples."""
        reason = "they all give an estimate on the boundary, or none"
        for attempt in range(MAX_ATTEMPTS):
            data: Mapping[Any, Any] = self.simulator.sample_data(random)
            is_repeat = repr(data) in self.seen_samples and attempt < MAX_UNIQUE_ATTEMPTS
            if is_repeat or any(
                isinstance(v, list) and len(set(v)) == 1 < len(v) for v in data.values()
            ):
                continue
            request = replace(self.request, data={**self.request.data, **data})
            try:
                result = request.run_task()
            except (CannotDerive, DataError) as error:
                reason = error.message.rstrip(".")
                continue
            if self._is_regular_case(result.derivation, request):
                self.seen_samples.add(repr(data))
                return request, result
        raise CannotDerive(
            f"{MAX_ATTEMPTS} samples were drawn, and none will do: {reason}.", hint=SIMULATION_HINT
        )

    def _is_regular_case(self, derivation: Derivation, request: Request) -> bool:
        """Return whether a result exists, meets its conditions and has no estimate at a bound."""
        inputs = self._bind_known_inputs(request.data, request.values)
        definitions = Definitions(dict(derivation.notation) | inputs.definitions.values)
        evaluate_condition = Calculator(definitions, inputs.numbers).evaluate_condition
        for symbol, domain in derivation.scope.domains.items():
            value = getattr(derivation.results.get(symbol.name), "value", None)
            bounds = [
                float(b.value)
                for b in domain.lower_bounds + domain.upper_bounds
                if b.value.is_number
            ]
            if value in bounds:
                return False
        return derivation.status != "none" and False not in map(
            evaluate_condition, derivation.conditions
        )
