"""What a process costs, and how a figure is set against its goal. This needs Unix."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PYTHON = sys.executable
SYMSTAT = str(Path(PYTHON).with_name("symstat"))


class Cost(NamedTuple):
    cpu: float  # seconds, with those of its own subprocesses
    wall: float
    megabytes: float  # at the peak, in the largest process
    output: str


def run(command, folder=None, cores=None, status=0):
    """One fresh process, with bytecode caches as a user would have them."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=errors,
            preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
        )
        _, ending, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        output.seek(0), errors.seek(0)
        if process.returncode != status:
            raise RuntimeError(f"{command} failed: {errors.read().decode()[-2000:]}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        text = output.read().decode(errors="replace")
        return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, text)


def best(command, runs, **options):
    """The run with the least CPU time, since other work on the machine only ever adds to it."""
    return min(run(command, **options) for _ in range(runs))


def reported(commands, runs):
    """For each command, the least `cpu_seconds` that it prints as JSON, if its `outcome` is right.

    They take turns, so that each meets the same load on the machine.
    """
    rounds = [[json.loads(run(command).output) for command in commands] for _ in range(runs)]
    return [
        min(r["cpu_seconds"] for r in own) if own[0]["outcome"] == "right" else None
        for own in zip(*rounds, strict=True)
    ]


def read_lines(path):
    return list(map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()))


def ms(seconds):
    if seconds is None:
        return f"{'-':>10}"
    return f"{1000 * seconds:7.{0 if seconds > 0.01 else 2}f} ms"


class Goals:
    """Prints each figure beside its goal. `status` is 1 once one has been missed."""

    status = 0

    def at_least(self, name, figure, goal, unit="x"):
        self._note(name, f"{figure:.2f}{unit} (goal: at least {goal}{unit})", figure >= goal)

    def at_most(self, name, figure, goal, unit="x"):
        self._note(name, f"{figure:.2f}{unit} (goal: at most {goal}{unit})", figure <= goal)

    def _note(self, name, text, is_met):
        print(f"{'met  ' if is_met else 'SHORT'} {name}: {text}", flush=True)
        self.status |= not is_met
