"""Time each problem of a file, with the numbers of its first trial.

    uv run python tests/benchmarks/reference.py problems.jsonl [--baseline SCRIPT] [--only ID...]

The file is as for `formats.py`. Each derivation runs once, in a fresh process. It counts the CPU
time to derive, verify and render a `.tex` handout, or to refuse. Importing SymPy and symstat is not
counted, but NumPy and SciPy are. The unit is the median time that SCRIPT takes for the Bernoulli
MLE, in runs spread among the others.
"""

import argparse
import json
import statistics
import sys
import time
from contextlib import suppress

from timing import PYTHON, Goals, ms, read_lines, reported


def derive(problem, trial):
    import sympy

    import symstat

    given = {key: trial[key] for key in ("data", "values") if trial.get(key)}
    task = getattr(symstat, problem["task"])
    sympy.Dummy() + 1  # SymPy finishes importing itself at its first sum
    start = time.process_time()
    with suppress(symstat.SymstatError):
        task(problem["model"], **given, **problem.get("args", {})).document("tex")
    return {"outcome": "right", "cpu_seconds": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems")
    parser.add_argument("--baseline", metavar="SCRIPT")
    parser.add_argument("--only", nargs="+", default=[""], metavar="ID", help="or how ids start")
    parser.add_argument("--slowest", type=int, default=15, help="how many to list")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(derive(*json.loads(options.one))))
        return 0

    problems = [p for p in read_lines(options.problems) if p["id"].startswith(tuple(options.only))]
    jobs = [(problem, (problem.get("trials") or [{}])[0]) for problem in problems]
    seconds, units = [], []
    for count, job in enumerate(jobs):
        seconds += reported([[PYTHON, __file__, "-", "--one", json.dumps(job)]], 1)
        if options.baseline and count % 10 == 0:
            units += reported([[PYTHON, options.baseline, "mle-bernoulli"]], 1)

    ranked = sorted(zip(seconds, jobs, strict=True), key=lambda pair: -pair[0])
    for own, (problem, _) in ranked[: options.slowest]:
        print(ms(own), problem["id"])
    median, goals = statistics.median(seconds), Goals()
    print(f"{len(jobs)} derivations: median {ms(median).strip()}, in all {sum(seconds):.0f} s")
    if options.baseline:
        unit = statistics.median(units)
        print(f"the script's Bernoulli MLE: {ms(unit).strip()}")
        goals.at_most("median", median / unit, 2)
        goals.at_most("slowest", max(seconds) / unit, 30)
    return goals.status


if __name__ == "__main__":
    sys.exit(main())
