"""Time whole commands, from the start of Python to its exit.

uv run python tests/benchmarks/startup.py [--baseline SCRIPT] [--runs 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import PYTHON, SYMSTAT, Goals, ms, run
from workloads import notes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="SCRIPT", type=lambda name: Path(name).resolve())
    parser.add_argument("--runs", type=int, default=10)
    options, goals = parser.parse_args(), Goals()
    model = "X_i ~ Bernoulli(theta)"
    commands = {
        "import sympy": [PYTHON, "-c", "import sympy"],
        "symstat --help": [SYMSTAT, "--help"],
        "symstat sync, 30 unchanged blocks": [SYMSTAT, "sync", "notes.tex"],
        "symstat mle, to a .tex file": [SYMSTAT, "mle", model, "-o", "mle.tex"],
    }
    if options.baseline:
        commands["the script's process"] = [PYTHON, options.baseline, "mle-bernoulli"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "notes.tex").write_text(notes(30), encoding="utf-8")
        run([SYMSTAT, "sync", "notes.tex"], folder)
        rounds = [[run(c, folder).cpu for c in commands.values()] for _ in range(options.runs)]
    seconds = list(map(min, zip(*rounds, strict=True)))
    for name, own in zip(commands, seconds, strict=True):
        print(f"{name:40}{ms(own)}")
    sympy, helping, syncing, handout = seconds[:4]
    if options.baseline:
        goals.at_most("a handout, over the script", handout / seconds[4], 1)
    goals.at_most("--help, over importing SymPy", helping / sympy, 0.5)
    goals.at_most("sync, over importing SymPy", syncing / sympy, 0.5)
    return goals.status


if __name__ == "__main__":
    sys.exit(main())
