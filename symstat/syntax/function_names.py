"""Function names from R, Python and textbooks that are not nodes of the tree."""


def _expand_aliases(table: dict[str, str]) -> dict[str, str]:
    return {name: text for names, text in table.items() for name in names.split()}


# Each is replaced by its definition, in which u and v are the arguments.
DEFINITIONS = _expand_aliases(
    {
        "log2": "log(u)/log(2)",
        "log10": "log(u)/log(10)",
        "log1p": "log(1 + u)",
        "expm1": "exp(u) - 1",
        "exp2": "2^u",
        "exp10": "10^u",
        "logit qlogis": "log(u/(1 - u))",
        "expit invlogit plogis sigmoid": "1/(1 + exp(-u))",
        "pow power": "u^v",
        "cbrt": "u^(1/3)",
        "choose comb": "binomial(u, v)",
        "lchoose": "log(binomial(u, v))",
        "lgamma gammaln loggamma": "log(Gamma(u))",
        "lbeta betaln": "log(B(u, v))",
        "lfactorial": "log(u!)",
        "pnorm": "Phi(u)",
        "dnorm": "exp(-u^2/2)/sqrt(2 pi)",
        "erfc": "2 Phi(-sqrt(2) u)",
        "sec": "1/cos(u)",
        "csc": "1/sin(u)",
        "cot": "cos(u)/sin(u)",
        "sech": "1/cosh(u)",
    }
)

# Hints for names that are refused, by lower-case name.
HINTS = _expand_aliases(
    {
        "lg lb ld": "Write log10(x) or log2(x).",
        "ln": "Write log(x).",
        "psi": "For the digamma function, write digamma(x). For a product, put '*' before '('.",
        "sd std var": "Write it with sums, as in sum((x - mean(x))^2)/(n - 1).",
    }
)

_UNSUPPORTED = (
    "lg lb ld ln sd se cv tg sh ch th tr pr pt qt dt pf qf df ei li si ci var std cov cor sgn sign "
    "mod det asin acos arcsin arccos asinh acosh atanh probit qnorm median round"
)
_PARAMETER_NAMES = (
    "mean rate scale shape sd std stdev var variance prec precision location loc minimum df "
    "trials size cov covariance"
)

# Lower-case names that are never a product of their letters before a bracket.
UNSUPPORTED_FUNCTIONS = frozenset(_UNSUPPORTED.split())

# Symbols that usually name a function when they touch a bracket.
FUNCTION_LETTERS = frozenset(
    {*"fghFGHIPQ", "psi", "Psi", "phi", "Phi", "zeta", "ell", "Gamma", "gamma"}
)

# Keywords of families, which stay one name in LaTeX and in any letter case.
PARAMETER_NAMES = frozenset(_PARAMETER_NAMES.split())
