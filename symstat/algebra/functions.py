"""Functions that SymPy lacks, or has only in a form that is slow to build."""

import sympy
from sympy import Expr, Function, S, Symbol, exp, sqrt


class Aggregate(Expr):  # type: ignore[misc]
    """`Aggregate(body, index, size)` combines the body over index = 1, ..., size."""

    is_commutative = True
    op: str

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def index(self) -> Symbol:
        return self.args[1]

    @property
    def size(self) -> Expr:
        return self.args[2]


class SampleSum(Aggregate):
    op = "sum"


class SampleProduct(Aggregate):
    op = "prod"


class SampleMaximum(Aggregate):
    op = "max"


class SampleMinimum(Aggregate):
    op = "min"


class MedianAggregate(Aggregate):
    op = "median"


class DefiniteIntegral(Expr):  # type: ignore[misc]
    """`DefiniteIntegral(body, x, low, high)` is an integral that has no closed form."""

    is_commutative = True

    @property
    def free_symbols(self) -> set[Symbol]:
        body, x, low, high = self.args
        return set(body.free_symbols - {x} | low.free_symbols | high.free_symbols)


class DefiniteSum(DefiniteIntegral):
    """`DefiniteSum(body, x, low, high)` is a sum over integers that has no closed form."""


class MaxFunction(Function):  # type: ignore[misc]
    """The largest of its arguments."""


class MinFunction(Function):  # type: ignore[misc]
    """The smallest of its arguments."""


class AbsoluteValue(Function):  # type: ignore[misc]
    """The absolute value of a real number."""


class EqualityIndicator(Function):  # type: ignore[misc]
    """`EqualityIndicator(x, a)` is 1 if x = a, and otherwise 0."""


class IntervalIndicator(Function):  # type: ignore[misc]
    """`IntervalIndicator(x, a, b, a_closed, b_closed)` is 1 if x is in the interval, else 0."""


class Digamma(Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expr:
        return Trigamma(*self.args)


class Trigamma(Function):  # type: ignore[misc]
    pass


class Phi(Function):  # type: ignore[misc]
    """The standard normal distribution function."""

    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        return {S.Zero: S.Half, S.Infinity: S.One, S.NegativeInfinity: S.Zero}.get(z)

    def fdiff(self, argindex: int = 1) -> Expr:
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * S.Pi)


class Probit(Function):  # type: ignore[misc]
    """The inverse of `Phi`."""


class LowerGamma(Function):  # type: ignore[misc]
    """`LowerGamma(a, x)` is the integral of t^(a - 1) e^(-t) from 0 to x."""

    def fdiff(self, argindex: int = 1) -> Expr:
        a, x = self.args
        return x ** (a - 1) * exp(-x) if argindex == 2 else super().fdiff(argindex)


class UpperGamma(Function):  # type: ignore[misc]
    """`UpperGamma(a, x)` is the integral of t^(a - 1) e^(-t) from x to infinity."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return -LowerGamma(*self.args).fdiff(2) if argindex == 2 else super().fdiff(argindex)


class LowerBeta(Function):  # type: ignore[misc]
    """`LowerBeta(a, b, x)` is the integral of t^(a - 1) (1 - t)^(b - 1) from 0 to x."""


class WeightedValue(Function):  # type: ignore[misc]
    """`WeightedValue(value, weight)` is the body of a weighted median."""


class Floor(Function):  # type: ignore[misc]
    pass


class Ceiling(Function):  # type: ignore[misc]
    pass


# Each function whose tree is a `Call` on the same arguments, by that call's name.
FUNCTIONS_BY_NAME: dict[str, type[Expr]] = {
    "log": sympy.log,
    "Gamma": sympy.gamma,
    "B": sympy.beta,
    "factorial": sympy.factorial,
    "binomial": sympy.binomial,
    **{name: getattr(sympy, name) for name in ("sin", "cos", "tan", "atan")},
    "abs": AbsoluteValue,
    "max": MaxFunction,
    "min": MinFunction,
    "digamma": Digamma,
    "trigamma": Trigamma,
    "Phi": Phi,
    "probit": Probit,
    "lowergamma": LowerGamma,
    "uppergamma": UpperGamma,
    "betainc": LowerBeta,
    "weighted": WeightedValue,
    "floor": Floor,
    "ceiling": Ceiling,
}
NONSMOOTH_FUNCTIONS = (
    AbsoluteValue,
    MaxFunction,
    MinFunction,
    EqualityIndicator,
    IntervalIndicator,
    Floor,
    Ceiling,
)
