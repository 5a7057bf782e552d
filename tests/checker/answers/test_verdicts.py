"""The verdict of `answer=` for right spellings, classic mistakes and undecidable answers."""

import pytest

import symstat

SYMMETRIC = "X_i ~ Uniform(-theta, theta)"
NONNEGATIVE = "X_i ~ N(mu, 1); mu >= 0"
CAPPED = "X_i ~ Bernoulli(p); 0 <= p <= 0.95"
NORMAL = "X_i ~ N(mu, sigma^2)"
SHIFTED = "X_i ~ U(theta - 1/2, theta + 1/2)"
LINE = "Y_i ~ N(a + b x_i, sigma^2)"
TWO_SAMPLES = "X_i ~ Poisson(r); Y_j ~ Poisson(2 r), j = 1..m"
BETA = "X_i ~ Bernoulli(p); p ~ Beta(r, s)"
GAMMA = "X_i ~ Poisson(r); r ~ Gamma(a, b)"
PARETO = "X_i ~ Uniform(0, t); t ~ Pareto(m, a)"
GIBBS = "X_i ~ N(mu, 1/tau); mu ~ N(m, v); tau ~ Gamma(a, b)"
LINEAR = "Y ~ MultivariateNormal(X beta, sigma^2 I); known X"

# task, model, options, then the correct, the wrong and the unchecked answers
CASES = [
    (
        "mle", SYMMETRIC, {},
        ["max(abs(x))", "max(-min(x), max(x))", r"\max_i |X_i|", "sqrt(max(x^2))",
         r"\hat\theta = \max\{|X_{(1)}|, |X_{(n)}|\}"],
        ["max(x)", "abs(max(x))", "(max(x) - min(x))/2", "theta", "min(max(abs(x)), 10^6)"],
        ["hat(theta)", "x"],
    ),
    (
        "mle", NONNEGATIVE, {},
        ["max(xbar, 0)", "(xbar + abs(xbar))/2", "xbar I(xbar > 0)", "xbar if xbar > 0 else 0",
         r"\begin{cases} \bar X & \text{if } \bar X \ge 0 \\ 0 & \text{otherwise} \end{cases}"],
        ["xbar", "abs(xbar)", "mean(max(x, 0))", "max(xbar, 10^-15)", "xbar I(xbar > 0.001)"],
        [],
    ),
    (
        "mle", CAPPED, {},
        ["min(xbar, 0.95)", "min(k, 19 n/20)/n"],
        ["xbar", "min(xbar, 0.9)", "min(xbar, 0.951)", "xbar - 0.05 I(k = n)"],
        [],
    ),
    (
        "mle", "X_i ~ N(mu, 1)", {},
        ["mean(x)", "Xbar", r"\frac1n \sum_{j=1}^n X_j", "x_1 + mean(x - x_1)",
         "log(prod(exp(x)))/n", "(xbar + 10^30) - 10^30", "log(1 - (1 - exp(xbar)))"],
        ["min(xbar, 1000)", "max(xbar, -10^20)", "xbar + I(1000 < xbar < 1000.5)", "median(x)",
         "xbar + I((xbar - 77)^2 < 10^-6)", "xbar + I(n > 1000)", "xbar + I(max(x) = min(x))",
         "xbar (1 + 10^-13)", "abs(xbar)", "xbar + I(abs(x_1 - 3 x_2 - 41) < 0.0001)"],
        ["sqrt(xbar)^2", "xbar + I(n > 10^6)", "ybar"],
    ),
    ("mle", "X_i ~ N(0, sigma^2)", {},
     ["sum(x^2)/n", "mean(x^2)", "sigma = sqrt(mean(x^2))"], ["mean((x - xbar)^2)"], []),
    ("mle", "X_i ~ Beta(a, 1)", {},
     ["-n/sum(log(x))", "-n/log(prod(x))", "1/mean(log(1/x))"], ["n/sum(log(x))"], []),
    (
        "mle", NORMAL, {},
        ["sigma^2 = mean(x^2) - xbar^2", "sigma^2 = (n - 1) S^2/n", r"\hat{\sigma}^2 = S_{xx}/n",
         "sigma^2 = mean((x - hat(mu))^2)", "sigma^2 = sum_i sum_j (x_i - x_j)^2/(2 n^2)"],
        ["sigma^2 = S^2", "mu = median(x)", "sigma = S_xx/n"],
        ["sigma^2 = mean((x - mu)^2)"],
    ),
    ("mle", SHIFTED, {},
     ["max(x) - 1/2", "X_(1) + 1/2", "(2 max(x) + min(x))/3 - 1/6"], ["xbar", "max(x)"], []),
    ("mle", SHIFTED, {"target": "2 theta"}, ["target = max(x) + min(x)"], [],
     ["target = 2 max(x) - 1"]),
    ("mle", "X_i ~ Laplace(m, 1)", {},
     ["median(x)", "x_(ceil(n/2))", "tilde(x)"], ["xbar", "x_(1)"], []),
    ("mle", "X ~ Binomial(N, p); unknown N; known p", {},
     ["max(floor(X/p), 1)", "max(ceil(x/p) - 1, x, 1)"], ["x/p", "max(ceil(x/p), 1)"], []),
    ("mle", "X_i ~ Bernoulli(p)", {}, ["1/(1 + (n - k)/k)"], ["(k + 1)/(n + 2)"], []),
    ("mle", "X_i ~ Exp(r); r > 1", {}, ["1/min(xbar, 1)"], ["1/xbar"], []),
    ("mle", "X_i ~ Exp(r)", {"target": "log(2)/r"},
     ["target = 0.693 xbar"], ["target = 0.7 xbar", "target = 0.68 xbar"], []),
    ("mle", "X_i ~ Pareto(a, b)", {}, ["b = n/sum(log(x/min(x)))"], ["b = n/sum(log(x))"], []),
    ("mle", "X_i ~ Poisson(r), i = 1..10", {}, ["sum(x)/10"], ["sum(x)/9"], []),
    ("mle", LINE, {}, ["b = S_xy/S_xx", "a = ybar - hat(b) xbar",
     "sigma^2 = mean((y - hat(a) - hat(b) x)^2)"], ["b = sum(x y)/sum(x^2)"], []),
    ("mle", TWO_SAMPLES, {}, ["(n xbar + m mean(y))/(n + 2 m)"], ["(xbar + ybar)/3"], []),
    ("mle", "T_i ~ RightCensored(Exponential(r), d_i)", {}, ["sum(d)/sum(t)"], ["n/sum(t)"], []),
    ("mle", "(N_1, N_2, N_3) ~ Multinomial(n, [p^2, 2p(1-p), (1-p)^2])", {},
     ["(2 N_1 + N_2)/(2 n)", "1 - (2 n_3 + n_2)/(2 n)"], ["sqrt(N_1/n)"], []),
    ("mle", "Y ~ Multinomial(n, p)", {}, ["y_k/n", "y/sum(y)"], ["(y_k + 1)/(n + K)"], []),
    ("mle", "X_i ~ Gamma(a, b)", {}, ["b = hat(a)/xbar"],
     ["b = xbar/hat(a)", "a = n xbar^2/S_xx"], []),
    ("mle", "X_i ~ Exp(r)", {"data": {"x": [1, 2, 4]}},
     ["3/7", "0.43", "3/sum(x)", "1/xbar"], ["7/3", "0.42", "2/sum(x)"], []),
    ("mle", "X_i ~ Exp(r)", {"data": {"x": [1, 2, 4]}},
     ["r = n/S = 3/7 ≈ 0.43"], ["r = n/S = xbar"], []),
    ("mle", "X_i ~ Exp(mean=t)", {"data": {"x": list(range(1, 20000))}},
     ["10000"], ["2 xbar", "10001"], []),
    ("mle", "X_i ~ Beta(t, 1); t >= 0.01", {}, [], ["-n/sum(log(x))"], []),
    ("mle", "X_i ~ Beta(t, 1); t <= 10^12", {}, [], ["-n/sum(log(x))"], []),
    ("mle", SHIFTED, {"values": {"n": 5, "min(x)": 1, "max(x)": 1.2}}, ["1.1"], [], ["0.75"]),
    ("mle", LINEAR, {"data": {"y": [1, 3, 2, 5], "X": [[1, 0], [1, 1], [1, 2], [1, 3]]}},
     ["beta = (1.1, 1.1)", "sigma^2 = 0.675"], ["sigma^2 = 1.35"], []),
    ("mle", SYMMETRIC, {"data": {"x": [1, 2, 4]}}, ["4"], ["max(x)"], []),
    ("mle", SHIFTED, {"data": {"x": [1, 1.2]}}, ["0.75", "3/2"], ["1.7"], []),
    ("mle", "X_i ~ Poisson(r)", {"values": {"n": 4, "sum(x)": 10}}, ["2.5", "xbar"], ["2"], []),
    ("mle", "X_i ~ Bernoulli(p)", {"level": 0.95},
     ["se[p] = sqrt(hat(p) (1 - hat(p))/n)", "upper[p] = xbar + 1.96 sqrt(xbar (1 - xbar)/n)"],
     ["upper[p] = xbar + 1.645 sqrt(xbar (1 - xbar)/n)"], []),
    ("posterior", BETA, {},
     ["Beta(r + sum(x), s + sum(1 - x))", r"p \mid x \sim \mathrm{Beta}(r + n \bar x, s + n - k)",
      "E[p | x] = (r + k)/(r + s + n)", "Beta(a, b)"],
     ["Beta(s + n - k, r + k)", "mean = k/n", "N(k/n, 1)"], []),
    ("posterior", BETA, {"data": {"x": [1, 0, 1]}, "values": {"r": 2, "s": 3}},
     ["Beta(4, 4)", "Beta(2 + k, 3 + n - k)", "mean = 1/2"], ["Beta(4, 6)", "Beta(2 + k, 3 + n)"],
     []),
    ("posterior", GAMMA, {}, ["Gamma(shape=a + sum(x), scale=1/(b + n))"],
     ["Gamma(a + n, b + sum(x))"], ["Gamma(a + sum(x), 1/(b + n))"]),
    ("posterior", "X ~ Exp(r); pi(r) propto 1/r", {}, ["Exp(x)", "Gamma(1, X)"], ["Exp(2 x)"], []),
    ("posterior", PARETO, {}, ["Pareto(max(m, X_(n)), a + n)"],
     ["Pareto(max(x), a + n)", "Pareto(m, a + n)"], []),
    ("posterior", "Y ~ Multinomial(n, p); p ~ Dirichlet(alpha)", {},
     ["Dirichlet(alpha + y)"], ["Dirichlet(alpha_k + n)"], []),
    ("predictive", GAMMA, {}, ["NB(a + S, (b + n)/(b + n + 1))", "mean = (a + n xbar)/(b + n)"],
     ["Poisson((a + S)/(b + n))"], []),
    ("conjugate", "X_i ~ Poisson(r)", {}, ["Gamma(a + S, b + n)", "prior = Gamma(a, b)"],
     ["Gamma(a, b + n)"], []),
    ("gibbs", GIBBS, {},
     ["tau | mu, x ~ Gamma(a + n/2, b + sum((x - mu)^2)/2)",
      "N((m/v + n tau xbar)/(1/v + n tau), precision=1/v + n tau)"],
     ["tau ~ Gamma(a + n/2, b + sum((x - xbar)^2)/2)"], []),
    ("gibbs", "X_i ~ Poisson(t_i); t_i ~ Gamma(a, b); b ~ Gamma(c, d)", {},
     ["t_i ~ Gamma(a + x_i, b + 1)"], ["t_i ~ Gamma(a + xbar, b + 1)"], []),
    ("empirical_bayes", "X_i ~ N(t_i, 1); t_i ~ N(0, v)", {},
     ["max(mean(x^2) - 1, 0)"], ["mean(x^2) - 1"], []),
    ("moments", "X ~ Gamma(a, b)", {}, ["M(t) = (1 - t/b)^(-a)", "Var(X) = a/b^2"],
     ["mgf = (1 - b t)^(-a)", "mgf = (1 - abs(t)/b)^(-a)"], []),
    ("moments", "X ~ Pareto(m, a)", {}, ["mean = a m/abs(a - 1)"], ["mean = m/(a - 1)"], []),
    ("moments", "X ~ N(mu, sigma^2)", {}, ["mean = mu"], ["mean = sqrt(mu^2)"], []),
    ("mom", "X_i ~ Uniform(0, t)", {}, ["2 mean(x)"], ["max(x)"], []),
    ("fisher", NORMAL, {}, ["information = n [[1/sigma^2, 0], [0, 1/(2 sigma^4)]]"],
     ["information = [[n/sigma^2, 0], [0, 2 n/sigma^2]]"], ["information = n/sigma^2"]),
    ("fisher", NORMAL, {},
     [r"crlb = \frac{\sigma^2}{n} \begin{pmatrix} 1 & 0 \\ 0 & 2\sigma^2 \end{pmatrix}"], [], []),
    ("fisher", "X_i ~ Gamma(a, 1)", {}, ["information = n psi'(a)"], ["crlb = psi'(a)/n"], []),
    ("fisher", "X_i ~ Poisson(r)", {"values": {"n": 10}},
     ["I(r) = 10/r", "crlb = r/n"], ["information = 1/r"], []),
    ("risk", "X_i ~ Uniform(0, t)", {}, ["mse = 2 t^2/((n + 1) (n + 2))"],
     ["bias = t/(n + 1)"], []),
    ("sufficient", NORMAL, {}, ["(sum(x), sum(x^2))", "(xbar, S^2)", "(sum(x^2), mean(x))"],
     ["xbar", "(sum(x)^2, sum(x^2))", "(xbar, S_xx, max(x))"], []),
    ("sufficient", "X_i ~ Beta(a, 1)", {}, ["prod(x)"], ["sum(x)"], []),
    ("sufficient", "X_i ~ Poisson(r)", {}, ["xbar"], ["max(x)"], ["log_partition = r"]),
    ("lrt", "X_i ~ N(mu, 1)", {"null": "mu = mu_0"},
     ["lr = n (xbar - mu_0)^2", "p_value = 2 (1 - Phi(sqrt(n) abs(xbar - mu_0)))"],
     ["p_value = 2 (1 - Phi(sqrt(n) (xbar - mu_0)))"], []),
    ("mle", LINEAR, {}, ["sigma^2 = (y - X hat(beta))' (y - X hat(beta))/n"],
     ["sigma^2 = min(RSS/n, 1000)", "sigma^2 = max(RSS/n, 1/10^6)"], []),
]  # fmt: skip


@pytest.mark.parametrize(
    ("task", "model", "options", "answer", "expected"),
    [
        pytest.param(task, model, options, answer, verdict, id=f"{task} {model}: {answer}")
        for task, model, options, *groups in CASES
        for verdict, answers in zip(("correct", "wrong", "unchecked"), groups, strict=True)
        for answer in answers
    ],
)
def test_verdict(task, model, options, answer, expected):
    record = getattr(symstat, task)(model, answer=answer, **options).answer
    assert record["verdict"] == expected, record
    assert ("counterexample" in record) == (expected == "wrong")


def test_counterexample_shows_both_values():
    example = symstat.mle(SYMMETRIC, answer="max(x)").answer["counterexample"]
    sample = example["values"]["x"]
    assert (example["left"], example["right"]) == (max(map(abs, sample)), max(sample))
    assert len(sample) == example["values"]["n"]


def test_inequality_is_refused():
    with pytest.raises(symstat.SymstatError, match="inequality"):
        symstat.mle("X_i ~ Poisson(r)", answer="xbar > 1")


def test_hint_repairs_the_answer():
    record = symstat.mle(NORMAL, answer="sigma^2 = S_xx/(n - 1)").answer
    assert record["repaired"]["latex"] == r"\frac{S_{xx}}{n}"


@pytest.mark.parametrize(("task", "model", "answer"), [
    ("mle", NORMAL, "xbar"),
    ("mle", NORMAL, "nu = xbar"),
    ("gibbs", GIBBS, "Beta(a, b)"),
])  # fmt: skip
def test_ambiguous_result_is_refused(task, model, answer):
    with pytest.raises(symstat.SymstatError, match="which result"):
        getattr(symstat, task)(model, answer=answer)
