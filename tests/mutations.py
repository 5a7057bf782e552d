"""Hypothesis strategies for text that is nearly right."""

import re

from hypothesis import strategies as st

_TOKEN_TEXT = r"""
    ( ) [ ] { } , ; | + - * / ^ _ ! ' = < <= > >= ~ : ... # & $ $$ % \\ \ 0 1 2 -1 0.5 1/2 10 1e-9
    inf pi e n i j k x X X_i x_i t_i y Y_j a b p theta lambda mu sigma sigma^2 I T E ^T ^{-1} ^2 _i
    _1 _(n) known unknown iid propto in for otherwise log exp sqrt abs Gamma B binomial Phi floor
    sum prod max min mean int d/dx dx lim hat bar tr det diag Var indicator f(x) F(x) pi(theta)
    Normal Poisson Uniform Beta Binomial Discrete Truncated Dirichlet Categorical Jeffreys MVN
    Wishart \frac \sum_{i=1}^n \int_0^1 \partial \hat \bar \mid \sim \quad \to \pm \| \nabla
    \text{if} \mathbf{1} \left( \right) \underbrace \choose \begin{align} \end{align} \[ \]
    \begin{cases} \end{cases} \begin{pmatrix} \end{pmatrix} \def\m#1{#1} \m θ ² ₁ ≤ ∝ ⟨ ⟩ ̂ ٣
"""
MUTATION_TOKENS = [*_TOKEN_TEXT.split(), "\n", "\n\n", " ", "\0", ""]
_TOKEN = re.compile(r"\s*(?:\\?[A-Za-z]+|[0-9.]+|\S)")


def apply_edits(text, edits):
    """Each edit is of a kind, at a place, with a word; places count round the text."""
    tokens = _TOKEN.findall(text) or [""]
    for kind, place, word in edits:
        place %= len(tokens)
        other = tokens[(place * 7 + len(word)) % len(tokens)]
        choices = [f" {word}", f"{tokens[place]} {word} ", tokens[place] + word, other, ""]
        tokens[place] = choices[kind]
    return "".join(tokens)


def build_mutation_strategy(texts):
    edit = st.tuples(st.integers(0, 4), st.integers(0, 10_000), st.sampled_from(MUTATION_TOKENS))
    return st.builds(apply_edits, st.sampled_from(texts), st.lists(edit, min_size=1, max_size=3))


RANDOM_TOKEN_STRINGS = st.lists(st.sampled_from(MUTATION_TOKENS), max_size=14).map(" ".join)
