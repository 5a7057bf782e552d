"""The value of a tree that holds vectors and matrices."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement
from operator import itemgetter

import numpy as np

from symstat.numeric.arithmetic import Arithmetic, Number
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import BoundNames, Compiled, Evaluator, Point
from symstat.numeric.limits import estimate_derivative
from symstat.numeric.matrices import (
    Matrix,
    MatrixArithmetic,
    assemble_blocks,
    compute_trace,
    from_array,
    get_matrix_arithmetic,
    make_diagonal,
    to_array,
    transpose_matrix,
)
from symstat.syntax.build import make_call, make_product, make_sum
from symstat.syntax.tree import (
    Call,
    Deriv,
    Div,
    ImplicitDimension,
    Integral,
    MatrixLiteral,
    Mul,
    Neg,
    Node,
    Pow,
    Sym,
    get_symbol,
    is_indicator,
)

Function = Callable[[Number], Number]


class MatrixEvaluator(Evaluator):
    """A gradient has the shape of its variable, and takes each entry of it to be free."""

    arithmetic: MatrixArithmetic

    def __init__(self, definitions: Definitions, arithmetic: Arithmetic) -> None:
        super().__init__(definitions, own := get_matrix_arithmetic(arithmetic))
        self._functions |= {
            "transpose": transpose_matrix,
            "tr": compute_trace,
            "diag": make_diagonal,
            "det": own.compute_determinant,
            "log det": own.compute_log_determinant,
            "abs": self._evaluate_abs,
            "norm": self._compute_norm,
            "identity": self._make_identity,
            "ones": self._make_ones,
            "entry": _get_entry,
            "rows": lambda value: own.to_number(len(to_array(value))),
            "multigamma": lambda size, a: own.exp(self._compute_log_multigamma(size, a)),
            "log multigamma": self._compute_log_multigamma,
        }

    def _make_identity(self, size: Number) -> Number:
        if size > 10_000:
            raise OverflowError
        self.consume_budget(int(size) ** 2 // 100)
        return self.arithmetic.make_identity(size)

    def _make_ones(self, size: Number) -> Number:
        self.consume_budget(int(size) // 10)
        return self.arithmetic.make_ones(size)

    def _evaluate_abs(self, value: Number) -> Number:
        if not isinstance(value, Matrix):
            return abs(value)
        return (
            self._compute_norm(value)
            if 1 in value.array.shape
            else self.arithmetic.compute_determinant(value)
        )

    def _compute_norm(self, value: Number) -> Number:
        return self.arithmetic.compute_sqrt(compute_trace(transpose_matrix(value) * value))

    def _compute_log_multigamma(self, size: Number, a: Number) -> Number:
        own = self.arithmetic
        terms = [own.log_gamma(a - own.to_number(j) / 2) for j in range(int(size))]
        return own.fsum([size * (size - 1) / 4 * own.log(own.constant("pi")), *terms])

    def _compile_product(self, node: Mul, bound: BoundNames) -> Compiled:
        product, cost = super()._compile_product(node, bound), len(node.factors)

        def counted(point: Point) -> Number:
            self.consume_budget(cost)
            return product(point)

        return counted

    def _compile_dimension(self, node: ImplicitDimension, bound: BoundNames) -> Compiled:
        return itemgetter(node.name)

    def _compile_matrix_literal(self, node: MatrixLiteral, bound: BoundNames) -> Compiled:
        rows = [[self._compile_node(entry, bound) for entry in row] for row in node.rows]
        return lambda point: assemble_blocks([[entry(point) for entry in row] for row in rows])

    def _compile_call(self, node: Call, bound: BoundNames) -> Compiled:
        if node.name != "expectation":
            return super()._compile_call(node, bound)
        body = self.compile_function(node.args[0], [node.args[1]], bound)
        mean, spread = (self._compile_node(arg, bound) for arg in node.args[2:])
        return lambda point: self._compute_expectation(
            partial(body, point), mean(point), spread(point)
        )

    def _compute_expectation(self, body: Function, mean: Number, covariance: Number) -> Number:
        """Average `body` over points matching a normal's first three moments; exact for cubics."""
        size = len(to_array(covariance))
        steps = to_array(self.arithmetic.compute_sqrt(covariance * size))
        columns = [from_array(steps[:, k : k + 1]) for k in range(size)]
        values = [body(step * sign + mean) for step in columns for sign in (1, -1)]
        return self.arithmetic.sum_terms(values) / self.arithmetic.to_number(2 * size)

    def _compile_derivative(self, node: Deriv, bound: BoundNames) -> Compiled:
        derivative = self._build_derivative(
            self.compile_function(node.body, [node.variable], bound), node.order
        )
        at = self._compile_node(node.variable, bound)
        return lambda point: derivative(point, at(point))

    def _build_derivative(
        self, function: Callable[..., Number], order: int
    ) -> Callable[..., Number]:
        by_number = super()._build_derivative(function, order)

        def derivative(point: Point, at: Number) -> Number:
            if not isinstance(at, Matrix):
                return by_number(point, at)
            own: Function = partial(function, point)
            for _ in range(order):
                own = partial(self._estimate_gradient, own, order)
            return own(at)

        return derivative

    def _estimate_gradient(self, function: Function, order: int, at: Matrix) -> Number:
        """Estimate the gradient of `function`; a Jacobian has one row per entry of the variable."""
        free, one = Matrix(at.array), self.arithmetic.to_number(1)
        scale = abs(at) * (1 if order == 1 else self.arithmetic.epsilon ** (-1 / 12)) or one

        def along(flat_index: int, t: Number) -> Number:
            return function(free.replace_entry(flat_index, at[flat_index] + (t - 1) * scale))

        flat_indices = range(at.array.size)
        derivatives = [
            estimate_derivative(partial(along, k), one, 1, self.arithmetic)[0] / scale
            for k in flat_indices
        ]
        if not isinstance(derivatives[0], Matrix):
            return Matrix(np.array(derivatives).reshape(at.array.shape))
        if at.array.shape[1] > 1 or 1 not in derivatives[0].array.shape:
            raise ValueError("this derivative is no matrix")
        return Matrix(np.array([derivative.entries for derivative in derivatives]))

    def _compile_integral(self, node: Integral, bound: BoundNames) -> Compiled:
        """Compile the integral `node`; without limits, its variable is a vector."""
        if node.lower is not None:
            return super()._compile_integral(node, bound)
        variable = get_symbol(node.variable)
        constants, exponents = self._split_exponential(node.body, variable.name)
        constant = self._compile_node(make_product(constants), bound)
        exponent = self.compile_function(make_sum(exponents), [variable], bound)
        return lambda point: (
            constant(point)
            * self._integrate_gaussian(partial(exponent, point), point[variable.name])
        )

    def _split_exponential(self, node: Node, name: str) -> tuple[list[Node], list[Node]]:
        """Return the factors of `node` independent of `name`, and the logarithms of the others."""
        if name not in self.definitions.find_free_names(node):
            return [node], []
        match node:
            case Mul(factors) if not any(map(is_indicator, factors)):
                parts = [self._split_exponential(factor, name) for factor in factors]
                return [c for own, _ in parts for c in own], [e for _, own in parts for e in own]
            case Div(top, bottom) if name not in self.definitions.find_free_names(bottom):
                constants, exponents = self._split_exponential(top, name)
                return [Div(make_product(constants), bottom)], exponents
            case Div(top, bottom):
                return [], [make_call("log", top), Neg(make_call("log", bottom))]
            case Call("exp", (exponent,)) | Pow(Sym("e"), exponent):
                return [], [exponent]
        return [], [make_call("log", node)]

    def _integrate_gaussian(self, exponent: Function, like: Number) -> Number:
        """Integrate `exp(exponent)` for a quadratic `exponent`, whose coefficients are interpolated
        from a few points and validated at one more.
        """
        own, shape = self.arithmetic, to_array(like).shape
        size = math.prod(shape)

        def at(vector: Number) -> Number:
            return exponent(own.convert_array(np.reshape(vector, shape)))

        units, centre = np.eye(size), at(np.zeros(size))
        ups, downs = ([at(sign * unit) for unit in units] for sign in (1, -1))
        derivative = from_array(
            np.array([[(up - down) / 2] for up, down in zip(ups, downs, strict=True)])
        )
        bends = np.full((size, size), centre)
        for j, k in combinations_with_replacement(range(size), 2):
            far = downs[j] if j == k else at(units[j] + units[k])
            across = ups[j] + ups[k] - centre - far if j != k else 2 * centre - ups[j] - far
            bends[j, k] = bends[k, j] = across
        precision, probe = from_array(bends), np.linspace(-1.5, 2.25, size)
        step = own.convert_array(probe.reshape(size, 1))
        fitted = centre + transpose_matrix(step) * (derivative - precision * step / 2)
        pivots, covariance = own.compute_elimination(precision, is_definite=True)
        if min(pivots) <= 0 or abs(fitted - at(probe)) > 1e-8 * (abs(fitted) + abs(precision)):
            raise ArithmeticError("the integral is not Gaussian")
        volume = own.compute_sqrt((2 * own.constant("pi")) ** size / math.prod(pivots))
        return volume * own.exp(centre + transpose_matrix(derivative) * covariance * derivative / 2)


def _get_entry(value: Number, row: Number, column: Number = 1) -> Number:
    """Return the entry of `value` at `row` and, for a matrix, `column`."""
    if row % 1 or column % 1 or min(row, column) < 1:
        raise IndexError(row)
    return to_array(value).item(int(row) - 1, int(column) - 1)
