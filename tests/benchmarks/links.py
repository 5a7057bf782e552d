"""Time the checker on single equalities, beside Math-Verify.

    uv run python tests/benchmarks/links.py links.jsonl [--peer PYTHON]

Each line has LaTeX under `left` and `right`, and whether they are equal under `true`. PYTHON is an
interpreter that has `math-verify`. Each checker reads and decides every link once, in one fresh
process, after a link that is not timed has made it import what it needs. A run is repeated in a
new process, and each link keeps its least CPU time.
"""

import argparse
import json
import statistics
import sys
import time

from timing import PYTHON, Goals, ms, read_lines, run


def by_symstat(left, right):
    import symstat

    counts = symstat.check(f"$$ {left} = {right} $$").counts
    return False if counts["wrong"] else True if counts["correct"] else None


def by_math_verify(left, right):
    from math_verify import parse, verify

    return verify(parse(f"${left}$"), parse(f"${right}$"))


CHECKERS = {"symstat": by_symstat, "Math-Verify": by_math_verify}


def timed(check, links):
    check("(u + 1)^2", "u^2 + 2 u + 1")
    for link in links:
        start = time.process_time()
        verdict = check(link["left"], link["right"])
        yield time.process_time() - start, verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("links")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--one", choices=CHECKERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    links, medians, goals = read_lines(options.links), [], Goals()
    if options.one:
        print(json.dumps(list(timed(CHECKERS[options.one], links))))
        return 0

    for name, python in zip(CHECKERS, filter(None, [PYTHON, options.peer]), strict=False):
        command = [python, __file__, options.links, "--one", name]
        runs = [json.loads(run(command).output) for _ in range(options.runs)]
        seconds = [min(own for own, _ in link) for link in zip(*runs, strict=True)]
        verdicts = [(said, link["true"]) for (_, said), link in zip(runs[0], links, strict=True)]
        medians.append(statistics.median(seconds))
        print(
            f"{name:12} median {ms(medians[-1])}, slowest {ms(max(seconds))}; of {len(links)},",
            f"{sum(said == truth for said, truth in verdicts)} right and",
            f"{sum(said == (not truth) for said, truth in verdicts)} wrong",
        )
    if options.peer:
        goals.at_least("median, faster by", medians[1] / medians[0], 10)
    return goals.status


if __name__ == "__main__":
    sys.exit(main())
