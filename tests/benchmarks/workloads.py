"""Seeded inputs of any size. No two parts are the same, so that nothing can be remembered."""

from random import Random

SHEET = """\
title = "Estimation"

[[problem]]
task = "mle"
model = "X_i ~ Poisson(lambda)"
data = { x = [3, 0, 2, 5, 4, 1] }
level = 0.95

[[problem]]
task = "posterior"
model = "X_i ~ Normal(mu, 4); mu ~ Normal(0, 9)"
data = { x = [1.2, 0.4, 2.9, 1.7] }
simulate = { mu = 1 }
"""

_SECTIONS = (
    r"""\section{Counts} % symstat model: X_i ~ Poisson(AA lambda)
\begin{align*}
  L(\lambda) &= \prod_{i=1}^n \frac{(AA\lambda)^{x_i} e^{-AA\lambda}}{x_i!} \\
  &= \frac{(AA\lambda)^{\sum x_i} e^{-AA n \lambda}}{\prod x_i!} \\
  \ell(\lambda) &= \sum x_i \log(AA\lambda) - AA n \lambda - \sum \log x_i! \\
  \ell'(\lambda) &= \frac{\sum x_i}{\lambda} - BB n
\end{align*}
""",
    r"""\section{A posterior} % symstat model: X_i ~ Bernoulli(theta); theta ~ Beta(AA, CC)
Let $k = \sum_{i=1}^n x_i$. Then
\begin{align*}
  \pi(\theta \mid x) &\propto \theta^k (1-\theta)^{n-k} \theta^{AA-1} (1-\theta)^{CC-1} \\
  &= \theta^{k+BB-1} (1-\theta)^{n-k+CC-1}
\end{align*}
so that $\theta \mid x \sim \mathrm{Beta}(k + BB, n - k + CC)$.
""",
    r"""\section{A mean} % symstat model: X ~ Gamma(a, AA)
\begin{align*}
  E[X] &= \int_0^\infty x \frac{AA^a}{\Gamma(a)} x^{a-1} e^{-AA x} \, dx \\
  &= \frac{AA^a}{\Gamma(a)} \frac{\Gamma(a+1)}{AA^{a+1}} = \frac{a}{BB}
\end{align*}
""",
    r"""\section{Squares} % symstat model: X_i ~ Normal(mu, CC)
\begin{align*}
  \sum_{i=1}^n (x_i - AA\mu)^2 &= \sum_{i=1}^n (x_i - \bar x + \bar x - AA\mu)^2 \\
  &= \sum_{i=1}^n (x_i - \bar x)^2 + n (\bar x - BB\mu)^2
\end{align*}
""",
)


def homework(sections, seed=0):
    """A LaTeX document in which about one section in four has a slip."""
    random, parts = Random(seed), []
    for k in range(sections):
        a, c = random.randint(2, 40), random.randint(2, 40)
        b = a + (random.random() < 0.25)
        text = _SECTIONS[k % len(_SECTIONS)]
        parts.append(text.replace("AA", str(a)).replace("BB", str(b)).replace("CC", str(c)))
    return "\\documentclass{article}\n\\begin{document}\n" + "".join(parts) + "\\end{document}\n"


def write_class(folder, students):
    folder.mkdir()
    for k in range(students):
        (folder / f"student{k:04}.tex").write_text(homework(4, seed=k), encoding="utf-8")
    return folder


def notes(blocks):
    """Lecture notes, with directives that have yet to be filled."""
    kinds = (
        'mle "X_i ~ Gamma({}, theta)"',
        'posterior "X_i ~ Poisson(lambda); lambda ~ Gamma({}, b)" --detail brief',
        'fisher "X_i ~ Normal(mu, {})"',
    )
    sections = (
        f"\\section{{Example {k}}}\nSome words.\n% symstat: {kinds[k % 3].format(k + 2)}\n"
        for k in range(blocks)
    )
    return "\n".join(sections)


def write_table(path, rows, columns="x"):
    """`x` is real, `k` counts, `w` is positive, and `y` is linear in `x` with noise."""
    random = Random(rows)
    with path.open("w", encoding="utf-8") as file:
        print(*columns, sep=",", file=file)
        for _ in range(rows):
            x = random.gauss(10, 2)
            cells = {
                "x": f"{x:.6f}",
                "k": random.randrange(12),
                "w": f"{random.gammavariate(2, 1.5) + 1e-6:.6f}",
                "y": f"{1 + 2 * x + random.gauss(0, 1):.6f}",
            }
            print(*(cells[column] for column in columns), sep=",", file=file)
    return path
