"""Sums over a sample, and the symbols that stand for them.

Once each sum has a name and bounds (0 <= k <= n), a likelihood is algebra in a few symbols.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, exp, log

from symstat.algebra.functions import (
    EqualityIndicator,
    IntervalIndicator,
    MedianAggregate,
    SampleMaximum,
    SampleMinimum,
    SampleSum,
)
from symstat.algebra.inequalities import add_bound
from symstat.algebra.monotone import INFINITIES, match_monotone
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_signs, compute_weak_sign
from symstat.algebra.simplify import (
    count_nodes,
    expand_products,
    has_minus,
    split_exponentials,
    split_factors,
)
from symstat.inference.likelihood.names import NameAllocator
from symstat.model.model import Model
from symstat.model.summaries import Summaries
from symstat.syntax.tree import Sym, get_name, get_symbol, make_variable
from symstat.syntax.vocabulary import LETTERS

_DEFAULT_NAMES = ("S", "T", "U", "V", "W", "R", "A", "C")


class Statistic(NamedTuple):
    symbol: Symbol
    definition: Expr
    description: str = ""  # "the number of successes"
    is_standard: bool = False  # a notation, such as bar(x), that a result may keep


class StatisticRegistry:
    """The statistics named so far, and the scope that holds them."""

    def __init__(self, model: Model) -> None:
        self.model, self.scope, self.names = model, model.scope, NameAllocator(model)
        self.by_definition: dict[Expr, Statistic] = {}  # by definition
        self.aliases: dict[Symbol, Expr] = {}

    def define_statistic(
        self,
        definition: Expr,
        candidates: Iterable[str],
        domain: Domain,
        gloss: str = "",
        standard: bool = False,
    ) -> Symbol:
        if definition not in self.by_definition:
            symbol = Symbol(self.names.allocate_name(candidates))
            self.by_definition[definition] = Statistic(symbol, definition, gloss, standard)
            self.scope = self.scope.declare_symbol(symbol, domain)
        return self.by_definition[definition].symbol

    def define_alias(self, value: Expr, candidates: Iterable[str], domain: Domain) -> Symbol:
        """A name for a formula in the statistics, such as an updated parameter."""
        symbol = Symbol(self.names.allocate_name(candidates))
        self.aliases[symbol] = value
        self.scope = self.scope.declare_symbol(symbol, domain)
        return symbol

    def expand_aliases(self, expr: Expr) -> Expr:
        for symbol, value in reversed(self.aliases.items()):
            expr = expr.xreplace({symbol: value})
        return expr

    def substitute_names(self, expr: Expr) -> Expr:
        signed = ((-1 if has_minus(s.definition) else 1, s) for s in self.by_definition.values())
        return expr.xreplace({sign * s.definition: sign * s.symbol for sign, s in signed})

    def expand_names(self, expr: Expr, keep_standard: bool = False) -> Expr:
        expr = self.expand_aliases(expr)
        for statistic in reversed(self.by_definition.values()):
            if not (keep_standard and statistic.is_standard):
                expr = expr.xreplace({statistic.symbol: statistic.definition})
        return expr

    def rewrite_sums(self, expr: Expr) -> Expr:
        """In the statistics that have names: `sum x_i^2` as `S_xx + n bar(x)^2`."""
        sums = Summaries(self.model, {})
        sums.solve_equations(
            sums.expand_aggregates(s.definition) - s.symbol for s in self.by_definition.values()
        )
        return sums.expand_aggregates(expr).xreplace(sums.known_sums)

    def substitute_values(self, expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
        """With values put in, and each sum that they change taken afresh."""
        sums = {
            old: self.build_sum(old.body.xreplace(values), old.index)
            for old in expr.atoms(SampleSum)
            if old.has(*values)
        }
        return expr.xreplace({**sums, **values})

    def build_sum(self, term: Expr, index: Symbol) -> Expr:
        """The sum of a term over an index, with what does not depend on it taken outside.

        A square such as `(x_i - mu)^2` stays whole, for `squares.split_square`.
        """
        outer, inner = split_factors(term, self.scope.find_columns(index))
        if inner is S.One:
            return outer * self.model.sizes[index]
        if not inner.is_Add and self.scope.has_parameter(inner) and not self.is_square(term, index):
            opened = expand_products(inner)
            if opened != inner and all(self._is_separable(t, index) for t in Add.make_args(opened)):
                return outer * self.build_sum(opened, index)
        if self.scope.has_parameter(inner) and inner.has(exp):  # e^(a + b x) is e^a e^(b x)
            factor, rest = split_factors(split_exponentials(inner), self.scope.find_columns(index))
            outer, inner = (outer * factor, rest) if factor != 1 else (outer, inner)
        if inner.is_Add:
            return outer * Add(*(self.build_sum(part, index) for part in inner.args))
        return outer * SampleSum(inner, index, self.model.sizes[index])

    def _is_separable(self, term: Expr, index: Symbol) -> bool:
        return not self.scope.has_parameter(split_factors(term, self.scope.find_columns(index))[1])

    def is_square(self, term: Expr, index: Symbol) -> bool:
        """Whether a term is a weighted square of a residual, with its own parameters."""
        outer, inner = split_factors(term, self.scope.find_columns(index))
        parameters = set(self.model.parameters)
        weight, square = split_factors(inner, parameters)
        return (
            square.is_Pow
            and square.exp == 2
            and square.base.is_Add
            and all(self._is_separable(part, index) for part in square.base.args)
            and not (outer.free_symbols & square.free_symbols & parameters)
            and weight.free_symbols.isdisjoint(self.model.observed)
        )

    def define_sums(self, terms: Sequence[Expr]) -> None:
        """Name each sum that meets a parameter: covariates first, as they bound the rest."""
        computed = (
            part for term in terms if self.scope.has_parameter(term) for part in _find_sums(term)
        )
        totals = [total for total in dict.fromkeys(computed) if not self.scope.has_parameter(total)]
        for total in sorted(totals, key=lambda t: (t.has(*self.model.observed), count_nodes(t))):
            self.define_sum(total)

    def define_sum(self, total: SampleSum, *preferred: str) -> Symbol:
        body, gloss, candidates = total.body, "", list(preferred)
        if isinstance(body, EqualityIndicator):
            value = body.args[1]
            candidates += [f"n_{value}"] if value.is_Integer and value >= 0 else []
            candidates += [f"n_{letter}" for letter in "abcdefgh"]
        elif isinstance(body, IntervalIndicator):
            candidates += [f"n_{suffix_number}" for suffix_number in range(1, 10)]
        elif body.is_Symbol:
            domain, derived = self.scope[body], get_symbol(make_variable(body.name))
            glosses = (s.distribution.sum_descriptions.get(derived, "") for s in self.model.samples)
            gloss, capital = max(glosses), derived.base.capitalize()
            if body in self.model.observed:
                candidates += ["k"] * (domain.integer and bool(domain.upper_bounds))
            elif len(capital) == 1 or capital in LETTERS:
                candidates.append(capital)
        elif body.has(log):
            candidates.append("T")
        elif any(factor.is_Pow and factor.exp == 2 for factor in Mul.make_args(body)):
            candidates.append("Q")
        # A sum that is never positive, such as that of log x_i on (0, 1), is named with its minus.
        sign = -1 if compute_weak_sign(body, self.scope) < 0 else 1
        is_count = isinstance(body, EqualityIndicator | IntervalIndicator) or (
            body.is_Symbol and self.scope[body].integer
        )
        domain = replace(self._build_domain(sign * body, total.index, total.size), integer=is_count)
        return self.define_statistic(sign * total, [*candidates, *_DEFAULT_NAMES], domain, gloss)

    def define_mean(self, value: Expr, weight: Expr, index: Symbol) -> Symbol:
        """The mean of a function of the data, weighted unless the weight is 1."""
        total = self.model.sizes[index] if weight == 1 else self.build_sum(weight, index)
        if isinstance(total, SampleSum):
            total = self.define_sum(total, "W")
        letters = [get_symbol(make_variable(value.name)).base] if value.is_Symbol else []
        letters += [letter for letter in "zuvw" if self.names.is_unused(letter)] or ["z"]
        sub = "" if weight == 1 else "w"
        definition = SampleSum(weight * value, index, self.model.sizes[index]) / total
        candidates = [get_name(Sym(letter, sub, "bar")) for letter in letters]
        domain = self._build_domain(value, index, None)
        return self.define_statistic(
            definition, candidates, domain, standard=value.is_Symbol and weight == 1
        )

    def define_order_statistic(self, variable: Symbol, is_maximum: bool) -> Symbol:
        """The order statistic x_(n) or x_(1); a single observation is both."""
        domain = self.scope[variable]
        if domain.index is None:
            return variable
        last = self.model.sizes[domain.index]
        derived = replace(self._build_domain(variable, domain.index, None), integer=domain.integer)
        if is_maximum and (
            least := self.by_definition.get(SampleMinimum(variable, domain.index, last))
        ):
            derived = replace(
                derived, lower_bounds=(*derived.lower_bounds, Bound(least.symbol, True))
            )
        base = get_symbol(make_variable(variable.name)).base
        name = f"{base}_({str(last).replace('_', '') if is_maximum else 1})"
        definition = (SampleMaximum if is_maximum else SampleMinimum)(variable, domain.index, last)
        gloss = f"the {'largest' if is_maximum else 'smallest'} observation"
        return self.define_statistic(definition, [name], derived, gloss, standard=True)

    def define_extremum(self, value: Expr, index: Symbol, is_maximum: bool) -> Symbol:
        """The largest or smallest of a function of the data, such as y_i/x_i."""
        definition = (SampleMaximum if is_maximum else SampleMinimum)(
            value, index, self.model.sizes[index]
        )
        gloss = f"the {'largest' if is_maximum else 'smallest'} value"
        return self.define_statistic(
            definition,
            ["M" if is_maximum else "m", *_DEFAULT_NAMES],
            self._build_domain(value, index, None),
            gloss,
        )

    def define_median(self, value: Expr, index: Symbol) -> Symbol:
        letter = get_symbol(make_variable(value.name)).base if value.is_Symbol else "z"
        definition, name = (
            MedianAggregate(value, index, self.model.sizes[index]),
            get_name(Sym(letter, "", "tilde")),
        )
        return self.define_statistic(
            definition, [name], self._build_domain(value, index, None), standard=value.is_Symbol
        )

    def add_extremum_bounds(self, scope: Scope) -> Scope:
        """A scope that knows that each observation lies between the smallest and the largest."""
        for symbol, definition, *_ in self.by_definition.values():
            if isinstance(definition, SampleMaximum | SampleMinimum):
                old, each = scope[symbol], (Bound(definition.body, True),)
                above, below = (
                    replace(old, lower_bounds=old.lower_bounds + each),
                    replace(old, upper_bounds=old.upper_bounds + each),
                )
                scope = scope.declare_symbol(
                    symbol, above if isinstance(definition, SampleMaximum) else below
                )
        return scope

    def _build_domain(self, body: Expr, index: Symbol, count: Expr | None) -> Domain:
        """Bounds for the sum of a function of the data, or with no count for its mean."""
        domain = Domain(Role.DATA)
        for is_lower, (value, closed) in self._find_termwise_bounds(body, index):
            value = self.substitute_names(value if count is None else self.build_sum(value, index))
            if value.free_symbols.isdisjoint(self.scope.find_columns()):
                domain = add_bound(domain, is_lower, Bound(value, closed), self.scope)
        return domain

    def _find_termwise_bounds(self, body: Expr, index: Symbol) -> Iterable[tuple[bool, Bound]]:
        scope = self.scope
        if isinstance(body, EqualityIndicator | IntervalIndicator):
            yield False, Bound(S.One, True)
        columns = body.free_symbols & scope.find_columns(index)
        variable = next(iter(columns))
        if len(columns) == 1 and (function := match_monotone(body, variable, scope)):
            for is_lower, bounds in (
                (True, scope[variable].lower_bounds),
                (False, scope[variable].upper_bounds),
            ):
                for value, closed in bounds:
                    if scope.has_parameter(value):
                        kind = SampleMinimum if is_lower else SampleMaximum
                        extreme = self.by_definition.get(
                            kind(variable, index, self.model.sizes[index])
                        )
                        if extreme is None:
                            continue
                        value, closed = extreme.symbol, True
                    if (end := function.compute_image(value)) not in INFINITIES:
                        yield is_lower == function.is_increasing, Bound(end, closed)
        if direction := compute_weak_sign(body, scope):
            yield direction > 0, Bound(S.Zero, 0 in compute_signs(body, scope))


def _find_sums(expr: Expr) -> list[SampleSum]:
    return (
        [expr] if isinstance(expr, SampleSum) else [t for arg in expr.args for t in _find_sums(arg)]
    )
