"""Calls are thread-safe, and neither change nor depend on the caller's global settings."""

import decimal
import random
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from scipy import stats
from sympy.core.parameters import global_parameters

import symstat


def get_global_settings():
    return [
        mpmath.mp.prec,
        dict(vars(global_parameters)),
        np.geterr(),
        decimal.getcontext().prec,
        random.getstate(),
        list(warnings.filters),
        sys.getrecursionlimit(),
        signal.getsignal(signal.SIGINT),
    ]


def compute_tail_probability(count):
    model = "X_i ~ Poisson(r); r ~ Gamma(1.5, 1)"
    result = symstat.posterior(model, {"x": [count]}, event="r > 2")
    assert symstat.check(f"Gamma({count} + 2.5) = ({count} + 1.5) Gamma({count} + 1.5)").counts[
        "correct"
    ]
    return result.to_dict()["results"]["probability"]["value"]


def test_concurrent_calls_are_correct_and_preserve_settings():
    initial_settings = get_global_settings()
    with ThreadPoolExecutor(3) as pool:
        probabilities = list(pool.map(compute_tail_probability, range(3)))
    assert probabilities == pytest.approx(
        [stats.gamma.sf(2, 1.5 + k, scale=1 / 2) for k in range(3)]
    )
    assert get_global_settings() == initial_settings


def test_caller_precision_does_not_affect_results():
    with mpmath.workdps(3), decimal.localcontext(prec=2), np.errstate(all="raise"):
        initial_settings = get_global_settings()
        text = repr(symstat.mle("X_i ~ Exponential(r)", {"x": [1.2345, 2]}))
        assert get_global_settings() == initial_settings
    assert "3.2345" in text
    assert f"{2 / 3.2345:.4f}" in text
