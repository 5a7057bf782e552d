"""Time each task and each format, through Python and through the command.

    uv run python tests/benchmarks/outputs.py [tasks] [formats] [--rows 100000]

Python's time is from after the import of symstat, in a fresh process. The command's is that of the
whole process. Both count any TeX or pandoc that they run.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from timing import PYTHON, SYMSTAT, best, ms, run
from workloads import write_table

from symstat.storage.formats import FORMATS

# Each is a task, a model and the options of the task.
PROBLEMS = (
    ("mle", "W_i ~ InverseGaussian(mu, lambda)", {"level": 0.9}),
    ("mle", "W_i ~ Weibull(k, b)", {}),
    ("mle", "X_i ~ Laplace(m, b)", {}),
    ("mle", "K_i ~ Poisson(exp(a + b x_i))", {}),
    ("posterior", "W_i ~ Gamma(3, r); r ~ Gamma(2, 5)", {"level": 0.9}),
    ("posterior", "X_i ~ Cauchy(m, 2); m ~ Normal(0, 100)", {}),
    ("predictive", "K_i ~ Geometric(p, start=0); p ~ Beta(2, 3)", {}),
    ("conjugate", "W_i ~ Rayleigh(sigma)", {}),
    ("empirical-bayes", "X_i ~ Normal(t_i, 1); t_i ~ Normal(m, A)", {}),
    ("gibbs", "X_i ~ Normal(m, v); m ~ Normal(0, 9); v ~ InverseGamma(2, 3)", {}),
    ("mom", "W_i ~ Gamma(a, b)", {}),
    ("sufficient", "W_i ~ Gamma(a, b)", {}),
    ("lrt", "X_i ~ Normal(mu, v)", {"null": "mu = 10"}),
)
WITHOUT_DATA = (
    ("moments", "X ~ NegativeBinomial(r, p)", {}),
    ("fisher", "X_i ~ LogNormal(mu, v)", {}),
    ("risk", "X_i ~ Exponential(r)", {}),
)
IN_PYTHON = """
import json, os, sys, symstat
name, model, options, data, output, format = json.loads(sys.argv[1])
task = getattr(symstat, name.replace("-", "_"))
start = sum(os.times()[:4])
task(model, data, **options).save(output, format, force=True)
print(sum(os.times()[:4]) - start)
"""


def both(problem, data, format, folder, runs):
    task, model, options = problem
    output = str(folder / f"out{FORMATS[format][0]}")
    job = json.dumps([task, model, options, data and str(data), output, format])
    python = min(float(run([PYTHON, "-c", IN_PYTHON, job]).output) for _ in range(runs))
    flags = [f"--{k}={v}" for k, v in (options | {"data": data}).items() if v]
    command = [SYMSTAT, task, model, *flags, "--format", format, "-o", output, "--force"]
    return ms(python) + ms(best(command, runs).cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help="tasks, formats")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    parts = options.parts or ["tasks", "formats"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [write_table(folder / f"{n}.csv", n, "xkw") for n in (20, options.rows)]

        def row(label, problem, sizes, format):
            times = (both(problem, data, format, folder, options.runs) for data in sizes)
            print(f"{label[:58]:58}", *times, flush=True)

        print(f"{'':58}{'20 rows':>21}{f'{options.rows} rows':>21}")
        print(f"{'':58}", *[f"{'Python':>10}{'command':>10}"] * 2)
        for problem in (*PROBLEMS, *WITHOUT_DATA) if "tasks" in parts else ():
            row(" ".join(problem[:2]), problem, files if problem in PROBLEMS else [None], "tex")
        for format in FORMATS if "formats" in parts else ():
            row(format, PROBLEMS[4], files, format)


if __name__ == "__main__":
    sys.exit(main())
