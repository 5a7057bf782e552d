"""Time the command on large inputs, and on inputs a tenth of their size.

    uv run python tests/benchmarks/growth.py [table] [rows] [document] [class] [variants] [cores]

Times are those of the whole process. `cores` compares time on the clock, so it needs Linux and two
idle cores.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from timing import PYTHON, SYMSTAT, Goals, best, ms, run
from workloads import SHEET, homework, write_class, write_table

ROWS = 1_000_000
CLOSED_FORMS = (
    ("x", "mle", "X_i ~ Normal(mu, sigma^2)"),
    ("k", "posterior", "K_i ~ Poisson(lambda); lambda ~ Gamma(2, 3)"),
    ("w", "mle", "W_i ~ LogNormal(mu, sigma^2)"),
    ("xy", "mle", "Y_i ~ Normal(a + b x_i, sigma^2)"),
)
# Each prints its own CPU time, from after its imports.
READING = """
import csv, sys, time
start = time.process_time()
with open(sys.argv[1], newline="") as file:
    reader = csv.reader(file)
    if len(next(reader)) == 1:
        numbers = [float(cell) for (cell,) in reader]
    else:
        numbers = [float(cell) for row in reader for cell in row]
print(time.process_time() - start)
"""
DERIVING = """
import sys, time, symstat
task = getattr(symstat, sys.argv[2])
start = time.process_time()
task(sys.argv[3], data=sys.argv[1]).document("tex")
print(time.process_time() - start)
"""


def table(folder, goals, runs):
    for columns, task, model in CLOSED_FORMS:
        path = write_table(folder / f"{columns}.csv", ROWS, columns)
        rounds = [
            [
                float(run([PYTHON, "-c", code, path, task, model]).output)
                for code in (READING, DERIVING)
            ]
            for _ in range(2 * runs)
        ]
        reading, deriving = map(min, zip(*rounds, strict=True))
        whole = best([SYMSTAT, task, model, "--data", path], runs)
        print(task, model)
        print(f"      csv {ms(reading)}, Python {ms(deriving)}, the whole command {ms(whole.cpu)}")
        goals.at_most("Python, over csv", deriving / reading, 2)
        goals.at_most("memory", whole.megabytes, 500, " MB")


def tenfold(name, size, command, goals, runs, status=0):
    small, large = (best(command(own), runs, status=status) for own in (size, 10 * size))
    for own, cost in ((size, small), (10 * size, large)):
        print(f"{own:>9} {name:10}{ms(cost.cpu)}{cost.megabytes:6.0f} MB")
    goals.at_most("time", large.cpu / small.cpu, 12)
    goals.at_most("memory", large.megabytes / small.megabytes, 10)


def rows(folder, goals, runs):
    def command(size):
        path = write_table(folder / f"{size}.csv", size, "xy")
        return [SYMSTAT, *CLOSED_FORMS[-1][1:], "--data", path]

    tenfold("rows", ROWS // 10, command, goals, runs)


def document(folder, goals, runs):
    def command(size):
        (path := folder / f"{size}.tex").write_text(homework(size), encoding="utf-8")
        return [SYMSTAT, "check", path]

    tenfold("sections", 40, command, goals, runs, status=1)


def class_(folder, goals, runs):
    def command(size):
        return [SYMSTAT, "check", write_class(folder / str(size), size)]

    tenfold("files", 20, command, goals, runs, status=1)


def variants(folder, goals, runs):
    (sheet := folder / "sheet.toml").write_text(SHEET, encoding="utf-8")

    def command(size):
        return [SYMSTAT, "build", sheet, "--variants", size, "-o", folder / str(size)]

    tenfold("variants", 10, command, goals, runs)


def cores(folder, goals, runs):
    command = [SYMSTAT, "check", write_class(folder / "class", 200)]
    pair = sorted(os.sched_getaffinity(0))[:2]
    one, two = (
        min(run(command, cores=own, status=1).wall for _ in range(runs)) for own in (pair[:1], pair)
    )
    print(f"200 files: one core {one:.1f} s, two cores {two:.1f} s")
    goals.at_least("two cores, faster by", one / two, 1.7)


PARTS = {p.__name__.rstrip("_"): p for p in (table, rows, document, class_, variants, cores)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=3)
    options, goals = parser.parse_args(), Goals()
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder), goals, options.runs)
    return goals.status


if __name__ == "__main__":
    sys.exit(main())
