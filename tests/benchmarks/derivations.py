"""Time symstat beside a plain SymPy script, problem by problem.

    uv run python tests/benchmarks/derivations.py [--baseline SCRIPT] [--runs 5]

Each run is a fresh process, and counts the CPU time to derive, verify and render a `.tex` handout;
SymPy's import is not counted, but loading the task's modules is. The best run is kept.
SCRIPT takes a problem's name and
prints JSON with `outcome` and `cpu_seconds`.
"""

import argparse
import json
import statistics
import sys
import time

from timing import PYTHON, Goals, ms, reported

PROBLEMS = {
    "mle-bernoulli": "X_i ~ Bernoulli(theta)",
    "mle-poisson": "X_i ~ Poisson(theta)",
    "mle-exponential": "X_i ~ Exponential(theta)",
    "mle-geometric": "X_i ~ Geometric(theta)",
    "mle-normal": "X_i ~ Normal(mu, v)",
    "mle-gamma-known-shape": "X_i ~ Gamma(k, theta); known k",
    "mle-power": "X_i ~ Beta(theta, 1)",
    "mle-uniform": "X_i ~ Uniform(0, theta)",
    "mle-regression": "X_i ~ Normal(b_0 + b_1 t_i, v)",
    "post-beta-bernoulli": "X_i ~ Bernoulli(theta); theta ~ Beta(a, b)",
    "post-gamma-poisson": "X_i ~ Poisson(theta); theta ~ Gamma(a, b)",
    "post-gamma-exponential": "X_i ~ Exponential(theta); theta ~ Gamma(a, b)",
    "post-normal-normal": "X_i ~ Normal(mu, v); known v; mu ~ Normal(m, tau^2)",
    "post-invgamma-normal": "X_i ~ Normal(m, v); known m; v ~ InverseGamma(a, b)",
    "post-pareto-uniform": "X_i ~ Uniform(0, theta); theta ~ Pareto(b, a)",
}


def derive(name):
    import sympy

    from symstat import mle, posterior

    sympy.Dummy() + 1  # SymPy finishes importing itself at its first sum, for the script too
    start = time.process_time()
    result = (mle if name.startswith("mle") else posterior)(PROBLEMS[name])
    result.document("tex")
    seconds = time.process_time() - start
    verified = all(step["check"] != "unverified" for step in result.to_dict()["steps"])
    solved = verified and result.status == "closed_form"
    return {"outcome": "right" if solved else "no answer", "cpu_seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="SCRIPT")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--one", choices=PROBLEMS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(derive(options.one)))
        return 0

    print(f"{'problem':24}{'symstat':>10}{'SymPy':>10}{'ratio':>8}")
    ratios, goals = [], Goals()
    for name in PROBLEMS:
        peers = [[PYTHON, options.baseline, name]] if options.baseline else []
        ours, *others = reported([[PYTHON, __file__, "--one", name], *peers], options.runs)
        theirs = others[0] if others else None
        ratios += [theirs / ours] if theirs else []
        print(f"{name:24}{ms(ours)}{ms(theirs)}" + (f"{ratios[-1]:7.1f}x" if theirs else ""))
    if ratios:
        goals.at_least(f"geometric mean of {len(ratios)}", statistics.geometric_mean(ratios), 5)
        goals.at_least("least", min(ratios), 2)
    return goals.status


if __name__ == "__main__":
    sys.exit(main())
